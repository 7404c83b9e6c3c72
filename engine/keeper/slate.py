"""A shepherd's file: all that a new keeper needs to take its job over.

It is overwritten in place for each job, which is cheap and works on a full disk.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Raw, Struct, msgpack

from engine.model.keeping import Program, Task

SECTION = 2048
STATUS, TENDING, ORDER = 0, SECTION, 2 * SECTION
HEADER = 4
TEXT_LIMIT = 400  # characters, so that a status fits its section

State = Literal["active", "swapped", "suspended"]


class Order(Struct, gc=False, omit_defaults=True):
    """What to run."""

    host: str
    program: Program
    task: Task
    part: str = ""  # the token, if this is a part of a job
    variables: dict[bytes, bytes] = {}
    script: bytes = b""  # the path of the program's script


class _Written(Struct, gc=False, omit_defaults=True):
    """An order on a slate. Its program is large and seldom new, so it is coded only when it is."""

    host: str
    program: Raw
    task: Task
    part: str = ""
    variables: dict[bytes, bytes] = {}
    script: bytes = b""


class Status(Struct, gc=False, omit_defaults=True):
    """How it goes, written by the shepherd."""

    pid: int | None = None
    seen: int = 0  # a tick at which the job had that pid
    started: float | None = None
    note: str = ""
    earlier_seconds: float = 0.0  # the CPU time of the shepherd's earlier jobs
    exit_code: int | None = None  # set before `ended` while what it left is being cleared
    ended: float | None = None
    cpu_seconds: float = 0.0
    memory: int = 0
    text: str = ""


class Tending(Struct, gc=False, omit_defaults=True):
    """How it is steered, written by the keeper."""

    state: State
    dpu: Literal["loaded", "released", "asking"] | None
    boot: str = ""
    shepherd: int = 0
    seen: int = 0  # a tick at which the shepherd had that pid
    active_seconds: float = 0.0  # up to `active_since`
    active_since: float | None = None  # on the monotonic clock
    handshake: bool = False
    ending: Literal["cancelled", "limit"] | None = None
    charged_seconds: float = 0.0  # the CPU time of its finished parts


encode = msgpack.Encoder().encode
decode_status = msgpack.Decoder(Status).decode
_decode_tending = msgpack.Decoder(Tending).decode
_decode_order = msgpack.Decoder(_Written).decode
_decode_program = msgpack.Decoder(Program).decode


class Slate:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        self._program: tuple[Program, Raw] | None = None  # the last one written or read

    def begin(self, order: Order, tending: Tending) -> None:
        """Raises OSError unless all of it is written: no job starts unrecorded."""
        if not self._program or self._program[0] is not order.program:
            self._program = order.program, Raw(encode(order.program))
        record = _Written(
            order.host, self._program[1], order.task, order.part, order.variables, order.script
        )
        data = _NO_STATUS + _section(tending).ljust(SECTION) + _section(record)
        written = 0
        while written < len(data):
            written += os.pwrite(self.descriptor, data[written:], written)

    def write(self, record: Status | Tending) -> None:
        with suppress(OSError):  # the job goes on; only a keeper's death would show the gap
            os.pwrite(
                self.descriptor, _section(record), STATUS if type(record) is Status else TENDING
            )

    def order(self) -> Order:
        found = _decode_order(self._read(ORDER))
        if not self._program or self._program[1] != found.program:
            self._program = _decode_program(found.program), found.program
        program = self._program[0]
        return Order(found.host, program, found.task, found.part, found.variables, found.script)

    def status(self) -> Status:
        return decode_status(self._read(STATUS))

    def tending(self) -> Tending:
        return _decode_tending(self._read(TENDING))

    def close(self, keep: bool = False) -> None:
        os.close(self.descriptor)
        if not keep:
            self.path.unlink(missing_ok=True)

    def _read(self, offset: int) -> bytes:
        size = int.from_bytes(os.pread(self.descriptor, HEADER, offset))
        return os.pread(self.descriptor, size, offset + HEADER)


def _section(record: _Written | Status | Tending) -> bytes:
    data = encode(record)
    return len(data).to_bytes(HEADER) + data


_NO_STATUS = _section(Status()).ljust(SECTION)
