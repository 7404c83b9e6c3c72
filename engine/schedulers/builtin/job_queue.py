"""Runs the state machine: stores and shows what each event changes, and passes its effects on."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from engine.dpumanager.effects import Effect
from engine.dpumanager.entry import Entry
from engine.dpumanager.manager import Manager
from engine.dpumanager.reasons import write_reasons
from engine.dpumanager.state import Now
from engine.dpumanager.world import World
from engine.model.base import Refusal
from engine.model.jobs import ENDED, Job
from engine.runtime.clock import Timer
from engine.runtime.hub import Hub
from engine.runtime.job_hooks import AFTER_END, BEFORE_START
from engine.schedulers.builtin.job_store import JobStore, Submission
from engine.schedulers.builtin.job_tables import ENDED_SHOWN, JobTables, row

HISTORY_PAGE = 2_000
SUMMARY_SECONDS = 0.05  # between updates of reasons and holdings, at the least
SUMMARY_SHARE = 0.05  # of the head's time, at the most


class JobQueue:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.world = World(hub.tables.hosts.rows, hub.tables.partitions.rows)
        self.store = JobStore(hub.store)
        self._memory = self.store.memory()
        self.manager = Manager(self.world, self._memory, self.store.unfinished(), self.now())
        self.tables = JobTables(hub.tables, self.manager)
        self.perform: Callable[[list[Effect]], None] = lambda effects: None
        self.running = False
        self._alarm: tuple[float, Timer] | None = None
        self._soon: asyncio.Handle | None = None
        self._summary: asyncio.TimerHandle | None = None
        self._summary_pause = SUMMARY_SECONDS
        self._explained: set[Entry] = set()
        self._unstored_ends: dict[str, Entry] = {}
        self._awaited: dict[Entry, asyncio.Event] = {}

    def now(self) -> Now:
        return Now(self.hub.clock.time(), self.hub.clock.monotonic())

    def start(self) -> None:
        self.running = True
        ended = next(self.store.history(ENDED_SHOWN), [])
        self.tables.show([*reversed(ended), *self.manager.entries.values()])
        self.step()

    def stop(self) -> None:
        self.running = False
        for timer in (self._alarm and self._alarm[1], self._soon, self._summary):
            if timer:
                timer.cancel()

    def reconsider(self) -> None:
        """The world has changed."""
        self.manager.unsettled = True
        if self.running and not self._soon:
            self._soon = asyncio.get_running_loop().call_soon(self.step)

    def step(self) -> None:
        """Follows every event or batch of events."""
        if not self.running:
            return
        self._soon = None
        manager, now = self.manager, self.now()
        manager.hooked = self.hub.job_hooks.wants(BEFORE_START)
        manager.watched = self.hub.job_hooks.wants(AFTER_END)
        due = manager.advance(now)
        effects, shown, stored = manager.out.take()
        self._store(stored)
        self.perform(effects)
        self.show(shown)
        if due is not None and (self._alarm is None or due < self._alarm[0]):
            if self._alarm:
                self._alarm[1].cancel()
            self._alarm = due, self.hub.clock.call_later(due - now.monotonic, self._ring)
        if not self._summary:
            loop = asyncio.get_running_loop()
            self._summary = loop.call_later(self._summary_pause, self.summarise)

    def _ring(self) -> None:
        self._alarm = None
        self.step()

    def _store(self, entries: list[Entry]) -> None:
        memory = self.manager.memory
        if not entries and memory.unclean == self._memory.unclean:
            return
        self._memory = memory
        self._unstored_ends.update((e.id, e) for e in entries if e.state in ENDED)
        ends = [entry.id for entry in entries if entry.state in ENDED]

        def stored() -> None:
            for id in ends:
                self._unstored_ends.pop(id, None)

        self.hub.store.later(*self.store.writes(entries, memory), then=stored if ends else None)

    def show(self, entries: list[Entry]) -> None:
        self.tables.show(entries)
        for entry in entries if self._awaited else ():
            if entry.state in ENDED and (event := self._awaited.pop(entry, None)):
                event.set()

    def summarise(self) -> None:
        """Brings up to date what is too costly to write for each job."""
        if not self._summary:
            return
        self._summary.cancel()
        self._summary = None
        began, now = time.thread_time(), self.now()
        self._explained = write_reasons(self.manager, self._explained, now)
        shown, self.manager.out.shown = self.manager.out.shown, {}
        self.show(list(shown.values()))
        self.tables.show_holdings(now)
        self._summary_pause = max(SUMMARY_SECONDS, (time.thread_time() - began) / SUMMARY_SHARE)

    async def until_ended(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.state not in ENDED:
                await self._awaited.setdefault(entry, asyncio.Event()).wait()

    def submission(self, entry: Entry) -> Submission:
        """With what has been moved and altered since."""
        stored, demand = self.store.submission(entry.number), entry.demand
        submit = replace(
            stored.submit,
            name=entry.name,
            partition=demand.partition,
            nodes=demand.nodes,
            limit=demand.limit,
            priority=entry.os_priority,
            hold=entry.held,
            attributes=stored.submit.attributes if entry.attributes is None else entry.attributes,
        )
        return Submission(stored.account, submit)

    def unfinished(self, id: str) -> list[Entry]:
        """The job with this id, or the array's tasks, as far as they have not ended."""
        entry = self.manager.entries.get(id)
        return [entry] if entry else list(self.manager.arrays.get(id, {}).values())

    def find(self, id: str) -> list[Entry]:
        """The job with this id, or all the array's tasks."""
        if entry := self.manager.entries.get(id):
            return [entry]
        ended = {entry.id: entry for entry in self.store.ended(id)}
        ended |= {e.id: e for e in self._unstored_ends.values() if id in (e.id, e.array)}
        if found := [*ended.values(), *self.unfinished(id)]:
            return sorted(found, key=lambda entry: entry.index or 0)
        raise Refusal(f"there is no job {id[:80]}")

    async def history(self, limit: int | None, since: float = 0.0) -> list[Job]:
        """Oldest first. Between pages, others have a turn."""
        unstored = reversed(self._unstored_ends.values())
        found = {e.id: row(e) for e in unstored if (e.ended or 0) >= since}
        for page in self.store.history(HISTORY_PAGE, since):
            found.update((entry.id, row(entry)) for entry in page)
            if limit is not None and len(found) >= limit:
                break
            await asyncio.sleep(0)
        return list(found.values())[: None if limit is None else max(0, limit)][::-1]

    def owner(self, id: str) -> str | None:
        entry = self.manager.entries.get(id) or self._unstored_ends.get(id)
        tasks = self.manager.arrays.get(id, {}).values()
        entry = entry or next(iter(tasks or self.store.ended(id, 1)), None)
        return entry.demand.user if entry else None
