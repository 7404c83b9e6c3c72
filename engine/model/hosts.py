"""Hosts and their load."""

from __future__ import annotations

from typing import ClassVar

from engine.model.base import Change, Link, Record, Request, Row
from engine.model.partitions import Setting


class Host(Row, frozen=True):
    """On the built-in engine, each group of fields is written by one service."""

    table: ClassVar[str] = "hosts"

    name: str
    # The inventory's.
    slots: int = 0
    properties: tuple[str, ...] = ()
    local: bool = False
    myri: str = ""  # its address on the fast network
    drained: bool = False
    reason: str = ""
    origin: str = ""  # who made it, if not cluster.db
    settings: tuple[Setting, ...] = ()  # what qmgr or a hook has set, and who did
    condition: str = ""  # another scheduler's word for a state that we have none for
    # The load server's.
    silent: bool = True
    reported: float | None = None
    cpus: int = 0
    load: float | None = None
    history: tuple[float, ...] = ()
    cpu: float | None = None  # per cent of the host
    memory: int = 0
    memory_used: int | None = None
    missing: tuple[str, ...] = ()  # file systems, as PSE_FILESYSTEM names them
    addresses: tuple[str, ...] = ()
    # The job manager's.
    slots_used: int = 0
    gpus: int = 0
    gpus_used: int = 0

    @property
    def key(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        if self.drained:
            return "drained"
        return self.condition or ("silent" if self.silent else "up")


class Drain(Change[None], frozen=True):
    host: str
    reason: str

    def summary(self, reply: None) -> str:
        return f"drained {self.host}: {self.reason}"

    def subject(self, reply: None) -> Link:
        return Link(Host.table, self.host)


class Undrain(Change[None], frozen=True):
    host: str

    def summary(self, reply: None) -> str:
        return f"undrained {self.host}"

    def subject(self, reply: None) -> Link:
        return Link(Host.table, self.host)


class LoadCurves(Record, frozen=True):
    """Mean loads, oldest first and ending now; None where the host did not report."""

    hour: tuple[float | None, ...]
    day: tuple[float | None, ...]


class LoadHistory(Request[LoadCurves], frozen=True):
    host: str
