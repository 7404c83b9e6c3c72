"""What an agent's duties share."""

from __future__ import annotations

from engine.model.base import Record
from engine.model.folder import Folder
from engine.runtime.clock import Clock
from engine.runtime.exchange import Exchange
from engine.runtime.service import Part


class Share(Record, frozen=True):
    """What one host's jobs use of this machine: the whole load of a `local` host."""

    cpu_seconds: float = 0.0  # only grows
    memory: int = 0
    runnable: int = 0


class Agent:
    """One to a machine. It serves the machine's own host and, on the head, every `local` one."""

    def __init__(self, folder: Folder, machine: str, clock: Clock) -> None:
        self.folder = folder
        self.machine = machine
        self.home = folder.machine(machine)
        self.clock = clock
        self.head = Exchange()
        self.shares: dict[str, Share] = {}  # by host; the duty that keeps jobs writes it


class Duty(Part):
    """Learns its hosts from `joined`, and its settings from its service's messages."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
