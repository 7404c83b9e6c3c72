"""One run from start to record: on the head or on a host, then its commit."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from engine.hooks.committing import Committer
from engine.hooks.history import History
from engine.hooks.reading import Reader, RunningJobs
from engine.hooks.sandbox import Sandbox
from engine.hooks.transcript import Transcript
from engine.model.base import Refusal
from engine.model.hook_messages import Delta, Ending, Occasion, Order, RunHookThere
from engine.model.hooks import Edit, Hook, HookRun, ReadHook, RunReport
from engine.runtime.hub import Hub

KEPT_EDITS = 1_000
# The agent enforces the alarm. This much later, the head gives up on an agent that is stuck.
AGENT_GRACE_SECONDS = 10

# Takes a delta of the event's own job or reservation. Gives the edits that it made of it, and
# what is left to commit at the door.
Subject = Callable[[Delta], tuple[list[Edit], Delta | None]]
# The hooks and events of the runs that led to a request, which do not see it again.
Chain = frozenset[tuple[str, str]]


@dataclass
class Run:
    order: Order
    chain: Chain
    reader: Reader
    transcript: Transcript
    withdrawn: str = ""  # `deleted` or `disabled`, if that happened to its hook while it ran


@dataclass
class Result:
    report: RunReport
    deltas: tuple[Delta, ...]
    withdrawn: bool

    @property
    def passes(self) -> bool:
        """A hook that is no longer in force stands in nobody's way."""
        return self.withdrawn or self.report.run.outcome == "accepted"


class Runs:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.sandbox = Sandbox(
            hub.folder, hub.host, hub.clock, hub.config.site.scheduler == "builtin"
        )
        self.history = History(hub.store, hub.tables.hook_runs)
        self.active: dict[str, Run] = {}
        self._running_jobs = RunningJobs(hub.tables.jobs)
        self._counts: Counter[str] = Counter()

    def withdraw(self, hook: str, how: str) -> None:
        for run in self.active.values():
            if run.order.hook.name == hook:
                run.withdrawn = how

    async def run(
        self,
        hook: Hook,
        occasion: Occasion,
        subject: Subject | None = None,
        chain: Chain = frozenset(),
        dry: bool = False,
    ) -> Result:
        hub, name = self._hub, hook.name
        source = await hub.door.ask(hub.caller, ReadHook(name))
        order = Order(self.history.next_id(), hook, source, occasion, hub.host, dry)
        reader = Reader(hub, self._running_jobs, order)
        run = Run(order, chain | {(name, occasion.event)}, reader, Transcript(hub.log, order))
        self.active[order.run] = run
        self._counts[name] += 1
        hub.tables.hooks.amend(name, running=True)
        try:
            return await self._see_through(run, subject)
        finally:
            del self.active[order.run]
            self._counts[name] -= 1
            recent = self.history.recent(name)
            hub.tables.hooks.amend(name, running=self._counts[name] > 0, recent=recent)

    async def _see_through(self, run: Run, subject: Subject | None) -> Result:
        clock, order = self._hub.clock, run.order
        started, begun = clock.time(), clock.monotonic()
        ending = await self._execute(run)
        seconds = clock.monotonic() - begun
        outcome, message, withdrawn = ending.outcome, ending.message, run.withdrawn
        edits: list[Edit] = []
        if withdrawn == "deleted" and order.occasion.event == "periodic":
            run.transcript.disappeared()
        if withdrawn and outcome == "accepted":
            outcome, message = "error", f"it was {withdrawn} while it ran, so nothing was committed"
        elif outcome == "accepted":
            edits = await self._commit(order, ending.deltas, subject)
        elif outcome == "rejected" and order.occasion.host and not withdrawn:
            edits = await self._commit(order, _offlining(ending.deltas), None)
        failed = [edit for edit in edits if edit.error]
        if failed and outcome == "accepted":
            message = f"{len(failed)} of {len(edits)} changes failed: {failed[0].error}"
        row = HookRun(
            order.run,
            order.hook.name,
            started,
            seconds,
            outcome,
            message,
            event=order.occasion.event,
            host=order.occasion.host,
            dry=order.dry,
            changes=len(edits) - len(failed),
        )
        if len(edits) > KEPT_EDITS:
            edits = sorted(edits, key=lambda edit: not edit.error)[:KEPT_EDITS]
        messages = run.transcript.messages()
        report = RunReport(row, messages, ending.output, ending.traceback, tuple(edits))
        run.transcript.ended(report)
        self.history.record(report)
        return Result(report, ending.deltas, bool(withdrawn))

    async def _execute(self, run: Run) -> Ending:
        order, host = run.order, run.order.occasion.host
        if not host:
            return await self.sandbox.run(order, run.reader.look, run.transcript.say)
        try:
            async with asyncio.timeout(order.hook.alarm + AGENT_GRACE_SECONDS):
                return await self._hub.agents.ask(RunHookThere(host, order))
        except Refusal as refusal:
            return Ending("error", str(refusal))
        except TimeoutError:
            return Ending("timeout", f"the agent of {host} did not answer")

    async def _commit(
        self, order: Order, deltas: tuple[Delta, ...], subject: Subject | None
    ) -> list[Edit]:
        if not deltas:
            return []
        committer, edits = Committer(self._hub, order), []
        for delta in deltas:
            made, rest = subject(delta) if subject and delta.subject else ([], delta)
            edits += made
            if rest:
                edits += await committer.commit(rest)
        return edits


def _offlining(deltas: tuple[Delta, ...]) -> tuple[Delta, ...]:
    """What outlasts a rejection on a host: health checks offline their vnode and then reject."""
    return tuple(
        replace(
            delta, new={key: delta.new[key] for key in ("state", "comment") if key in delta.new}
        )
        for delta in deltas
        if (delta.verb, delta.kind, delta.new.get("state")) == ("set", "node", "offline")
    )
