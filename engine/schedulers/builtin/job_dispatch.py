"""Carries out the queue's effects: what the head tells the keepers, and the hooks before it."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from engine.dpumanager.effects import Clean, Effect, Prepare, Signal, Start, TakeBack
from engine.dpumanager.entry import DpuKey, Entry
from engine.model.base import Refusal
from engine.model.jobs import ENDED
from engine.model.keeping import Action, Launch, Recall, ResetDpu, Steer
from engine.runtime import server_log
from engine.runtime.job_hooks import BEFORE_SIGNAL, BEFORE_START, Verdict
from engine.runtime.service import Part, log
from engine.schedulers.builtin import job_launch
from engine.schedulers.builtin.job_queue import JobQueue
from engine.schedulers.builtin.job_store import Submission
from engine.schedulers.builtin.job_tables import row


class Dispatch(Part):
    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self._hub = queue.hub
        self._manager = queue.manager
        self.sessions: dict[str, str] = {}  # by host, from its last holdings
        self._as_hooks_left: dict[Entry, Submission] = {}
        queue.perform = self._perform

    def _perform(self, effects: list[Effect]) -> None:
        handovers: list[Start | TakeBack] = []
        signals: list[Signal] = []
        for effect in effects:
            if isinstance(effect, Start | TakeBack):
                handovers.append(effect)
            elif isinstance(effect, Signal):
                signals.append(effect)
            elif isinstance(effect, Prepare):
                self.spawn(self._prepare(effect.entry))
            elif isinstance(effect, Clean):
                self.spawn(self._clean(effect.dpu))
            else:
                self._hub.events.record(None, effect.text, effect.subject)
        if signals:
            self._signal(signals)
        if handovers:
            # A job that may have run must be known as such after any crash.
            self._hub.store.later(then=partial(self._hand_over, handovers))
            asyncio.get_running_loop().call_soon(self._commit)

    def _commit(self) -> None:
        with suppress(Refusal):  # on a full disk the store keeps trying, and the jobs wait
            if self._queue.running:
                self._hub.store.commit()

    def _hand_over(self, effects: list[Start | TakeBack]) -> None:
        if not self._queue.running:
            return
        batch: list[Start] = []
        for effect in effects:
            if isinstance(effect, TakeBack):
                self.spawn(self._take_back(effect))
            elif self._still_due(effect):
                if batch and not self._alike(batch[0], effect):
                    self._launch(batch)
                    batch = []
                batch.append(effect)
            else:
                self._as_hooks_left.pop(effect.entry, None)
        if batch:
            self._launch(batch)

    def _still_due(self, start: Start) -> bool:
        entry = start.entry
        return (
            entry.attempt == start.attempt
            and entry.state not in ENDED
            and bool(entry.standby) == start.standby
            and entry.host in self.sessions
        )

    def _alike(self, first: Start, second: Start) -> bool:
        one, other = first.entry, second.entry
        return (
            not self._as_hooks_left
            and (one.number, one.demand, one.name) == (other.number, other.demand, other.name)
            and (one.grant, one.standby) == (other.grant, other.standby)
            and one.os_priority == other.os_priority
        )

    def _launch(self, starts: list[Start]) -> None:
        world, first, standby = self._queue.world, starts[0].entry, starts[0].standby
        entries = [start.entry for start in starts]
        submission = self._as_hooks_left.pop(first, None) or self._queue.submission(first)
        variables = job_launch.placed(world, first, submission.submit)
        tasks = tuple(job_launch.task(entry, submission.submit, variables) for entry in entries)
        program = job_launch.program(world, first, submission)
        host = first.host
        self._hub.agents.send(Launch(host, self.sessions[host], program, tasks, standby))
        # What it was told while its start was being stored went unheard.
        late = [e for e in entries if e.fate or e.dpu_use or e.state == "suspended"]
        self._signal([Signal(entry, self._manager.steering(entry)) for entry in late])
        for entry in () if standby else entries:
            self._hub.log.write(server_log.JOB, "Job", entry.id, f"Job Run on {host}")

    def _signal(self, signals: list[Signal]) -> None:
        """A host's signals keep their order: a job is stopped before the next is let run."""
        runs: defaultdict[str, list[tuple[Action, list[str]]]] = defaultdict(list)
        hooked = self._hub.job_hooks.wants(BEFORE_SIGNAL)
        for signal in signals:
            entry, action = signal.entry, signal.action
            if hooked and action == "cancel" and entry.grant:
                self.spawn(self._cancel_after_hooks(entry, entry.attempt))
            elif (run := runs[entry.host]) and run[-1][0] == action:
                run[-1][1].append(entry.id)
            else:
                run.append((action, [entry.id]))
        for host, steers in runs.items():
            for action, ids in steers:
                self._hub.agents.send(Steer(host, action, tuple(ids)))

    async def fire(self, events: tuple[str, ...], entry: Entry, **fields: object) -> Verdict:
        submit = self._queue.submission(entry).submit
        try:
            return await self._hub.job_hooks.fire(events, replace(row(entry), **fields), submit)
        except Exception as fault:  # the job must not be left holding its slots
            log.exception("the hooks of job %s failed", entry.id)
            return Verdict(submit, "requeue" if events == BEFORE_START else "proceed", str(fault))

    async def _prepare(self, entry: Entry) -> None:
        account = self._queue.submission(entry).account
        verdict = await self.fire(BEFORE_START, entry)
        if entry.state in ENDED:
            return
        self._manager.prepared(entry, verdict.action, verdict.message, self._queue.now())
        if entry.ledger is not None:
            self._as_hooks_left[entry] = Submission(account, verdict.submit)
        self._queue.step()

    async def _cancel_after_hooks(self, entry: Entry, attempt: int) -> None:
        await self.fire(BEFORE_SIGNAL, entry)
        if entry.attempt == attempt:
            self._hub.agents.send(Steer(entry.host, "cancel", (entry.id,)))

    async def _take_back(self, effect: TakeBack) -> None:
        """If the link is lost meanwhile, the host's next holdings settle its jobs."""
        session = self.sessions.get(effect.host)
        with suppress(Refusal):
            ids = await self._hub.agents.ask(Recall(effect.host, effect.ids))
            if session is not None and session == self.sessions.get(effect.host):
                self._manager.recalled(effect.host, ids, self._queue.now())
                self._queue.step()

    async def _clean(self, key: DpuKey) -> None:
        world, (host, index) = self._queue.world, key
        question = ResetDpu(host, world.settings.reset, index, job_launch.device(world, key))
        try:
            fault = await self._hub.agents.ask(question) if question.command else ""
        except Refusal as refusal:
            fault = f"the reset was not seen to finish: {refusal}"
        self._manager.cleaned(key, fault, self._queue.now())
        self._queue.step()
