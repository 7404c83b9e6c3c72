"""What the running jobs use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from engine.keeper.loop import Loop
from engine.keeper.messages import Sample
from engine.keeper.processes import Census
from engine.keeper.run import Run
from engine.keeper.runs import Runs
from engine.model.keeping import JobUsage


class Sampler:
    def __init__(self, loop: Loop, runs: Runs) -> None:
        self._loop = loop
        self._runs = runs
        self._busy: set[str] = set()

    def samples(self) -> Iterator[Sample]:
        """One for each host that has, or lately had, a job."""
        spent = self._runs.cpu_seconds
        jobs: dict[str, dict[str, JobUsage]] = defaultdict(dict)
        runnable: dict[str, int] = defaultdict(int)
        for (host, id, _), run in self._runs.by_key.items():
            before = run.cpu_seconds
            memory, running = _measure(run, self._loop.census())
            spent[host] += run.cpu_seconds - before
            runnable[host] += running
            others = jobs[host].get(id) or JobUsage(id, 0.0, 0)
            seconds = others.cpu_seconds + run.cpu_seconds + run.tending.charged_seconds
            jobs[host][id] = JobUsage(id, seconds, others.memory + memory)
        hosts, self._busy = self._busy | spent.keys(), set(jobs)
        for host in hosts:
            yield Sample(host, tuple(jobs[host].values()), spent.pop(host, 0.0), runnable[host])


def _measure(run: Run, census: Census) -> tuple[int, int]:
    """Its memory and its runnable processes."""
    tending = run.tending
    if not run.status.pid or (tending.active_since is None and not tending.active_seconds):
        return 0, 0  # a job that has had no slice yet is still a copy of its shepherd
    members = run.tree.members()
    seconds = sum(process.cpu_seconds for process in members)
    if run.tree.find_shepherd() and (shepherd := census.by_pid.get(tending.shepherd)):
        seconds += max(0, shepherd.reaped_seconds - run.status.earlier_seconds)
    memory = sum(process.memory for process in members)
    run.cpu_seconds = max(run.cpu_seconds, seconds)
    run.peak_memory = max(run.peak_memory, memory)
    return memory, sum(process.state == b"R" for process in members)
