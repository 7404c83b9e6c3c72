"""A table's rows, filtered, sorted and folded. It catches up in slices, so that keys never wait."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from math import inf
from time import perf_counter
from typing import Any, Generic, TypeVar

from sortedcontainers import SortedList

from console.cluster import Table
from engine.model.base import Row

R = TypeVar("R", bound=Row)

# The rank by the chosen column, the table's own rank, the key, and the group.
Entry = tuple[Any, Any, str, str]

BETWEEN_CLOCK_READS = 200


class Rows(Generic[R]):
    """A sequence of keys. Of a folded group, only its first row is in it."""

    def __init__(
        self,
        table: Table[R],
        rank: Callable[[R], Any],
        keep: Callable[[R], bool],
        group: Callable[[R], str],
    ) -> None:
        self.keep = keep
        self.by: Callable[[R], Any] | None = None
        self.reverse = False
        self.version = 0
        self._source = table.rows
        self._rank = rank
        self._group = group
        self._unfolded: set[str] = set()
        self.restart()
        table.views.add(self)

    def restart(self) -> None:
        """Call it after changing `keep` or `by`."""
        self._shown: SortedList[Entry] = SortedList()
        self._entries: dict[str, Entry] = {}
        self._groups: dict[str, SortedList[Entry]] = {}
        self._pending = deque(self._source)
        self.version += 1

    def touch(self, keys: Iterable[str]) -> None:
        self._pending.extend(keys)
        # A pane that is out of sight does no work, and must not collect every change.
        if len(self._pending) > 3 * len(self._source) + 10_000:
            self.restart()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def work(self, deadline: float = inf) -> bool:
        pending = self._pending
        while pending:
            self.version += 1
            for _ in range(min(len(pending), BETWEEN_CLOCK_READS)):
                self._place(pending.popleft())
            if perf_counter() > deadline:
                break
        return bool(pending)

    def _place(self, key: str) -> None:
        row, old, new = self._source.get(key), self._entries.get(key), None
        if row is not None and self.keep(row):
            new = (self.by(row) if self.by else 0, self._rank(row), key, self._group(row))
        if new == old:
            return
        if old:
            del self._entries[key]
            self._remove(old)
        if new:
            self._entries[key] = new
            self._add(new)

    def _add(self, entry: Entry) -> None:
        if group := entry[3]:
            if group not in self._groups:
                self._groups[group] = SortedList()
            members = self._groups[group]
            members.add(entry)
            if len(members) > 1 and group not in self._unfolded:
                if members[0] is not entry:
                    return
                self._shown.remove(members[1])
        self._shown.add(entry)

    def _remove(self, entry: Entry) -> None:
        if group := entry[3]:
            members = self._groups[group]
            first = members[0] is entry
            members.remove(entry)
            if not members:
                del self._groups[group]
            elif group not in self._unfolded:
                if not first:
                    return
                self._shown.add(members[0])
        self._shown.remove(entry)

    def toggle_fold(self, group: str) -> None:
        self._unfolded ^= {group}
        self.restart()

    def _fold_of(self, key: str) -> SortedList[Entry] | None:
        entry = self._entries.get(key)
        return self._groups.get(entry[3]) if entry and entry[3] not in self._unfolded else None

    def folded(self, key: str) -> int:
        """How many rows the one with this key stands for."""
        return len(self._fold_of(key) or [key])

    def behind(self, key: str) -> list[str]:
        fold = self._fold_of(key)
        return [entry[2] for entry in fold] if fold else [key]

    def index(self, key: str | None) -> int | None:
        if key is None or key not in self._entries:
            return None
        fold = self._fold_of(key)
        index = self._shown.bisect_left(fold[0] if fold else self._entries[key])
        return len(self) - 1 - index if self.reverse else index

    def __len__(self) -> int:
        return len(self._shown)

    def __getitem__(self, index: int) -> str:
        return self._shown[-1 - index if self.reverse else index][2]

    def between(self, start: int, end: int) -> list[str]:
        if self.reverse:
            start, end = max(0, len(self) - end), len(self) - start
        return [entry[2] for entry in self._shown.islice(start, end, self.reverse)]

    @property
    def matched(self) -> int:
        return len(self._entries)

    def matching(self) -> Iterable[str]:
        return self._entries.keys()

    def in_order(self) -> list[R]:
        """Every row that matches, folded or not."""
        shown = self.between(0, len(self))
        keys = [key for first in shown for key in self.behind(first)] if self._groups else shown
        return list(filter(None, map(self._source.get, keys)))
