"""Takes new jobs."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Sequence

from msgspec.structs import replace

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

# A larger array is accepted with its first piece, and the head sees to other things between pieces.
TASKS_AT_ONCE = 2_000
PAUSE_SECONDS = 0.001


class Submissions(Part):
    def __init__(self, queue: JobQueue, rules: job_rules.Rules, watch: WorldWatch) -> None:
        super().__init__()
        self._queue = queue
        self._rules = rules
        self._watch = watch

    @handles(TrySubmit)
    async def try_submit(self, caller: Caller, request: TrySubmit) -> None:
        await self._checked(caller, request.submit)
        self._dependencies(request.submit.after)

    @handles(Submit)
    async def submit(self, caller: Caller, submit: Submit) -> str:
        demand, indices = await self._checked(caller, submit)
        queue, manager = self._queue, self._queue.manager
        number, size = queue.store.next_number, admission.size(queue.world, demand)
        name = sys.intern(job_rules.name_of(submit))
        pattern = Entry(
            number,
            None,
            str(number),
            name,
            demand,
            queue.now().epoch,
            size.priority,
            size.slots,
            size.pmem,
            submit.priority,
            held=submit.hold,
            after=submit.after,
        )
        submission = Submission(Account(caller.user, caller.uid, caller.gid), submit)
        ageing, rest = manager.order.ageing, indices[TASKS_AT_ONCE:]
        entries = self._enter(pattern, indices[:TASKS_AT_ONCE])
        try:
            queue.store.add(submission, entries, manager.memory, pattern if rest else None)
        except BaseException:
            manager.retract(entries, ageing)
            raise
        queue.step()
        text = f"Job Queued at request of {caller.user}, job name = {name}, queue = "
        queue.hub.log.write(server_log.JOB, "Job", str(number), text + demand.partition)
        if rest:
            await asyncio.shield(self.spawn(self._enter_in_pieces(pattern, rest)))
        return str(number)

    async def start(self) -> None:
        """Completes the arrays that were being entered when the head last stopped."""
        store = self._queue.store
        for pattern, last in store.incomplete_arrays():
            indices = job_rules.array_indices(store.submission(pattern.number).submit.array)
            entries = self._enter(pattern, [index for index in indices if index > last])
            store.extend(entries, self._queue.manager.memory, completes=pattern)

    async def _enter_in_pieces(self, pattern: Entry, indices: Sequence[int | None]) -> None:
        queue = self._queue
        for first in range(0, len(indices), TASKS_AT_ONCE):
            await asyncio.sleep(PAUSE_SECONDS)
            entries = self._enter(pattern, indices[first : first + TASKS_AT_ONCE])
            last = first + TASKS_AT_ONCE >= len(indices)
            queue.store.extend(entries, queue.manager.memory, completes=pattern if last else None)
            queue.step()

    def _enter(self, pattern: Entry, indices: Sequence[int | None]) -> list[Entry]:
        """The caller stores them."""
        manager = self._queue.manager
        pattern.after, broken = self._dependencies(pattern.after)
        if broken:  # as if it had come just before the job that it was to follow failed
            pattern.state, pattern.reason, pattern.ended = "cancelled", broken, pattern.submitted
        entries = [
            replace(pattern, index=i, id=pattern.id if i is None else f"{pattern.id}_{i}")
            for i in indices
        ]
        if pattern.ended is None:
            manager.submit(entries, self._queue.now())
        for entry in entries:
            manager.out.stored.pop(entry.id, None)
            if entry.ended is not None:
                entry.order = manager.order.key(ENDED)
                manager.out.shown[entry.id] = entry
        return entries

    async def _checked(self, caller: Caller, submit: Submit) -> tuple[Demand, list[int | None]]:
        job_rules.require_runnable(submit)
        indices: list[int | None] = [None]
        if submit.array:
            indices = list(job_rules.array_indices(submit.array))
        await self._watch.heard()
        return self._rules.demand(caller, submit), indices

    def _dependencies(self, ids: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
        """The jobs still to wait for, and why the new one can never start, if so."""
        after, broken = [], ""
        for id in dict.fromkeys(ids):
            entries = self._queue.find(id)
            if failed := next((e for e in entries if e.state in ("failed", "cancelled")), None):
                broken = broken_dependency(failed)
            elif any(entry.state != "done" for entry in entries):
                after.append(id)
        return tuple(after), broken
