"""Linux has no 5, 30 or 60 second load average, so these are made from samples."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

SAMPLE_SECONDS = 1
LONGEST_WINDOW = 60


class Totals(NamedTuple):
    time: float
    cpu_seconds: float
    runnable_seconds: float


class Averages:
    def __init__(self, now: float, cpu_seconds: float, load: float) -> None:
        """`load` stands in until there is a second sample."""
        self._first_load = load
        self._totals = deque([Totals(now, cpu_seconds, 0.0)], LONGEST_WINDOW // SAMPLE_SECONDS + 1)

    def add(self, now: float, cpu_seconds: float, runnable: int) -> None:
        last = self._totals[-1]
        # A first interval much shorter than the kernel's tick would give a wild figure.
        if now - last.time >= SAMPLE_SECONDS / 2:
            waited = last.runnable_seconds + runnable * (now - last.time)
            self._totals.append(Totals(now, cpu_seconds, waited))

    def busy(self, window: int) -> float | None:
        """How many CPUs were in use."""
        first, last = self._span(window)
        if first is last:
            return None
        return max(0.0, last.cpu_seconds - first.cpu_seconds) / (last.time - first.time)

    def load(self, window: int) -> float:
        """Samples miss short bursts of work, and CPU time misses those who wait: take the more."""
        busy = self.busy(window)
        if busy is None:
            return self._first_load
        first, last = self._span(window)
        return max(
            busy, (last.runnable_seconds - first.runnable_seconds) / (last.time - first.time)
        )

    def _span(self, window: int) -> tuple[Totals, Totals]:
        first = max(0, len(self._totals) - 1 - window // SAMPLE_SECONDS)
        return self._totals[first], self._totals[-1]
