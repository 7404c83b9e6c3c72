"""What the keepers tell the head."""

from __future__ import annotations

from functools import partial

from engine.dpumanager.entry import Entry
from engine.dpumanager.manager import outcome
from engine.model.jobs import ENDED
from engine.model.keeping import Ended, Forget, Holdings, JobUsage, Progress, Steer, Usage
from engine.runtime import server_log
from engine.runtime.job_hooks import AFTER_END
from engine.runtime.service import Part, handles
from engine.schedulers.builtin.job_dispatch import Dispatch
from engine.schedulers.builtin.job_queue import JobQueue


class Reports(Part):
    def __init__(self, queue: JobQueue, dispatch: Dispatch) -> None:
        super().__init__()
        self._queue = queue
        self._hub = queue.hub
        self._manager = queue.manager
        self._dispatch = dispatch
        self._usage: dict[str, dict[str, JobUsage]] = {}  # by host, then by job
        self._with_hooks: set[Entry] = set()  # they have ended, and keep their slots meanwhile

    def left(self, host: str) -> None:
        self._dispatch.sessions.pop(host, None)
        self._manager.host_left(host)
        self._queue.step()

    @handles(Holdings)
    def holdings(self, message: Holdings) -> None:
        host, manager = message.host, self._manager
        self._dispatch.sessions[host] = message.session
        manager.host_joined(message, self._queue.now())
        if strangers := tuple(job.id for job in message.running if not manager.run_of(host, job)):
            self._hub.agents.send(Steer(host, "cancel", strangers))
        self.progress(Progress(host, list(message.ended)))

    @handles(Progress)
    def progress(self, message: Progress) -> None:
        if not self._queue.running:
            return  # the keeper will say it again
        host, manager, now = message.host, self._manager, self._queue.now()
        hooked = self._hub.job_hooks.wants(AFTER_END)
        settled: list[tuple[str, int]] = []
        for report in message.reports:
            entry = manager.run_of(host, report)
            if not isinstance(report, Ended):
                if entry:
                    manager.reported(entry, report, now)
                continue
            if entry and entry.grant and (hooked or entry in self._with_hooks):
                self._end_after_hooks(entry, report)
            else:
                settled.append((report.id, report.attempt))
                if entry:
                    self._end(entry, report)
            manager.succeeded(host, report.successor)
        self._queue.step()
        self._forget(host, settled)

    def _end(self, entry: Entry, report: Ended) -> None:
        # While lanes run, a line for each job would cost more than the job.
        if not self._manager.lanes.by_host:
            text = f"Exit_status={report.exit_code} resources_used.cput={report.cpu_seconds:.2f}"
            self._hub.log.write(server_log.JOB, "Job", entry.id, f"{text} {report.text}".strip())
        self._manager.ended(entry, report, self._queue.now())

    def _forget(self, host: str, runs: list[tuple[str, int]]) -> None:
        if runs:
            self._hub.store.later(then=partial(self._hub.agents.send, Forget(host, tuple(runs))))

    def _end_after_hooks(self, entry: Entry, report: Ended) -> None:
        if entry not in self._with_hooks:
            self._with_hooks.add(entry)
            self._manager.gone(entry)
            self.spawn(self._run_hooks(entry, report))

    async def _run_hooks(self, entry: Entry, report: Ended) -> None:
        host = entry.host
        verdict = await self._dispatch.fire(
            AFTER_END,
            entry,
            state=outcome(entry, report)[0],
            exit_code=report.exit_code,
            ended=report.time,
            cpu_seconds=report.cpu_seconds,
            memory=report.memory or entry.memory,
        )
        self._with_hooks.remove(entry)
        if entry.state not in ENDED and entry.attempt == report.attempt:
            if verdict.action == "requeue":
                entry.fate = entry.fate or "requeue"
            self._end(entry, report)
            self._queue.step()
        self._forget(host, [(report.id, report.attempt)])

    @handles(Usage)
    def usage(self, message: Usage) -> None:
        self._usage[message.host] = {job.id: job for job in message.jobs}
        measured = []
        for job in message.jobs:
            if (entry := self._manager.entries.get(job.id)) and entry.grant:
                shares = (self._usage.get(host, {}).get(job.id) for host, _ in entry.grant.slots)
                if parts := list(filter(None, shares)):
                    entry.cpu_seconds = sum(part.cpu_seconds for part in parts)
                    entry.memory = sum(part.memory for part in parts)
                    measured.append(entry)
        self._queue.show(measured)
