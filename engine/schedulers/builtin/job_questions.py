"""What people ask about jobs."""

from __future__ import annotations

import os
from collections import Counter

from engine.dpumanager.entry import Entry
from engine.dpumanager.reasons import why
from engine.model.base import Caller, Refusal
from engine.model.job_requests import (
    LOG_CHUNK_LIMIT,
    Describe,
    Explanation,
    JobDetail,
    JobHistory,
    LogChunk,
    ReadLog,
    Wait,
    Why,
)
from engine.model.jobs import ENDED, Job
from engine.model.keeping import ReadOutput
from engine.runtime.service import Part, handles
from engine.schedulers.builtin import job_detail
from engine.schedulers.builtin.job_launch import output_path
from engine.schedulers.builtin.job_queue import JobQueue
from engine.schedulers.builtin.job_tables import row
from engine.schedulers.builtin.job_world import WorldWatch


class Questions(Part):
    def __init__(self, queue: JobQueue, watch: WorldWatch) -> None:
        super().__init__()
        self._queue = queue
        self._watch = watch

    @handles(Wait)
    async def wait(self, caller: Caller, request: Wait) -> list[Job]:
        if request.ids:
            found = (entry for id in dict.fromkeys(request.ids) for entry in self._queue.find(id))
            jobs = await self._ended(list(found))
        else:
            jobs = await self._wait_for_all(caller.user, request.since)
        return list({job.id: job for job in jobs}.values())

    async def _ended(self, entries: list[Entry]) -> list[Job]:
        await self._queue.until_ended(reversed(entries))
        return list(map(row, entries))

    async def _wait_for_all(self, user: str, since: float | None) -> list[Job]:
        """Also for those that are submitted meanwhile."""
        queue = self._queue

        async def ended_since() -> list[Job]:
            ended = [] if since is None else await queue.history(None, since)
            return [job for job in ended if job.user == user]

        # Taken before the history is read, since a job may end while that goes on.
        next_number, own = queue.store.next_number, self._unfinished(user)
        jobs = await ended_since() + await self._ended(own)
        while own := self._unfinished(user):
            jobs += await self._ended(own)
        return jobs if queue.store.next_number == next_number else jobs + await ended_since()

    def _unfinished(self, user: str) -> list[Entry]:
        return [e for e in self._queue.manager.entries.values() if e.demand.user == user]

    @handles(JobHistory)
    async def history(self, caller: Caller, request: JobHistory) -> list[Job]:
        return await self._queue.history(request.limit)

    @handles(Why)
    async def why(self, caller: Caller, request: Why) -> Explanation:
        await self._watch.heard()
        entries = self._queue.find(request.id)
        found = why(self._queue.manager, _representative(entries), self._queue.now())
        if entries[0].id == request.id:
            return found
        counts = Counter(entry.state for entry in entries)
        tasks = ", ".join(f"{count} {state}" for state, count in counts.items())
        return Explanation(f"array {request.id} has {tasks}\n{found.text}", found.blockers)

    @handles(Describe)
    def describe(self, caller: Caller, request: Describe) -> JobDetail:
        entry = _representative(self._queue.find(request.id))
        self._queue.summarise()
        private = caller.manager or caller.user == entry.demand.user
        submit = self._queue.submission(entry).submit
        return job_detail.detail(self._queue.world, entry, submit, private)

    @handles(ReadLog)
    async def read_log(self, caller: Caller, request: ReadLog) -> LogChunk:
        entry, *others = self._queue.find(request.id)
        if others:
            raise Refusal(f"{request.id} is an array; name one of its tasks, as {entry.id}")
        if entry.grant:
            await self._watch.heard(entry.host)
        ended = entry.state in ENDED
        # Until it has begun, a file of that name is not its output.
        if not entry.grant or not (entry.started or ended):
            return LogChunk(b"", 0, 0, ended)
        submission = self._queue.submission(entry)
        path = output_path(entry, submission.submit.output)
        path = path and os.path.join(submission.submit.folder, path)
        size = min(max(0, request.size), LOG_CHUNK_LIMIT)
        question = ReadOutput(entry.host, entry.id, submission.account, path, request.offset, size)
        output = await self._queue.hub.agents.ask(question)
        return LogChunk(output.data, output.offset, output.total, ended)


def _representative(entries: list[Entry]) -> Entry:
    """Of an array, the task that says most about it."""
    ranks = {"queued": 0, "held": 1, "failed": 3, "cancelled": 4, "done": 5}
    return min(entries, key=lambda entry: (ranks.get(entry.state, 2), entry.order))
