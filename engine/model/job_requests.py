"""What can be asked of jobs. An array's id stands for all of its tasks."""

from __future__ import annotations

from typing import ClassVar, TypeVar

from engine.model.base import Change, Link, Record, Request, Rights
from engine.model.jobs import Job, Reservation

T = TypeVar("T")

LOG_CHUNK_LIMIT = 4 << 20
IDS_IN_SUMMARY = 20


class Submit(Change[str], frozen=True):
    """Answered with the id. What goes to the kernel is bytes, so that it arrives unchanged."""

    rights: ClassVar[Rights] = "anyone"

    command: tuple[bytes, ...]  # with a `script`, only its arguments
    folder: bytes
    environment: dict[bytes, bytes]
    script: bytes = b""
    umask: int = 0o022
    name: str = ""
    partition: str = ""
    nodes: str = ""
    pmem: int | None = None
    exclusive: bool = False
    limit: float | None = None
    priority: int | None = None  # the operating system's, not the queue's
    requirement: str = ""
    array: str = ""
    after: tuple[str, ...] = ()
    hold: bool = False
    output: bytes = b""
    error: bytes = b""  # standard error, if it goes elsewhere than `output`
    pref_comm: tuple[str, ...] = ()
    attributes: dict[str, str] = {}  # noqa: RUF012 (PBS's others, as `Resource_List.mem`)

    def summary(self, reply: str) -> str:
        return f"submitted job {reply}"

    def subject(self, reply: str) -> Link:
        return Link(Job.table, reply)


class TrySubmit(Request[None], frozen=True):
    """Refused as the submission would be, but submits nothing."""

    submit: Submit


class Outcome(Record, frozen=True):
    id: str
    error: str = ""


class JobAction(Change[list[Outcome]], frozen=True):
    """Answered with an outcome for each id: one that fails never stops the others."""

    rights: ClassVar[Rights] = "owner"
    past: ClassVar[str]

    ids: tuple[str, ...]

    def reply_type(self) -> object:
        return list[Outcome]

    def summary(self, reply: list[Outcome]) -> str:
        done = [outcome.id for outcome in reply if not outcome.error]
        if not done:
            return ""
        more = f" and {len(done) - IDS_IN_SUMMARY} more" if len(done) > IDS_IN_SUMMARY else ""
        return f"{self.past} job {', '.join(done[:IDS_IN_SUMMARY])}{more}"

    def subject(self, reply: list[Outcome]) -> Link:
        return Link(Job.table, next(outcome.id for outcome in reply if not outcome.error))


class Cancel(JobAction, frozen=True):
    past: ClassVar[str] = "cancelled"


class Hold(JobAction, frozen=True):
    past: ClassVar[str] = "held"


class Release(JobAction, frozen=True):
    past: ClassVar[str] = "released"


class Suspend(JobAction, frozen=True):
    past: ClassVar[str] = "suspended"


class Resume(JobAction, frozen=True):
    past: ClassVar[str] = "resumed"


class Requeue(JobAction, frozen=True):
    past: ClassVar[str] = "requeued"


class Move(JobAction, frozen=True):
    past: ClassVar[str] = "moved"

    partition: str


class Alter(JobAction, frozen=True):
    """Change waiting jobs. None leaves a value as it is."""

    past: ClassVar[str] = "altered"

    name: str | None = None
    limit: float | None = None
    nodes: str | None = None
    priority: int | None = None
    attributes: dict[str, str | None] = {}  # noqa: RUF012 (None unsets)


class Wait(Request[list[Job]], frozen=True):
    """Answered once the jobs have ended, with their rows. No ids means all of the caller's."""

    ids: tuple[str, ...] = ()
    since: float | None = None  # with no ids, also those that have ended since then


class JobHistory(Request[list[Job]], frozen=True):
    """Ended jobs, oldest first: the last `limit`, or all that are kept."""

    limit: int | None = None


class ArrayTasks(Request[list[Job]], frozen=True):
    """The tasks behind a row whose `tasks` is above 1."""

    id: str


class Explanation(Record, frozen=True):
    text: str
    blockers: tuple[Link, ...] = ()


class Why(Request[Explanation], frozen=True):
    id: str


class JobDetail(Record, frozen=True):
    job: Job
    facts: tuple[tuple[str, str], ...]  # label and value, for people
    links: tuple[Link, ...] = ()  # its resources, DPU and dependencies
    submit: Submit | None = None  # only for its owner and managers


class Describe(Request[JobDetail], frozen=True):
    id: str


class OwnJobRequest(Request[T], frozen=True):
    """A request about one job, which the door lets only its owner and managers make."""

    rights: ClassVar[Rights] = "owner"

    id: str


class LogChunk(Record, frozen=True):
    data: bytes
    offset: int
    total: int
    ended: bool  # the job had ended before this was read, so `total` is final


class ReadLog(OwnJobRequest[LogChunk], frozen=True):
    """A piece of a job's output. A negative offset counts from the end."""

    offset: int = 0
    size: int = 1 << 20


class Reserve(Change[str], frozen=True):
    """Hold the slots that `nodes` asks for, for `users`. Answered with the id."""

    nodes: str
    start: float
    end: float
    users: tuple[str, ...] = ()
    name: str = ""

    def summary(self, reply: str) -> str:
        return f"made reservation {reply}"

    def subject(self, reply: str) -> Link:
        return Link(Reservation.table, reply)


class Unreserve(Change[None], frozen=True):
    id: str

    def summary(self, reply: None) -> str:
        return f"deleted reservation {self.id}"
