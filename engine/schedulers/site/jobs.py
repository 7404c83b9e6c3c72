"""What a scheduler must say about its jobs, and the jobs table that is filled from that."""

from __future__ import annotations

import asyncio
import struct
import time
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from contextlib import aclosing
from typing import Protocol

from engine.model.base import Caller, Link, Record
from engine.model.job_requests import Explanation, JobAction
from engine.model.jobs import ENDED, RUNNING, Job, JobState
from engine.schedulers.site.commands import Commands
from engine.schedulers.site.polling import COST_PAUSE, Poller

BUSY_PAUSE, QUIET_PAUSE = 6.5, 8.0
JOBS_A_SECOND = 4_000  # a longer queue is listed less often, so that it costs no more than this
FIRST_ROWS = 200
PAINT_STEP, PAINT_STEPS = 0.025, 40  # at most so many pauses for the screen to draw those
ENDED_KEPT = 2_000  # after the scheduler has stopped listing them
RANKS = {**dict.fromkeys(RUNNING, 0), "queued": 1, "held": 2, **dict.fromkeys(ENDED, 3)}
_ORDER = struct.Struct(">BqII").pack


def order(state: JobState, priority: int, when: float | None, number: int, task: int) -> bytes:
    """Waiting jobs go by priority, highest first; the others by `when` they started or ended."""
    rank = RANKS[state]
    place = (1 << 62) - priority if rank == 1 else int(when or 0)
    return _ORDER(rank, place, number & 0xFFFFFFFF, task)


def without_parents(jobs: Collection[Job]) -> list[Job]:
    """PBS lists an array itself beside its tasks."""
    arrays = {job.array for job in jobs if job.array != job.id}
    return [job for job in jobs if job.id not in arrays]


class Found(Record, frozen=True):
    """A job, with what its row has no room for."""

    job: Job
    output: bytes = b""  # the path of its log
    values: dict[str, str] = {}  # noqa: RUF012 (by the scheduler's names)


class Source(Protocol):
    """One scheduler's jobs. An id may stand for several rows, as an array's does."""

    # Where the scheduler takes an action in more states than `actions.NEEDS` has, or says why not.
    needs: Mapping[type[JobAction], Collection[str]]

    def records(self) -> AsyncGenerator[list[bytes], None]:
        """Every listed job. One that has not changed has the same record as last time."""

    def parse(self, record: bytes) -> Job: ...

    def output(self, id: str) -> bytes:
        """The path of a listed job's log, if the listing told."""

    async def farewell(self, jobs: list[Job]) -> list[Found]:
        """These are no longer listed. Returns those that are known to have ended."""

    async def find(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        """What the scheduler tells this caller now. Unknown ids are left out."""

    async def recall(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        """The same from its accounts, for jobs that `find` has lost."""

    async def history(self, caller: Caller) -> list[Job]:
        """Ended jobs, if it keeps accounts."""

    async def tasks(self, caller: Caller, id: str) -> list[Job]: ...

    def facts(self, found: Found) -> tuple[tuple[str, str], ...]: ...

    def links(self, found: Found) -> tuple[Link, ...]: ...

    async def why(self, caller: Caller, found: Found) -> Explanation:
        """For a job that is waiting."""

    def may_stay_held(self, found: Found) -> bool:
        """Whether a release that reports no error may leave it held."""

    async def act(self, caller: Caller, action: JobAction) -> dict[str, str]:
        """The errors, by id. One that names no job is under ''."""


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
                    await self._yield(time.thread_time() - began)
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

    async def _yield(self, worked: float) -> None:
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
