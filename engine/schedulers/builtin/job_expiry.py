"""Ended jobs and their output go after `keep`."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from engine.model.base import Refusal
from engine.model.keeping import ExpireOutput
from engine.runtime.service import Part
from engine.schedulers.builtin.job_queue import JobQueue

SHORTEST_PERIOD, LONGEST_PERIOD = 1.0, 3_600.0


class Expiry(Part):
    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self._hub = queue.hub
        self._keep: float | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self.reconfigure()

    def reconfigure(self) -> None:
        if (keep := self._hub.config.site.keep) != self._keep:
            if self._task:
                self._task.cancel()
            self._keep, self._task = keep, self.spawn(self._expire_regularly(keep))

    def joined(self, host: str) -> None:
        """A head that never runs for a whole period must not let output pile up."""
        self._hub.agents.send(ExpireOutput(host, self._hub.config.site.keep))

    async def _expire_regularly(self, keep: float) -> None:
        while True:
            before = self._hub.clock.time() - keep
            with suppress(Refusal):
                while self._queue.store.expire(before):
                    await asyncio.sleep(0.01)
            self._queue.tables.expire(before)
            for host in list(self._hub.agents.peers):
                self.joined(host)
            await self._hub.clock.sleep(min(max(keep / 4, SHORTEST_PERIOD), LONGEST_PERIOD))
