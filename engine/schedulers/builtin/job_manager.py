"""The built-in engine's jobs. `engine.dpumanager` decides; the `job_*` modules do the rest."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from engine.runtime.hub import Hub, Service
from engine.runtime.service import Part
from engine.runtime.tables import Table
from engine.schedulers.builtin.job_actions import Actions
from engine.schedulers.builtin.job_dispatch import Dispatch
from engine.schedulers.builtin.job_expiry import Expiry
from engine.schedulers.builtin.job_questions import Questions
from engine.schedulers.builtin.job_queue import JobQueue
from engine.schedulers.builtin.job_reports import Reports
from engine.schedulers.builtin.job_reservations import Reservations
from engine.schedulers.builtin.job_rules import Rules
from engine.schedulers.builtin.job_submit import Submissions
from engine.schedulers.builtin.job_world import WorldWatch


class JobManager(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._queue = queue = JobQueue(hub)
        rules, dispatch = Rules(hub, queue.world), Dispatch(queue)
        self._watch, self._expiry = WorldWatch(queue), Expiry(queue)
        self._parts: list[Part] = [
            self._watch,
            self._expiry,
            dispatch,
            Reports(queue, dispatch),
            Submissions(queue, rules, self._watch),
            Actions(queue, rules),
            Questions(queue, self._watch),
            Reservations(queue),
        ]
        hub.door.owner = queue.owner

    def handlers(self) -> Iterator[tuple[type[Any], Callable[..., Any]]]:
        for part in self._parts:
            yield from part.handlers()

    async def start(self) -> None:
        for part in self._parts:
            await part.start()
        self._queue.start()
        tables = self.hub.tables
        summarised: list[Table[Any]] = [tables.jobs, tables.hosts, tables.resources, tables.dpus]
        for table in summarised:
            table.refresh = self._summarising(table.refresh)

    def _summarising(
        self, earlier: Callable[[], Awaitable[None]] | None
    ) -> Callable[[], Awaitable[None]]:
        async def refresh() -> None:
            if earlier:
                await earlier()
            await self._watch.heard()
            self._queue.summarise()

        return refresh

    async def stop(self) -> None:
        self._queue.stop()
        for part in self._parts:
            await part.stop()

    def reconfigure(self) -> None:
        self._watch.reconfigure()
        self._expiry.reconfigure()

    def joined(self, host: str) -> None:
        for part in self._parts:
            part.joined(host)

    def left(self, host: str) -> None:
        for part in self._parts:
            part.left(host)
