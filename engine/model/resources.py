"""Resources, and the sensors that report them."""

from __future__ import annotations

from typing import ClassVar, Literal

from engine.model.base import Record, Row

EVERYWHERE = "all"  # stands for the hosts of a pool that the whole cluster shares

# A resource's name and its hosts, in whatever order they were written.
Pool = tuple[str, frozenset[str]]


class Holder(Record, frozen=True):
    job: str
    user: str
    amount: float
    units: tuple[int, ...] = ()


class Resource(Row, frozen=True):
    """One pool: a value that `hosts` share. A name may have a pool on each host."""

    table: ClassVar[str] = "resources"

    name: str
    type: Literal["number", "text", "tag"]
    value: float | str | None
    hosts: tuple[str, ...]  # `(EVERYWHERE,)` for the whole cluster
    description: str = ""
    direction: Literal["increase", "decrease"] = "decrease"
    release: bool = False
    assign: bool = False
    slotresource: bool = False
    source: str = ""  # the key of its sensor, or who else reports it
    updated: float | None = None
    stale: bool = False
    history: tuple[float, ...] = ()
    # The job manager's.
    reserved: float = 0
    holders: tuple[Holder, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.name}@{' '.join(self.hosts)}"

    @property
    def pool(self) -> Pool:
        return self.name, frozenset(self.hosts)


class Sensor(Row, frozen=True):
    table: ClassVar[str] = "sensors"

    name: str
    host: str
    state: Literal["starting", "ok", "faulty", "failed", "not run"]
    error: str = ""
    stderr: tuple[str, ...] = ()
    pid: int | None = None
    updated: float | None = None
    restarts: int = 0
    resources: int = 0

    @property
    def key(self) -> str:
        return f"{self.name}@{self.host}"
