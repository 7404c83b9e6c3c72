"""Takes new jobs."""

from __future__ import annotations

import sys

from engine.dpumanager import admission
from engine.dpumanager.entry import Demand, Entry
from engine.dpumanager.order import ENDED
from engine.dpumanager.state import broken_dependency
from engine.model.base import Caller
from engine.model.job_requests import Submit, TrySubmit
from engine.model.keeping import Account
from engine.runtime import server_log
from engine.runtime.service import Part, handles
from engine.schedulers.builtin import job_rules
from engine.schedulers.builtin.job_queue import JobQueue
from engine.schedulers.builtin.job_store import Submission
from engine.schedulers.builtin.job_world import WorldWatch


class Submissions(Part):
    def __init__(self, queue: JobQueue, rules: job_rules.Rules, watch: WorldWatch) -> None:
        super().__init__()
        self._queue = queue
        self._rules = rules
        self._watch = watch

    @handles(TrySubmit)
    async def try_submit(self, caller: Caller, request: TrySubmit) -> None:
        await self._checked(caller, request.submit)
        self._dependencies(request.submit)

    @handles(Submit)
    async def submit(self, caller: Caller, submit: Submit) -> str:
        demand, indices = await self._checked(caller, submit)
        after, broken = self._dependencies(submit)
        queue, manager = self._queue, self._queue.manager
        now, number = queue.now(), queue.store.next_number
        size, name = admission.size(queue.world, demand), sys.intern(job_rules.name_of(submit))
        entries = [
            Entry(
                number,
                index,
                str(number) if index is None else f"{number}_{index}",
                name,
                demand,
                now.epoch,
                size.priority,
                size.slots,
                size.pmem,
                submit.priority,
                held=submit.hold,
                after=after,
            )
            for index in indices
        ]
        submission = Submission(Account(caller.user, caller.uid, caller.gid), submit)
        if broken:
            self._add_cancelled(submission, entries, broken)
        else:
            ageing = manager.order.ageing
            manager.submit(entries, now)
            try:
                queue.store.add(submission, entries, manager.memory)
            except BaseException:
                manager.retract(entries, ageing)
                raise
            manager.out.stored.clear()
            queue.step()
        text = f"Job Queued at request of {caller.user}, job name = {name}, queue = "
        queue.hub.log.write(server_log.JOB, "Job", str(number), text + demand.partition)
        return str(number)

    def _add_cancelled(self, submission: Submission, entries: list[Entry], reason: str) -> None:
        """As if it had come just before the job that it was to follow failed."""
        manager = self._queue.manager
        for entry in entries:
            entry.state, entry.reason, entry.ended = "cancelled", reason, entry.submitted
            entry.order = manager.order.key(ENDED)
        self._queue.store.add(submission, entries, manager.memory)
        self._queue.show(entries)

    async def _checked(self, caller: Caller, submit: Submit) -> tuple[Demand, list[int | None]]:
        job_rules.require_runnable(submit)
        indices: list[int | None] = [None]
        if submit.array:
            indices = list(job_rules.array_indices(submit.array))
        await self._watch.heard()
        return self._rules.demand(caller, submit), indices

    def _dependencies(self, submit: Submit) -> tuple[tuple[str, ...], str]:
        """The jobs still to wait for, and why the new one can never start, if so."""
        after, broken = [], ""
        for id in dict.fromkeys(submit.after):
            entries = self._queue.find(id)
            if failed := next((e for e in entries if e.state in ("failed", "cancelled")), None):
                broken = broken_dependency(failed)
            elif any(entry.state != "done" for entry in entries):
                after.append(id)
        return tuple(after), broken
