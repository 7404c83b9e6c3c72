"""Counts jobs as they change, so that no question about a queue walks the waiting ones."""

from __future__ import annotations

from collections import Counter, defaultdict

from engine.model.jobs import ENDED, RUNNING, Job
from engine.runtime.tables import Table


class Census:
    def __init__(self, jobs: Table[Job]) -> None:
        self.running: dict[str, Job] = {}
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        jobs.listeners.append(self._changed)

    def _changed(self, old: Job | None, new: Job | None) -> None:
        if old and old.state not in ENDED:
            self._counts[old.partition][old.state] -= old.tasks
            self.running.pop(old.id, None)
        if new and new.state not in ENDED:
            self._counts[new.partition][new.state] += new.tasks
            if new.state in RUNNING:
                self.running[new.id] = new

    def states(self, partition: str | None = None) -> Counter[str]:
        """Waiting and running jobs by state: of one partition, or of all."""
        return (
            sum(self._counts.values(), Counter()) if partition is None else self._counts[partition]
        )
