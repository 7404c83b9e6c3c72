"""What a daemon says to its fork server and to a run's process, and the limits of a run.

To the fork server go packets of a verb and a run's number; back come the number and its wait
status. A run gets a `Brief`, and sends frames: `code` first, if the brief had none; any number of
`line` and `look`, each `look` being answered with a `Sight`; then `end`. After that, `fit` says
that the process can take another `Brief`.
"""

from __future__ import annotations

import signal
import struct

from engine.model.base import Record
from engine.model.hook_messages import Order

PACKET = struct.Struct("qq")
FORK, INTERRUPT, KILL = range(3)
# It ends a run, which first prints where it was. Hooks use SIGALRM themselves.
ALARM_SIGNAL = signal.SIGVTALRM

OUTPUT_LIMIT = 16 << 20
LINE_LIMIT = 50_000
MESSAGE_CHARACTERS = 8_000
FRAME_LIMIT = 32 << 20


class Brief(Record, frozen=True):
    order: Order
    code: bytes  # as `marshal` writes it, if an earlier run has compiled the script
