"""Answers questions about jobs. The scheduler is asked as the caller, so its own rules decide."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from engine.model.base import Caller, Link, Record, Refusal
from engine.model.hosts import Host
from engine.model.job_requests import (
    ArrayTasks,
    Describe,
    Explanation,
    JobDetail,
    JobHistory,
    LogChunk,
    ReadLog,
    Wait,
    Why,
)
from engine.model.jobs import ENDED, RUNNING, WAITING, Job
from engine.runtime.hub import Service
from engine.runtime.service import handles
from engine.schedulers.site.commands import Outage
from engine.schedulers.site.jobs import Queue
from engine.schedulers.site.logs import read_log
from engine.schedulers.site.privacy import seen
from engine.schedulers.site.source import Found, without_parents

# Seconds for which an answer is used again: while the table shows no change, and for a log.
WATCHED_AGE, LOG_AGE = 60.0, 4.0
ANSWERS_KEPT = 256
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
HOSTS_LINKED = 20


def unknown(id: str, scheduler: str) -> str:
    return f"there is no job {id}: the id is unknown to {scheduler}"


class _Answer(Record, frozen=True):
    rows: list[Found]
    time: float
    listed: Job | None  # the table's row then


class JobDesk(Service):
    decides_rights = True

    def __init__(self, queue: Queue) -> None:
        super().__init__(queue.hub)
        self._queue = queue
        self._source = queue.source
        self._answers: dict[tuple[int, str], _Answer] = {}

    @handles(Describe)
    async def describe(self, caller: Caller, request: Describe) -> JobDetail:
        found = _foremost(await self._rows(caller, request.id))
        hosts = (Link(Host.table, host) for host in found.job.hosts[:HOSTS_LINKED])
        return JobDetail(found.job, self._source.facts(found), (*self._source.links(found), *hosts))

    @handles(Why)
    async def why(self, caller: Caller, request: Why) -> Explanation:
        found = _foremost(await self._rows(caller, request.id))
        job = found.job
        if job.state in WAITING:
            return await self._source.why(caller, found)
        where = f" on {', '.join(job.hosts[:HOSTS_LINKED])}" if job.hosts else ""
        cause = f" ({job.reason})" if job.reason else ""
        return Explanation(f"job {job.id} is not waiting: it is {job.state}{where}{cause}")

    @handles(ReadLog)
    async def log(self, caller: Caller, request: ReadLog) -> LogChunk:
        listed = seen(self.hub.tables.jobs, caller, request.id) if self._queue.live else None
        if listed and (path := self._source.output(listed.id)):
            rows = [Found(listed, path)]
        else:
            rows = await self._rows(caller, request.id, LOG_AGE)
        found = next((row for row in rows if row.job.id == request.id), rows[0])
        if found.job.tasks > 1 or (found.job.array and len(rows) > 1):
            example = next((row.job.id for row in rows if row.job.tasks == 1), "")
            raise Refusal(f"{request.id} is an array; name one task{example and ', as '}{example}")
        return await read_log(self._queue.commands, caller, found, request)

    @handles(ArrayTasks)
    async def tasks(self, caller: Caller, request: ArrayTasks) -> list[Job]:
        return await self._source.tasks(caller, request.id)

    @handles(JobHistory)
    async def history(self, caller: Caller, request: JobHistory) -> list[Job]:
        await self._queue.ready()
        known = (*await self._source.history(caller), *self.hub.tables.jobs.read(caller))
        ended = {job.id: job for job in known if job.state in ENDED}
        jobs = sorted(ended.values(), key=lambda job: job.order)
        return jobs if request.limit is None else jobs[max(0, len(jobs) - request.limit) :]

    @handles(Wait)
    async def wait(self, caller: Caller, request: Wait) -> list[Job]:
        ids = request.ids or await self._own_jobs(caller, request.since)
        found = await self._look_up(caller, ids)
        if missing := next((id for id in request.ids if id not in found), None):
            raise Refusal(unknown(missing, self._queue.commands.scheduler))
        pause = FIRST_PAUSE
        ended = _ended(found)  # an array's first tasks may be forgotten before its last have run
        while left := [id for id in found if any(r.job.state not in ENDED for r in found[id])]:
            await self.hub.clock.sleep(pause)
            pause = min(1.5 * pause, LONGEST_PAUSE)
            with suppress(Outage):  # the jobs go on meanwhile
                news = await self._look_up(caller, left)
                if lost := next((id for id in left if id not in news), None):
                    scheduler = self._queue.commands.scheduler
                    raise Refusal(f"job {lost} has ended, but {scheduler} keeps no record of how")
                found |= news
                ended |= _ended(news)
        return without_parents(ended.values())

    async def _own_jobs(self, caller: Caller, since: float | None) -> list[str]:
        await self._queue.refresh()
        return [
            job.id
            for job in self.hub.tables.jobs.rows.values()
            if job.user == caller.user
            and (job.state not in ENDED or (since and job.ended and job.ended >= int(since)))
        ]

    async def _look_up(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        found = await self._source.find(caller, ids) if ids else {}
        for id in ids:
            kept = self._queue.ended.get(id)
            if id not in found and kept and seen(self.hub.tables.jobs, caller, id):
                found[id] = [kept]
        if missing := [id for id in ids if id not in found]:
            found |= await self._source.recall(caller, missing)
        return found

    async def _rows(self, caller: Caller, id: str, age: float = 0) -> list[Found]:
        now, listed = self.hub.clock.monotonic(), self.hub.tables.jobs.rows.get(id)
        if listed and self._queue.live:
            age = WATCHED_AGE
        answer = self._answers.get((caller.uid, id))
        if answer and answer.listed is listed and now - answer.time < age:
            return answer.rows
        rows = (await self._look_up(caller, [id])).get(id)
        if not rows:
            raise Refusal(unknown(id, self._queue.commands.scheduler))
        if len(self._answers) >= ANSWERS_KEPT:
            self._answers.clear()
        self._answers[caller.uid, id] = _Answer(rows, now, listed)
        return rows


def _ended(found: dict[str, list[Found]]) -> dict[str, Job]:
    jobs = (row.job for rows in found.values() for row in rows)
    return {job.id: job for job in jobs if job.state in ENDED}


def _foremost(rows: list[Found]) -> Found:
    """An array is spoken for by its waiting tasks, else by its running ones."""
    return min(rows, key=lambda row: (row.job.state not in WAITING, row.job.state not in RUNNING))
