"""Fills the jobs table from a scheduler's listings."""

from __future__ import annotations

import asyncio
import time
from contextlib import aclosing

from engine.schedulers.site.commands import Commands
from engine.schedulers.site.polling import COST_PAUSE, Poller
from engine.schedulers.site.source import Found, Source

BUSY_PAUSE, QUIET_PAUSE = 6.5, 8.0
JOBS_A_SECOND = 4_000  # a longer queue is listed less often, so that it costs no more than this
FIRST_ROWS = 200
PAINT_STEP, PAINT_STEPS = 0.025, 40  # at most so many pauses for the screen to draw those
ENDED_KEPT = 2_000  # after the scheduler has stopped listing them


class Queue(Poller):
    """Only a record that differs from the last listing's is parsed, and only hashes are kept."""

    def __init__(self, commands: Commands, source: Source, after: Poller | None) -> None:
        super().__init__(commands, [commands.hub.tables.jobs], after)
        self.source = source
        self.ended: dict[str, Found] = {}  # still in the table, oldest first
        self._ids: dict[int, str] = {}  # by the hash of the record
        self._shown = False
        self._pace()

    async def poll(self) -> bool:
        table, parse = self.hub.tables.jobs, self.source.parse
        old, new = self._ids, dict[int, str]()
        changed: set[str] = set()
        try:
            async with aclosing(self.source.records()) as pieces:
                async for records in pieces:
                    began = time.thread_time()
                    for record in records:
                        if (id := old.pop(digest := hash(record), None)) is None:
                            table.put(job := parse(record))
                            id = job.id
                            if self.loaded:
                                changed.add(id)
                        new[digest] = id
                    await self._give_way(time.thread_time() - began)
            self._ids = new
        except BaseException:
            # A listing that broke off says nothing of the rest, whose rows stay until the next.
            self._ids = dict(enumerate({*old.values(), *new.values()}))
            raise
        for id in changed.intersection(self.ended):
            del self.ended[id]
        gone = set(old.values()) - (changed if self.loaded else set(new.values()))
        self.commands.listed = self.hub.clock.time()
        await self._retire(gone)
        self._pace()
        return bool(changed or gone)

    def _pace(self) -> None:
        least = min(len(self._ids) / JOBS_A_SECOND, COST_PAUSE)
        self.busy_pause, self.quiet_pause = max(BUSY_PAUSE, least), max(QUIET_PAUSE, least)

    async def _give_way(self, worked: float) -> None:
        """A screen in this process gets the interpreter for as long as we had it.

        Once it has its first rows, it also gets the time to draw them.
        """
        if not self.watched or self.hub.has_folder:
            worked = 0
        elif not self._shown and len(self.hub.tables.jobs.rows) >= FIRST_ROWS:
            self._shown = True
            await _until_the_process_rests()
        await asyncio.sleep(worked)

    async def _retire(self, gone: set[str]) -> None:
        table = self.hub.tables.jobs
        jobs = [table.rows[id] for id in gone if id in table.rows]
        for id in gone:  # should `farewell` fail, the next poll finds them gone again
            self._ids[hash(id)] = id
        ended = await self.source.farewell(jobs) if jobs else []
        for found in sorted(ended, key=lambda found: found.job.order):
            self.ended[found.job.id] = found
            table.put(found.job)
        for id in list(self.ended)[:-ENDED_KEPT]:
            del self.ended[id]
            table.remove(id)
        for id in gone:
            del self._ids[hash(id)]
            if id not in self.ended:
                table.remove(id)


async def _until_the_process_rests() -> None:
    for _ in range(PAINT_STEPS):
        used = time.process_time()
        await asyncio.sleep(PAINT_STEP)
        if time.process_time() - used < PAINT_STEP / 20:
            return
