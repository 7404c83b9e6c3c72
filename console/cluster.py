"""The console's copy of the head's tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakSet

from engine.model.base import Row
from engine.model.hooks import Hook, HookRun
from engine.model.hosts import Host
from engine.model.jobs import RUNNING, WAITING, Ageing, Dpu, Job, Reservation
from engine.model.partitions import Partition
from engine.model.resources import Resource, Sensor
from engine.model.session import Changes, Event, Finding, Status, Welcome

if TYPE_CHECKING:
    from console.rows import Rows

R = TypeVar("R", bound=Row)


class Table(Generic[R]):
    def __init__(self, row: type[R]) -> None:
        self.row = row
        self.rows: dict[str, R] = {}
        self.complete = False
        self.refusal = ""  # why it cannot be seen
        self.version = 0
        self.views: WeakSet[Rows[R]] = WeakSet()

    def apply(self, changes: Changes[R]) -> None:
        if changes.reset:
            self.rows.clear()
        arrived = {row.key: row for row in changes.rows}
        self.rows.update(arrived)
        for key in changes.gone:
            self.rows.pop(key, None)
        self.complete, self.refusal = changes.complete, ""
        self.version += 1
        for view in self.views:
            if changes.reset:
                view.restart()
            else:
                view.touch([*changes.gone, *arrived])

    def replace(self, rows: Iterable[R]) -> None:
        """For a table that is not watched. Only the rows that differ are passed on."""
        wanted = {row.key: row for row in rows}
        changed = [row for key, row in wanted.items() if self.rows.get(key) != row]
        self.apply(Changes(changed, list(self.rows.keys() - wanted.keys()), False, True))

    def follow(self, row: R) -> Callable[[], R]:
        """Gives the row as it is now or, if it has gone, as it was given."""
        return lambda: self.rows.get(row.key, row)

    def refuse(self, refusal: Exception) -> None:
        text = str(refusal)
        self.replace([])
        self.refusal = f"{text[:1].upper()}{text[1:]}."


class JobTable(Table[Job]):
    """Keeps what would otherwise take a pass over every job."""

    def __init__(self) -> None:
        super().__init__(Job)
        self.running: dict[str, Job] = {}
        # By partition.
        self.running_in: Counter[str] = Counter()
        self.waiting: Counter[str] = Counter()
        self.task_states: Counter[tuple[str, str]] = Counter()  # by array and state

    def apply(self, changes: Changes[Job]) -> None:
        if changes.reset:
            self.running.clear()
            self.running_in.clear()
            self.waiting.clear()
            self.task_states.clear()
        else:
            keys = [*changes.gone, *[job.id for job in changes.rows]]
            for old in filter(None, map(self.rows.get, keys)):
                self.running_in[old.partition] -= bool(self.running.pop(old.id, None))
                self.waiting[old.partition] -= old.tasks * (old.state in WAITING)
                if old.array:
                    self.task_states[old.array, old.state] -= 1
                    if not self.task_states[old.array, old.state]:
                        del self.task_states[old.array, old.state]
        for job in changes.rows:
            if job.array:
                self.task_states[job.array, job.state] += 1
            if job.state in WAITING:
                self.waiting[job.partition] += job.tasks
            elif job.state in RUNNING:
                self.running[job.id] = job
                self.running_in[job.partition] += 1
        super().apply(changes)


class Cluster:
    def __init__(self, welcome: Welcome) -> None:
        self.welcome = welcome
        self.lost: Status | None = None  # set while there is no link to the head
        self.status = Table(Status)
        self.hosts = Table(Host)
        self.partitions = Table(Partition)
        self.ageing = Table(Ageing)
        self.dpus = Table(Dpu)
        self.jobs = JobTable()
        self.reservations = Table(Reservation)
        self.resources = Table(Resource)
        self.sensors = Table(Sensor)
        self.hooks = Table(Hook)
        self.hook_runs = Table(HookRun)
        self.findings = Table(Finding)
        self.events = Table(Event)
        self.tables: dict[str, Table[Any]] = {
            table.row.table: table for table in vars(self).values() if isinstance(table, Table)
        }

    @property
    def outage(self) -> Status | None:
        """Why the data is old, and since when."""
        status = self.lost or self.status.rows.get("")
        return status if status and status.outage else None

    def can(self, request: str) -> bool:
        return request in self.welcome.can and not self.lost

    def owns(self, job: Job) -> bool:
        return self.welcome.caller.manager or job.user == self.welcome.caller.user

    def priority(self, job: Job) -> int:
        ageing = self.ageing.rows.get("")
        return ageing.priority(job) if ageing else job.priority
