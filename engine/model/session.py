"""Meeting the head, and reading its tables."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, Literal, TypeVar

from engine.model.base import Caller, Change, Link, Record, Request, Row

R = TypeVar("R", bound=Row)


class Welcome(Record, frozen=True):
    cluster: str
    scheduler: str
    caller: Caller
    can: frozenset[str]  # names of the requests that this scheduler takes from this caller


class Hello(Request[Welcome], frozen=True):
    """Opens every connection. It only ever gains fields, so unlike versions can say so."""

    version: str
    read_only: bool = False
    hook_run: str = ""  # the run that started this client, by the client's own word


def row_type(table: str) -> type[Row]:
    """A caller that names a table has imported its row."""
    return next(row for row in Row.__subclasses__() if row.table == table)


class Read(Request[list[Any]], frozen=True):
    table: str

    def reply_type(self) -> Any:
        return list[row_type(self.table)]  # type: ignore[misc]


class Changes(Record, Generic[R], frozen=True):
    rows: list[R]
    gone: list[str]
    reset: bool  # drop all rows held so far
    complete: bool  # false until the table's first rows have all arrived


class Watch(Request[Changes[Any]], frozen=True):
    """Answered again and again: with the table in pieces, then with its changes."""

    table: str

    def reply_type(self) -> Any:
        return Changes[row_type(self.table)]  # type: ignore[misc]


class Status(Row, frozen=True):
    """Set while the scheduler behind the head cannot be read: the other tables are then old."""

    table: ClassVar[str] = "status"

    outage: str = ""
    since: float = 0.0


class Daemon(Row, frozen=True):
    table: ClassVar[str] = "daemons"

    role: str
    host: str
    pid: int | None
    state: str

    @property
    def key(self) -> str:
        return f"{self.role}@{self.host}"


class Finding(Row, frozen=True):
    """An error or a warning about the cluster's files. Line 0 means the file as a whole."""

    table: ClassVar[str] = "findings"

    file: str
    line: int
    severity: Literal["error", "warning"]
    text: str

    @property
    def key(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return f"{self.file}:{self.line or 1}: {self.severity}: {self.text}"


class Event(Row, frozen=True):
    """Who did what, and when. The table has the latest; `EventHistory` has all that are kept."""

    table: ClassVar[str] = "events"

    id: int
    time: float
    user: str
    text: str
    subject: Link | None = None
    hook_run: str = ""

    @property
    def key(self) -> str:
        return str(self.id)


class EventHistory(Request[list[Event]], frozen=True):
    """Oldest first: the last `limit` events, of those before the id `before`."""

    MOST: ClassVar[int] = 100_000  # in one answer

    limit: int = MOST
    before: int | None = None


class Shutdown(Change[None], frozen=True):
    def summary(self, reply: None) -> str:
        return "stopped the daemons"


class Backup(Change[None], frozen=True):
    """Write a consistent copy of the database to `state/NAME`."""

    name: str

    def summary(self, reply: None) -> str:
        return "took a backup"
