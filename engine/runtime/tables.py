"""Keyed tables: services write them, and follow each other's; clients watch them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from itertools import islice
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from engine.model.base import Caller, Refusal, Row
from engine.model.hooks import Hook, HookRun
from engine.model.hosts import Host
from engine.model.jobs import Ageing, Dpu, Job, Reservation
from engine.model.partitions import Partition
from engine.model.resources import Resource, Sensor
from engine.model.session import Changes, Daemon, Event, Finding, Status

R = TypeVar("R", bound=Row)

# Small enough that a console takes a piece in between two keys.
PIECE_ROWS = 2_000
# A row that changes many times within this many seconds is sent once.
COALESCE = 0.05
# Each watcher holds keys and costs time at each change. Managers have no limit.
WATCHERS_PER_USER = 64


class Table(Generic[R]):
    def __init__(self, row: type[R]) -> None:
        self.row = row
        self.rows: dict[str, R] = {}
        # Called with the old row and the new one, either of which may be None.
        self.listeners: list[Callable[[R | None, R | None], None]] = []
        # Awaited before each `Read`, by a source that polls or samples on demand.
        self.refresh: Callable[[], Awaitable[None]] | None = None
        # Called when a watcher comes or goes.
        self.on_watch: list[Callable[[], None]] = []
        # Gives the test for which rows a caller sees, or None for all.
        self.visible: Callable[[Caller], Callable[[R], bool] | None] = lambda caller: None
        self._loading = False
        self._watchers: list[_Watcher] = []

    @property
    def watched(self) -> bool:
        return bool(self._watchers)

    def set_loading(self, loading: bool) -> None:
        """While a source is still filling the table, an empty one does not mean no rows."""
        self._loading = loading
        for watcher in self._watchers:
            watcher.wake.set()

    def put(self, row: R) -> None:
        key = row.key
        old = self.rows.get(key)
        if row != old:
            self.rows[key] = row
            self._changed(key, old, row)

    def amend(self, key: str, /, **fields: Any) -> None:
        """Change some fields and keep the other services'. A row that is gone stays gone."""
        if (row := self.rows.get(key)) is not None:
            self.put(replace(row, **fields))

    def remove(self, key: str) -> None:
        if (old := self.rows.pop(key, None)) is not None:
            self._changed(key, old, None)

    def replace_all(self, rows: Iterable[R]) -> None:
        wanted = {row.key: row for row in rows}
        for key in self.rows.keys() - wanted.keys():
            self.remove(key)
        for row in wanted.values():
            self.put(row)

    def read(self, caller: Caller) -> list[R]:
        return list(filter(self.visible(caller), self.rows.values()))

    async def watch(self, caller: Caller) -> AsyncIterator[Changes[R]]:
        """Pieces are made only as they are taken, so a slow reader holds keys, never rows."""
        already = sum(watcher.uid == caller.uid for watcher in self._watchers)
        if already >= WATCHERS_PER_USER and not caller.manager:
            raise Refusal(f"{caller.user} has {already} consoles open already; close one")
        watcher = _Watcher(self.rows, caller.uid)
        self._watchers.append(watcher)
        self._announce_watch()
        complete = False
        try:
            while True:
                watcher.wake.clear()
                reset, rows, gone = watcher.take(PIECE_ROWS, self.visible(caller))
                complete = (complete and not reset) or not (watcher.dirty or self._loading)
                yield Changes(rows, gone, reset, complete)
                await asyncio.sleep(0 if watcher.dirty or not complete else COALESCE)
                if not watcher.dirty:
                    await watcher.wake.wait()
        finally:
            self._watchers.remove(watcher)
            self._announce_watch()

    def _announce_watch(self) -> None:
        for callback in self.on_watch:
            callback()

    def _changed(self, key: str, old: R | None, new: R | None) -> None:
        for watcher in self._watchers:
            watcher.mark(key)
        for listener in self.listeners:
            listener(old, new)


class _Watcher:
    """The keys that one client has not been told about."""

    def __init__(self, rows: dict[str, Any], uid: int) -> None:
        self._rows = rows
        self.uid = uid
        self.wake = asyncio.Event()
        self._restricted = False
        self._start_over()

    def _start_over(self) -> None:
        self.dirty = dict.fromkeys(self._rows)
        self._reset = True
        self._shown: set[str] = set()  # kept only where some rows are hidden

    def mark(self, key: str) -> None:
        self.dirty[key] = None
        self.wake.set()
        # A stalled reader must not collect the key of every row that ever came and went.
        if len(self.dirty) > 2 * len(self._rows) + 50 * PIECE_ROWS:
            self._start_over()

    def take(
        self, most: int, visible: Callable[[Any], bool] | None
    ) -> tuple[bool, list[Any], list[str]]:
        """Whether to reset, the rows, and the keys that are gone. A hidden row's key is secret."""
        if self._restricted != (visible is not None):
            self._restricted = not self._restricted
            self._start_over()
        rows, gone = [], []
        for key in list(islice(self.dirty, most)):
            del self.dirty[key]
            row = self._rows.get(key)
            if row is not None and (visible is None or visible(row)):
                rows.append(row)
            elif visible is None or key in self._shown:
                gone.append(key)
        if self._restricted:
            self._shown.difference_update(gone)
            self._shown.update(row.key for row in rows)
        reset, self._reset = self._reset, False
        return reset, rows, gone


class Tables:
    def __init__(self) -> None:
        self.status = Table(Status)
        self.daemons = Table(Daemon)
        self.findings = Table(Finding)
        self.events = Table(Event)
        self.partitions = Table(Partition)
        self.hosts = Table(Host)
        self.jobs = Table(Job)
        self.ageing = Table(Ageing)
        self.dpus = Table(Dpu)
        self.reservations = Table(Reservation)
        self.resources = Table(Resource)
        self.sensors = Table(Sensor)
        self.hooks = Table(Hook)
        self.hook_runs = Table(HookRun)
        self.by_name: dict[str, Table[Any]] = {t.row.table: t for t in vars(self).values()}
