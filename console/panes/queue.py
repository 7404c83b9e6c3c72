"""The queue, with a bar for each DPU under it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import replace

from console.cluster import Table
from console.health import idle
from console.pages.page import Page
from console.panes.dpus import dpu_lines
from console.query import Fields, natural
from console.widgets.columns import Column
from console.widgets.lines import Cell, Line
from console.widgets.table import Pane
from engine.model.base import Request
from engine.model.hostlist import compress
from engine.model.job_requests import ArrayTasks
from engine.model.jobs import ENDED, RUNNING, WAITING, Job, JobState
from engine.model.units import format_age, format_duration, format_size

if TYPE_CHECKING:
    from console.shell import Shell

ROLES = {
    "active": "good",
    "swapped": "accent",
    "suspended": "warn",
    "held": "warn",
    "failed": "bad",
}
ROWS_BEFORE_DPUS = 19  # with the heading: more DPU bars are shown only beyond these
HOSTS_LISTED = 64
END_OF_TIME = 1 << 62


def state(job: Job) -> Cell:
    return job.state, ROLES.get(job.state, "dim" if job.state in ENDED else "text")


def elapsed(job: Job, now: float) -> str:
    """A wait is given roughly: a screen of ticking clocks would cost bytes and tell nothing."""
    if job.state in WAITING:
        return "<1m" if now - job.submitted < 60 else format_age(now - job.submitted)
    return "" if job.started is None else format_duration((job.ended or now) - job.started)


def hosts(job: Job) -> str:
    more = f" +{len(job.hosts) - HOSTS_LISTED:,}" if len(job.hosts) > HOSTS_LISTED else ""
    return compress(sorted(job.hosts[:HOSTS_LISTED], key=natural)) + more


def reason(job: Job, now: float) -> Cell:
    if idle(job, now):
        return "idle", "warn"
    return job.reason or (f"exit {job.exit_code}" if job.exit_code else "")


class QueuePane(Pane[Job]):
    title = "Queue"
    fields = Fields(
        "id user partition host",
        id=lambda job: f"{job.id} {job.array}",
        name=lambda job: job.name,
        user=lambda job: job.user,
        state=lambda job: job.state,
        partition=lambda job: job.partition,
        host=lambda job: " ".join(job.hosts),
        why=lambda job: job.reason,
    )
    whole = False  # the cluster's queue itself, with its DPUs
    folds = True
    _aged = 0

    def make_columns(self) -> Sequence[Column[Job]]:
        shell, priority = self.shell, self.cluster.priority
        key = shell.keys["submit"][:1] if self.cluster.can("Submit") else []
        self.empty = (
            f"No jobs. {f'Press {key[0]}, or run' if key else 'Run'}: pse submit -- COMMAND"
        )

        def seconds(job: Job) -> float:
            return job.ended - job.started if job.ended and job.started else 0

        def age(job: Job) -> tuple[bool, float]:
            return not job.ended, seconds(job) if job.ended else -(job.started or job.submitted)

        return [
            Column("#", self._place, self.rank, spare=6, right=True),
            Column("ID", self._id, lambda job: natural(job.id), least=22),
            Column("NAME", lambda job: job.name, lambda job: job.name.lower(), least=12),
            Column("USER", lambda job: job.user, spare=1, least=8),
            Column("PART", lambda job: job.partition, spare=7, least=8),
            Column("PRI", lambda job: str(priority(job)), priority, spare=1, right=True),
            Column("PMEM", lambda job: _size(job.pmem), lambda job: job.pmem, spare=4, right=True),
            Column("STATE", state, lambda job: job.state),
            Column("TIME", lambda job: elapsed(job, shell.data_time), age, spare=2, right=True),
            Column(
                "LIMIT",
                lambda job: _time(job.limit),
                lambda job: job.limit or 0,
                spare=9,
                right=True,
            ),
            Column(
                "SLOTS", lambda job: str(job.slots), lambda job: job.slots, spare=11, right=True
            ),
            Column(
                "CPU",
                lambda job: _time(job.cpu_seconds),
                lambda job: job.cpu_seconds or 0,
                spare=10,
                right=True,
            ),
            Column(
                "MEM",
                lambda job: _size(job.memory),
                lambda job: job.memory or 0,
                spare=10,
                right=True,
            ),
            Column("HOSTS", hosts, lambda job: job.hosts, spare=5, least=9),
            Column("WHY", self._why, lambda job: job.reason, spare=3, least=20),
        ]

    def _place(self, job: Job) -> Cell:
        """Its place in the queue, while the rows are the queue as it is."""
        plain = self.whole and not self.filter and self.sorted_by is None
        if not plain or self.rows.reverse or job.state in ENDED:
            return ""
        return str((self.rows.index(job.id) or 0) + 1), "dim"

    def _id(self, job: Job) -> Cell:
        folded = self.rows.folded(job.id)
        if folded > 1:
            return [(job.array, self.role(job)), (f" ▸{folded:,}", "accent")]
        return [(job.id, self.role(job)), (f" ▸{job.tasks:,}" if job.tasks > 1 else "", "accent")]

    def _why(self, job: Job) -> Cell:
        """A folded array's state is its first task's, so here is that of the rest."""
        counts = self._states_behind(job)
        if len(counts) > 1 and sum(counts.values()) == self.rows.folded(job.id):
            return ", ".join(f"{count:,} {state}" for state, count in counts.items())
        return reason(job, self.shell.data_time)

    def _states_behind(self, job: Job) -> dict[JobState, int]:
        """Of a folded array's tasks, also those that a filter hides."""
        states = get_args(JobState) if self.rows.folded(job.id) > 1 else ()
        return {
            state: n for state in states if (n := self.cluster.jobs.task_states[job.array, state])
        }

    def candidates(self) -> list[Job]:
        job = self.current()
        return (
            [replace(job, state=one) for one in [job.state, *self._states_behind(job)]]
            if job
            else []
        )

    def rank(self, row: Job) -> Any:
        """The queue's own order, and then those that have ended, the latest first."""
        if row.state not in ENDED or row.ended is None:
            return row.order
        return b"\xff" * 4 + (END_OF_TIME - int(row.ended)).to_bytes(8) + row.order

    def group(self, row: Job) -> str:
        return row.array if row.tasks == 1 and self.folds else ""

    def role(self, row: Job) -> str:
        return "dim" if row.state in ENDED else "text"

    def record(self, row: Job) -> dict[str, Any]:
        record = super().record(row) | {"priority": self.cluster.priority(row)}
        del record["order"]
        return record

    def work(self, deadline: float) -> bool:
        by_priority = self.sorted_by is not None and self.columns[self.sorted_by].title == "PRI"
        if by_priority and self._aged != self.cluster.ageing.version and not self.rows.busy:
            self._aged = self.cluster.ageing.version
            self.rows.touch(self.table.rows)
        return super().work(deadline)

    def wanted(self, width: int) -> int:
        return super().wanted(width) + self.whole * len(self.cluster.dpus.rows)

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        room = max(height - min(ROWS_BEFORE_DPUS, len(self.rows) + 2), height > 4)
        most = min(room, max(1, height // 3)) if self.whole else 0
        bars = dpu_lines(self.shell, width, most)
        return super().body(width, height - len(bars), focused) + bars

    def can_fold(self) -> bool:
        job = self.current()
        if job and job.tasks > 1:
            return self.cluster.can("ArrayTasks")
        return bool(job and self.group(job))

    def do_fold(self) -> None:
        job = self.current()
        if job and job.tasks > 1:
            self.shell.push(Page(jobs_from(self.shell, f"Tasks of {job.id}", ArrayTasks(job.id))))
        elif job:
            self.rows.toggle_fold(job.array)


def _size(size: int | None) -> str:
    return format_size(size) if size else ""


def _time(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(seconds)


def jobs_where(shell: Shell, title: str, scope: Callable[[Job], bool]) -> QueuePane:
    pane = QueuePane(shell, shell.cluster.jobs, title, scope)
    pane.empty = "None."
    return pane


def jobs_on(shell: Shell, host: str) -> QueuePane:
    title = f"Jobs on {host}"
    return jobs_where(shell, title, lambda job: host in job.hosts and job.state in RUNNING)


def jobs_in(shell: Shell, partition: str) -> QueuePane:
    title = f"Queue of {partition}"
    return jobs_where(shell, title, lambda job: job.partition == partition)


def jobs_from(shell: Shell, title: str, request: Request[list[Job]]) -> QueuePane:
    """The jobs that a request is answered with, as they were then."""
    table = Table(Job)
    shell.feed.ask(request, table.replace, table.refuse)
    pane = QueuePane(shell, table, title)
    pane.empty, pane.folds = "None.", not isinstance(request, ArrayTasks)
    return pane
