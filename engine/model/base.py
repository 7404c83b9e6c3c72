"""The three kinds of record (row, request, message) and the one kind of error."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Struct

T = TypeVar("T")

# `owner` is for requests about jobs: those of the caller, or any for a manager.
Rights = Literal["anyone", "owner", "manager"]


class Refusal(Exception):
    """Something cannot be done. The text is for the user; `code` is PBS's, where qmgr needs it."""

    def __init__(self, text: str, code: int = 0) -> None:
        super().__init__(text)
        self.code = code


class Record(Struct, frozen=True):
    """An immutable value, so that threads and tables can share it without copying."""


class Row(Record, frozen=True, gc=False):
    """A row of the table named `table`, unique there by `key`."""

    table: ClassVar[str]
    rights: ClassVar[Rights] = "anyone"

    @property
    def key(self) -> str:
        """Tables of a single row keep this default."""
        return ""


class Link(Record, frozen=True):
    """Points at a row, so that the console can go there."""

    table: str
    key: str


class Answered(Record, Generic[T], frozen=True):
    """A record that is answered with a `T`."""

    def reply_type(self) -> Any:
        return get_args(type(self).__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Request(Answered[T], frozen=True):
    """What a caller asks at the head's door. Its class name is its name on the wire."""

    rights: ClassVar[Rights] = "anyone"


class Change(Request[T], frozen=True):
    """A request that changes something: recorded as an event, and refused when read-only."""

    rights: ClassVar[Rights] = "manager"

    def summary(self, reply: T) -> str:
        """The event's text, or nothing if nothing changed. Every user may read it."""
        raise NotImplementedError

    def subject(self, reply: T) -> Link | None:
        return None


class Message(Record, frozen=True):
    """Passes between the head and the agent of `host`, in order, and is lost with the link."""

    host: str


class Question(Message, Answered[T], frozen=True):
    """A message that is answered."""


class Caller(Record, frozen=True):
    """Who asks, according to the kernel."""

    user: str
    uid: int
    gid: int
    groups: tuple[str, ...] = ()
    manager: bool = False
    read_only: bool = False
    hook: str = ""  # set, with `hook_run`, for a hook's commit and its commands
    hook_run: str = ""
    agent: str = ""  # the host whose agent vouches for this caller, from inside a job there

    @property
    def actor(self) -> str:
        """To whom a change is put down."""
        return f"hook {self.hook}" if self.hook else self.user
