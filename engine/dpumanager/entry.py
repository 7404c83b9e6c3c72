"""What the queue knows of a job. It is also what is stored, by field name."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from engine.model.base import Record
from engine.model.jobs import JobState
from engine.nodes.spec import Placement

DpuKey = tuple[str, int]  # a host, and an index there


class Demand(Record, frozen=True, omit_defaults=True, cache_hash=True):
    """All that decides where and when a job can start. Equal demands are one kind of job."""

    user: str
    partition: str
    nodes: str = ""
    requirement: str = ""
    pmem: int = 0  # 0 with `exclusive` is all of whichever DPU it gets
    exclusive: bool = False
    limit: float | None = None

    @property
    def needs_dpu(self) -> bool:
        return self.exclusive or self.pmem > 0


class Portion(Record, frozen=True, omit_defaults=True):
    """What a job reserves of one resource's pool."""

    pool: str  # the key of its row
    name: str
    amount: float
    units: tuple[int, ...] = ()
    release: bool = False


class Grant(Record, frozen=True, omit_defaults=True):
    slots: Placement
    dpu: int | None = None  # on the first host
    portions: tuple[Portion, ...] = ()


class Entry(Struct, omit_defaults=True, eq=False, gc=False):
    """Waiting without a `grant`; with one, being prepared by hooks until it has a `ledger`."""

    number: int  # of its submission
    index: int | None  # in its array
    id: str
    name: str
    demand: Demand
    submitted: float
    priority: int  # on entering the order
    slots: int
    pmem: int = 0
    os_priority: int | None = None
    attributes: dict[str, str] | None = None  # None: those that it was submitted with
    state: JobState = "held"
    order: bytes = b""
    reason: str = ""
    held: bool = False
    after: tuple[str, ...] = ()  # the jobs and arrays that it still waits for

    attempt: int = 0
    rejections: int = 0  # by hooks, at its start
    standby: str = ""  # the host that may start it at any moment
    grant: Grant | None = None
    ledger: str | None = None  # its host's, when it was handed over
    fate: Literal["", "cancel", "requeue"] = ""
    released: bool = False  # suspended, and has given its `release` resources back
    resuming: bool = False
    dpu_use: Literal["loaded", "released", "asking"] | None = None

    started: float | None = None
    ended: float | None = None
    exit_code: int | None = None
    pid: int | None = None
    cpu_seconds: float | None = None
    memory: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def array(self) -> str:
        return "" if self.index is None else str(self.number)

    @property
    def host(self) -> str:
        """Whose keeper has it, or is about to."""
        return self.grant.slots[0][0] if self.grant else self.standby

    @property
    def dpu(self) -> DpuKey | None:
        grant = self.grant
        return None if grant is None or grant.dpu is None else (grant.slots[0][0], grant.dpu)
