"""Request hooks: `queuejob`, `modifyjob`, `movejob` and `resvsub` stand at the door."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from engine.hooks import amending
from engine.hooks.roster import Roster
from engine.hooks.runs import Chain, Runs
from engine.hooks.transcript import refusal_text
from engine.model.base import Caller, Refusal
from engine.model.hook_messages import Delta, Occasion
from engine.model.hooks import Edit
from engine.model.job_requests import Alter, Describe, JobDetail, Move, Reserve, Submit
from engine.nodes import spec
from engine.runtime.hub import Hub

T = TypeVar("T")
A = TypeVar("A", bound=Alter | Move)

EVENTS: dict[type[Any], str] = {
    Submit: "queuejob",
    Alter: "modifyjob",
    Move: "movejob",
    Reserve: "resvsub",
}
HOOK_ERROR = 15136  # PBS's code
PATIENCE_SECONDS = 1


class Gates:
    def __init__(self, hub: Hub, roster: Roster, runs: Runs) -> None:
        self._hub = hub
        self._roster = roster
        self._runs = runs
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._screened: list[object] = []  # on their way through the door a second time

    def install(self) -> None:
        """Only where a hook wants one, so that other requests pay nothing."""
        for kind, event in EVENTS.items():
            if event in self._roster:
                self._hub.door.gates[kind] = self._gate
            else:
                self._hub.door.gates.pop(kind, None)

    async def _gate(self, caller: Caller, request: Any) -> Any:
        if any(request is screened for screened in self._screened):
            return request
        if parent := self._runs.active.get(caller.hook_run):
            if parent.order.occasion.host and isinstance(request, Alter):
                return request  # a host's report on its job is no `modifyjob`, as in PBS
            return await self._screen(caller, request, parent.chain)
        return await self._in_turn(caller, partial(self._screen, caller, request, frozenset()))

    async def _in_turn(self, caller: Caller, screen: Callable[[], Awaitable[T]]) -> T:
        """A user's requests pass one by one, so that they keep their order and a hook that counts
        the user's jobs cannot be raced. Behind one that hangs, the next goes on after a while."""
        turn, held = self._turns[caller.uid], True

        def give_way() -> None:
            nonlocal held
            if held:
                held = False
                turn.release()

        await turn.acquire()
        patience = self._hub.clock.call_later(PATIENCE_SECONDS, give_way)
        try:
            return await screen()
        finally:
            patience.cancel()
            give_way()

    async def _screen(self, caller: Caller, request: Any, chain: Chain) -> Any:
        who = caller.user
        if isinstance(request, Submit):
            spec.parse(request.nodes)  # the user's slip is theirs to hear of, not the hook's fault

            def queuejob(submit: Submit) -> Occasion:
                return Occasion("queuejob", requestor=who, submit=submit)

            return await self._pass(request, chain, queuejob, amending.submit_with)
        if isinstance(request, Reserve):

            def resvsub(reserve: Reserve) -> Occasion:
                return Occasion("resvsub", requestor=who, asked=amending.reserved(reserve, who))

            return await self._pass(request, chain, resvsub, amending.reserve_with)
        return await self._each_job(caller, request, chain)

    async def _pass(
        self,
        request: T,
        chain: Chain,
        occasion: Callable[[T], Occasion],
        amend: Callable[[T, Delta], T],
    ) -> T:
        """Each hook sees the request as the one before it left it."""

        def subject(delta: Delta) -> tuple[list[Edit], None]:
            nonlocal request
            if delta.verb != "set":
                return amending.edits(delta, "it is only asked for; reject() refuses it"), None
            request, edits = amending.amended(request, delta, amend)
            return edits, None

        event = EVENTS[type(request)]
        for hook in self._roster.hooks(event):
            if (hook.name, event) not in chain:
                result = await self._runs.run(hook, occasion(request), subject, chain)
                if not result.passes:
                    raise Refusal(refusal_text(result.report.run), HOOK_ERROR)
        return request

    async def _each_job(self, caller: Caller, action: A, chain: Chain) -> A:
        """The hooks judge each job apart, and a job that they refuse stops no other."""
        passed: list[A] = []
        errors = []
        for id in action.ids:
            try:
                passed.append(await self._one_job(caller, replace(action, ids=(id,)), chain))
            except Refusal as refusal:
                errors.append(f"job {id}: {refusal}")
        if not errors and all(replace(one, ids=()) == replace(passed[0], ids=()) for one in passed):
            return replace(passed[0], ids=action.ids) if passed else action
        # A gate has one request to give, so the others go through the door from here.
        while passed and (errors or len(passed) > 1):
            self._screened.append(one := passed.pop(0))
            try:
                errors += [o.error for o in await self._hub.door.ask(caller, one) if o.error]
            finally:
                self._screened.remove(one)
        if errors:
            raise Refusal("\n".join(errors), HOOK_ERROR)
        return passed[0]

    async def _one_job(self, caller: Caller, action: A, chain: Chain) -> A:
        detail: JobDetail = await self._hub.door.ask(self._hub.caller, Describe(action.ids[0]))

        def occasion(action: A) -> Occasion:
            asked = amending.altered(action)
            return Occasion(EVENTS[type(action)], "", caller.user, detail.job, detail.submit, asked)

        return await self._pass(action, chain, occasion, _amend_action)


def _amend_action(action: A, delta: Delta) -> A:
    if isinstance(action, Alter):
        return cast(A, amending.alter_with(action, delta))
    if not delta.new.get("queue"):
        raise Refusal("a movejob hook can change only the queue")
    return replace(action, partition=delta.new["queue"])
