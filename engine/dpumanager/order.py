"""The order of the waiting jobs, and their ageing.

A job's place is a key that never changes while it waits. The numbers are sorted along the keys, so
they are at most 101 runs, and a job that skips others changes the runs and none of those jobs.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from sortedcontainers import SortedKeyList

from engine.dpumanager.entry import Demand, Entry
from engine.model.jobs import Ageing

# The first byte of a key.
STARTED, RETURNED, QUEUED, HELD, ENDED = (bytes([zone]) for zone in range(5))
LAST = b"\xff"  # ends a queued job's key, leaving room in front for the 100 that may skip it

_key = attrgetter("order")


def _line() -> SortedKeyList[Entry, bytes]:
    return SortedKeyList(key=_key)


class Order:
    def __init__(self, ageing: Ageing, sequence: int) -> None:
        self.ageing = ageing
        self.sequence = sequence
        self.jobs = _line()

    def key(self, zone: bytes) -> bytes:
        """After every key so far in that zone."""
        self.sequence += 1
        return zone + self.sequence.to_bytes(6)

    def enter(self, entry: Entry) -> None:
        """In front of the first job with a larger number; all behind have theirs lowered by 1."""
        starts, numbers = self.ageing.starts, self.ageing.priorities
        ahead = bisect_right(numbers, entry.priority)
        behind = list(self._runs_from(ahead)) if ahead < len(numbers) else []
        if behind:
            first, number = behind[0]
            entry.order = first.order[:-1] + bytes([first.priority - number]) + LAST
        else:
            entry.order = self.key(QUEUED) + LAST
        if numbers[ahead - 1 :] != (entry.priority,):
            runs = dict(zip(numbers[:ahead], starts, strict=False))
            runs.setdefault(entry.priority, entry.order)
            for first, number in behind:
                runs.setdefault(number - 1, first.order)
            self.ageing = Ageing(tuple(runs.values()), tuple(runs))
        self.jobs.add(entry)

    def put_back(self, entry: Entry) -> None:
        """A job that was started but never began goes first, since none may pass it."""
        entry.order, entry.priority = RETURNED + entry.order[1:], 0
        runs = {0: RETURNED}
        for number, start in zip(self.ageing.priorities, self.ageing.starts, strict=True):
            runs.setdefault(number, start)
        self.ageing = Ageing(tuple(runs.values()), tuple(runs))
        self.jobs.add(entry)

    def _runs_from(self, run: int) -> Iterator[tuple[Entry, int]]:
        """The first job and the number of each run that still has a job."""
        starts = self.ageing.starts[run:]
        for start, end, number in zip(
            starts, (*starts[1:], HELD), self.ageing.priorities[run:], strict=True
        ):
            if first := next(self.jobs.irange_key(start, end, (True, False)), None):
                yield first, number


class Kinds:
    """The jobs that may be started, by demand. If the first of a kind cannot start, none can."""

    def __init__(self) -> None:
        self.lines: dict[Demand, SortedKeyList[Entry, bytes]] = {}
        self.firsts = _line()

    def add(self, entry: Entry) -> bool:
        """Whether it is the first of its kind."""
        line = self.lines.get(entry.demand)
        if line is None:
            line = self.lines[entry.demand] = _line()
        elif line[0].order < entry.order:
            line.add(entry)
            return False
        else:
            self.firsts.remove(line[0])
        line.add(entry)
        self.firsts.add(entry)
        return True

    def take(self, demand: Demand, most: int, before: bytes) -> list[Entry]:
        """Removes the first jobs of a kind, as far as they are ahead of a place."""
        line = self.lines.get(demand)
        if line is None or not (count := min(most, line.bisect_key_left(before))):
            return []
        taken = line[:count]
        del line[1:count]
        self.discard(taken[0])
        return taken

    def discard(self, entry: Entry) -> None:
        line = self.lines.get(entry.demand)
        if line is None:
            return
        if line[0] is not entry:
            line.discard(entry)
            return
        del line[0]
        self.firsts.remove(entry)
        if line:
            self.firsts.add(line[0])
        else:
            del self.lines[entry.demand]
