"""Hooks and their runs."""

from __future__ import annotations

from typing import ClassVar, Literal

from engine.model.base import Change, Link, Record, Request, Rights, Row

RunOutcome = Literal["accepted", "rejected", "error", "timeout"]
FAILED = ("error", "timeout")


class Hook(Row, frozen=True):
    table: ClassVar[str] = "hooks"
    rights: ClassVar[Rights] = "manager"

    name: str
    # The registry's.
    enabled: bool = True
    events: tuple[str, ...] = ()
    user: str = "pbsadmin"
    alarm: int = 30
    freq: int = 120
    order: int = 1
    debug: bool = False
    fail_action: tuple[str, ...] = ()
    imported: bool = False
    generation: int = 0  # grows on enabling, importing and setting `freq`: the timer restarts
    # The runner's.
    next_run: float | None = None
    running: bool = False
    recent: tuple[RunOutcome, ...] = ()
    warning: str = ""  # such as an event that cannot fire here

    @property
    def key(self) -> str:
        return self.name


class HookRun(Row, frozen=True):
    """The table has the latest; `HookHistory` has all that are kept."""

    table: ClassVar[str] = "hook_runs"
    rights: ClassVar[Rights] = "manager"

    id: str
    hook: str
    started: float
    seconds: float
    outcome: RunOutcome
    message: str = ""
    event: str = "periodic"
    host: str = ""
    dry: bool = False
    changes: int = 0

    @property
    def key(self) -> str:
        return self.id


class Edit(Record, frozen=True):
    """One change that a run made, or would have made."""

    target: str  # as `node tn01`
    attribute: str  # empty for the object itself: `new` is then as `created` or `deleted`
    old: str
    new: str
    error: str = ""

    def __str__(self) -> str:
        if not self.attribute:
            return f"{self.target}: {self.new}"
        return f"{self.target}: {self.attribute}: {self.old or 'unset'} -> {self.new or 'unset'}"


class RunReport(Record, frozen=True):
    run: HookRun
    messages: tuple[str, ...] = ()
    output: str = ""
    traceback: str = ""
    edits: tuple[Edit, ...] = ()


class HookHistory(Request[list[HookRun]], frozen=True):
    """Oldest first: the last `limit`, or all, of one hook or of all."""

    rights: ClassVar[Rights] = "manager"

    hook: str = ""
    limit: int | None = None


class ReadRun(Request[RunReport], frozen=True):
    rights: ClassVar[Rights] = "manager"

    id: str


class RunHook(Change[RunReport], frozen=True):
    """A hook of the hosts runs on `host` or on all, and the worst of its runs is the answer."""

    name: str
    dry: bool = False
    host: str = ""

    def summary(self, reply: RunReport) -> str:
        return f"{'dry-ran' if self.dry else 'ran'} hook {self.name}"

    def subject(self, reply: RunReport) -> Link:
        return Link(HookRun.table, reply.run.id)


class HookSource(Record, frozen=True):
    script: bytes = b""
    config: bytes = b""
    config_suffix: str = ""


class ReadHook(Request[HookSource], frozen=True):
    rights: ClassVar[Rights] = "manager"

    name: str


class ImportHook(Change[bool], frozen=True):
    """Answered with whether it replaced earlier content."""

    name: str
    content: bytes
    config: bool = False  # the hook's configuration, not its script
    suffix: str = ""

    def summary(self, reply: bool) -> str:
        return f"imported the {'configuration' if self.config else 'script'} of hook {self.name}"

    def subject(self, reply: bool) -> Link:
        return Link(Hook.table, self.name)
