"""The one way in: every request is authorised, screened, handled and recorded here."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from msgspec.structs import asdict, replace

from engine.model.base import Caller, Change, Refusal, Request
from engine.model.job_requests import JobAction, Outcome, OwnJobRequest
from engine.runtime.events import Events
from engine.runtime.service import Part, settled
from engine.runtime.tables import Tables

T = TypeVar("T")

# Sees a change before its handler does, and returns it, perhaps altered, or refuses it.
Gate = Callable[[Caller, Any], Awaitable[Any]]

UNAUTHORIZED = 15007  # PBS's code
ITEM_LIMIT = 250_000  # in one list of a request: more arguments than Linux takes


class Door:
    def __init__(self, tables: Tables, events: Events, scheduler: str) -> None:
        self._jobs = tables.jobs.rows
        self._events = events
        self._handlers: dict[type[Any], Callable[[Caller, Any], Any]] = {}
        self._unchecked: set[type[Any]] = set()
        self.kinds: dict[str, type[Request[Any]]] = {}
        # What is said to a request that no service takes.
        self.lacking: Callable[[str], str] = lambda name: (
            f"{name} is not supported on this {scheduler} cluster"
        )
        self.gates: dict[type[Any], Gate] = {}
        # The user of the job or array with an id, or None if there is none. A job manager that
        # knows more jobs than the table holds puts its own here.
        self.owner: Callable[[str], str | None] = lambda id: (
            job.user if (job := self._jobs.get(id)) else None
        )

    def add(self, part: Part, checks_rights: bool) -> None:
        for kind, handler in part.handlers():
            if issubclass(kind, Request):
                self._handlers[kind] = handler
                self.kinds[kind.__name__] = kind
                if not checks_rights:
                    self._unchecked.add(kind)

    def kind(self, name: str) -> type[Request[Any]]:
        if name not in self.kinds:
            raise Refusal(self.lacking(name))
        return self.kinds[name]

    def can(self, caller: Caller) -> frozenset[str]:
        """What is worth offering to this caller."""
        return frozenset(
            name
            for name, kind in self.kinds.items()
            if (caller.manager or kind.rights != "manager")
            and not (caller.read_only and issubclass(kind, Change))
        )

    async def ask(self, caller: Caller, request: Request[T]) -> T:
        kind = self.kind(type(request).__name__)
        if caller.read_only and isinstance(request, Change):
            raise Refusal("this connection is read-only")
        _require_bounded(request)
        if caller.manager or kind.rights == "anyone" or kind in self._unchecked:
            return await self._handle(caller, request)
        if isinstance(request, JobAction):
            return cast(T, await self._act_on_own(caller, request))
        if isinstance(request, OwnJobRequest):
            objection = self._objection(caller, request.id)
        else:
            objection = f"only a manager may do that, and {caller.user} is not one"
        if objection:
            raise Refusal(objection, UNAUTHORIZED)
        return await self._handle(caller, request)

    def _objection(self, caller: Caller, id: str) -> str:
        owner = self.owner(id)
        if owner is None:
            return f"there is no job {id}"
        if owner != caller.user:
            return f"job {id} belongs to {owner}"
        if caller.agent and not (id in self._jobs and caller.agent in self._jobs[id].hosts):
            return f"a job on {caller.agent} reaches only the jobs there, and {id} is not one"
        return ""

    async def _act_on_own(self, caller: Caller, action: JobAction) -> list[Outcome]:
        objections = {id: self._objection(caller, id) for id in action.ids}
        own = tuple(id for id, objection in objections.items() if not objection)
        outcomes = await self._handle(caller, replace(action, ids=own)) if own else []
        return outcomes + [Outcome(id, text) for id, text in objections.items() if text]

    async def _handle(self, caller: Caller, request: Request[T]) -> T:
        if gate := self.gates.get(type(request)):
            request = await gate(caller, request)
        reply: T = await settled(self._handlers[type(request)](caller, request))
        if isinstance(request, Change) and (summary := request.summary(reply)):
            self._events.record(caller, summary, request.subject(reply))
        return reply


def _require_bounded(request: Request[Any]) -> None:
    for name, value in asdict(request).items():
        if isinstance(value, tuple | dict) and len(value) > ITEM_LIMIT:
            raise Refusal(f"{name}: the limit is {ITEM_LIMIT:,} items in one request; send fewer")
        if isinstance(value, Request):
            _require_bounded(value)
