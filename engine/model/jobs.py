"""Jobs, the DPUs that they share, and reservations."""

from __future__ import annotations

from bisect import bisect_right
from typing import ClassVar, Literal

from engine.model.base import Record, Row

JobState = Literal[
    "queued", "held", "active", "swapped", "suspended", "done", "failed", "cancelled"
]
WAITING = frozenset({"queued", "held"})
RUNNING = frozenset({"active", "swapped", "suspended"})
ENDED = frozenset({"done", "failed", "cancelled"})


class Job(Row, frozen=True, array_like=True, omit_defaults=True):
    """The table has every waiting and running job, and those that ended lately."""

    table: ClassVar[str] = "jobs"

    id: str
    order: bytes  # sorts the queue: running, waiting, held, ended; fixed while a job waits
    name: str
    user: str
    partition: str
    state: JobState
    priority: int  # on entering the queue; `Ageing.priority` has the present one
    submitted: float
    slots: int = 1
    reason: str = ""
    limit: float | None = None
    array: str = ""  # the id of the array that this is a task of
    pmem: int = 0
    tasks: int = 1  # above 1 where a scheduler lists an array's waiting tasks as one row
    hosts: tuple[str, ...] = ()
    started: float | None = None
    ended: float | None = None
    exit_code: int | None = None  # 128 + N for signal N
    pid: int | None = None
    cpu_seconds: float | None = None
    memory: int | None = None

    @property
    def key(self) -> str:
        return self.id


class Ageing(Row, frozen=True):
    """The present priorities of all queued jobs, so that a submission changes one row, not all.

    The queue is sorted, so it is at most 101 runs: run `i` begins at the order `starts[i]`.
    """

    table: ClassVar[str] = "ageing"

    starts: tuple[bytes, ...] = ()
    priorities: tuple[int, ...] = ()

    def priority(self, job: Job) -> int:
        run = bisect_right(self.starts, job.order) if job.state == "queued" else 0
        return self.priorities[run - 1] if run else job.priority


class Loaded(Record, frozen=True):
    job: str
    pmem: int


class Dpu(Row, frozen=True):
    table: ClassVar[str] = "dpus"

    host: str
    index: int
    memory: int
    model: str = ""
    loaded: tuple[Loaded, ...] = ()
    active: str = ""  # the job that holds the slice
    next: str = ""
    slice_ends: float | None = None
    foreign_memory: int = 0  # held by processes of no job
    foreign_pids: tuple[int, ...] = ()
    fault: str = ""  # why it is out of service

    @property
    def key(self) -> str:
        return f"{self.host}/dpu{self.index}"


class Reservation(Row, frozen=True):
    table: ClassVar[str] = "reservations"

    id: str
    name: str
    owner: str
    users: tuple[str, ...]
    start: float
    end: float
    slots: dict[str, int]  # by host

    @property
    def key(self) -> str:
        return self.id
