"""What passes between the head, a host's agent and the process in which a hook runs."""

from __future__ import annotations

from typing import Literal

from engine.model.base import Message, Question, Record
from engine.model.hooks import Hook, HookSource, RunOutcome
from engine.model.job_requests import Submit
from engine.model.jobs import Job

# `everywhere` is one object: the sensors' values that all nodes share, sent once and not for each.
ObjectKind = Literal["server", "queue", "node", "everywhere", "resource", "resv", "job"]
# PBS's attributes as text, a resource's name after a dot: `resources_available.ncpus`.
Attributes = dict[str, str]
Changes = dict[str, str | None]  # None unsets


class Occasion(Record, frozen=True, omit_defaults=True):
    """What `pbs.event()` tells of."""

    event: str
    host: str = ""  # whose agent runs the hook, if the head does not
    requestor: str = ""
    job: Job | None = None  # None while it is only being submitted
    submit: Submit | None = None
    asked: Changes = {}  # noqa: RUF012 (what is to be altered, moved or reserved)


class Order(Record, frozen=True, omit_defaults=True):
    run: str
    hook: Hook
    source: HookSource
    occasion: Occasion
    server: str
    dry: bool = False


class Look(Record, frozen=True, omit_defaults=True):
    """The object of that name, or all of the kind. Jobs come in pages, from `start`."""

    kind: ObjectKind | Literal["running", "submit"]
    name: str = ""
    start: int = 0


class Sight(Record, frozen=True, omit_defaults=True):
    objects: dict[str, Attributes] = {}  # noqa: RUF012
    jobs: list[Job] = []  # noqa: RUF012
    submit: Submit | None = None
    error: str = ""


class Line(Record, frozen=True):
    """For the server log."""

    mask: int
    text: str
    job: str = ""


class Delta(Record, frozen=True, omit_defaults=True):
    """What a hook wants done to one object."""

    verb: Literal["create", "submit", "set", "delete", "rerun"]
    kind: ObjectKind
    name: str
    new: Changes = {}  # noqa: RUF012
    old: Attributes = {}  # noqa: RUF012
    environment: dict[bytes, bytes | None] = {}  # noqa: RUF012 (changes to `Variable_List`)
    command: tuple[bytes, ...] = ()
    subject: bool = False  # it is the event's own job or reservation


class Ending(Record, frozen=True, omit_defaults=True):
    outcome: RunOutcome
    message: str = ""
    deltas: tuple[Delta, ...] = ()
    traceback: str = ""
    output: str = ""


class AgentStarted(Message, frozen=True):
    """For the first time since it started, the agent serves this host."""


class ExpectHooks(Message, frozen=True):
    """So that the first run does not wait for Python to start."""


class RunHookThere(Question[Ending], frozen=True):
    order: Order


class HostLook(Question[Sight], frozen=True):
    run: str
    look: Look


class HostLine(Message, frozen=True):
    run: str
    line: Line
