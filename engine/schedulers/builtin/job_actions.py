"""Cancel, hold and the other things that people do to jobs."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from engine.dpumanager import actions
from engine.dpumanager.entry import Demand, Entry
from engine.model.base import Caller, Refusal
from engine.model.job_requests import (
    Alter,
    Cancel,
    Hold,
    JobAction,
    Move,
    Outcome,
    Release,
    Requeue,
    Resume,
    Suspend,
)
from engine.model.jobs import ENDED
from engine.runtime.service import Part, handles
from engine.schedulers.builtin.job_queue import JobQueue
from engine.schedulers.builtin.job_rules import Rules, require_brief

RECALL_SECONDS = 5.0
JOBS_AT_ONCE = 2_000  # then the head sees to other things


class Actions(Part):
    def __init__(self, queue: JobQueue, rules: Rules) -> None:
        super().__init__()
        self._queue = queue
        self._manager = queue.manager
        self._rules = rules

    @handles(Cancel, Hold, Release, Suspend, Resume, Requeue, Move, Alter)
    async def act(self, caller: Caller, request: JobAction) -> list[Outcome]:
        self._manager.lanes_paused += 1
        try:
            await self._take_back_standby()
            outcomes = await self._apply(request.ids, self._action(caller, request))
        finally:
            self._manager.lanes_paused -= 1
        try:
            self._queue.hub.store.commit()
        except Refusal as refusal:
            # It stands even so: cancelling a job may be the only way to make room.
            text = f"is {request.past}, but a crash would undo that ({refusal.__cause__})"
            return [Outcome(o.id, o.error or f"job {o.id} {text}") for o in outcomes]
        return outcomes

    async def _take_back_standby(self) -> None:
        """So that each job is known to have begun or not to have."""
        lanes, in_touch = self._manager.lanes.by_host, self._queue.world.ledgers
        loop = asyncio.get_running_loop()
        deadline = loop.time() + RECALL_SECONDS
        if lanes:
            self._queue.step()
        while not in_touch.keys().isdisjoint(lanes) and loop.time() < deadline:
            await asyncio.sleep(0.002)

    async def _apply(self, ids: tuple[str, ...], action: Callable[[Entry], None]) -> list[Outcome]:
        """An array is acted on as far as its tasks allow, and refused only if none does."""
        outcomes, count = [], 0
        for id in dict.fromkeys(ids):
            done, error = False, ""
            try:
                entries = self._queue.unfinished(id) or self._queue.find(id)[:1]
            except Refusal as refusal:
                entries, error = [], str(refusal)
            for entry in entries:
                try:
                    action(entry)
                    done = True
                except Refusal as refusal:
                    error = error or str(refusal)
                count += 1
                if count % JOBS_AT_ONCE == 0:
                    await self._give_way()
            outcomes.append(Outcome(id, "" if done else error))
        self._queue.step()
        return outcomes

    async def _give_way(self) -> None:
        """Nothing starts meanwhile, or it might be a job that is about to be cancelled."""
        self._manager.starts_paused += 1
        try:
            self._queue.step()
            await asyncio.sleep(0)
        finally:
            self._manager.starts_paused -= 1

    def _action(self, caller: Caller, request: JobAction) -> Callable[[Entry], None]:
        manager, now = self._manager, self._queue.now()
        who = caller.actor
        if isinstance(request, Move | Alter):
            return self._changer(request)
        if isinstance(request, Cancel):
            return lambda entry: actions.cancel(manager, entry, who, now)
        if isinstance(request, Requeue):
            return lambda entry: actions.requeue(manager, entry, who)
        plain: dict[type[JobAction], Callable[..., None]] = {
            Hold: actions.hold,
            Release: actions.release,
            Suspend: actions.suspend,
            Resume: actions.resume,
        }
        return lambda entry: plain[type(request)](manager, entry)

    def _changer(self, request: Move | Alter) -> Callable[[Entry], None]:
        wanted: dict[str, object]
        if isinstance(request, Move):
            alter, wanted = Alter(()), {"partition": request.partition or None}
        else:
            alter, wanted = request, {"nodes": request.nodes, "limit": request.limit}
        fields = {k: v for k, v in wanted.items() if v is not None}

        @cache
        def checked(demand: Demand, priority: int | None, number: int) -> Demand:
            media = self._queue.store.submission(number).submit.pref_comm
            return self._rules.checked(replace(demand, **fields), priority, media)

        def change(entry: Entry) -> None:
            if entry.state in ENDED:
                raise Refusal(f"job {entry.id} has already ended ({entry.state})")
            attributes = self._attributes(entry, alter)
            require_brief(alter.name or "", attributes or {})
            if fields or alter.priority is not None or isinstance(request, Move):
                actions.require_waiting(entry)
                priority = entry.os_priority if alter.priority is None else alter.priority
                actions.reshape(self._manager, entry, checked(entry.demand, priority, entry.number))
                entry.os_priority = priority
            entry.name, entry.attributes = alter.name or entry.name, attributes
            self._manager.out.changed(entry)

        return change

    def _attributes(self, entry: Entry, alter: Alter) -> dict[str, str] | None:
        if not alter.attributes:
            return entry.attributes
        merged = self._queue.submission(entry).submit.attributes | alter.attributes
        return {name: value for name, value in merged.items() if value is not None}
