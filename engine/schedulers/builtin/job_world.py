"""Keeps the queue's view of hosts, partitions, resources and DPUs current."""

from __future__ import annotations

import asyncio
import time
from operator import attrgetter

from engine.dpumanager.world import GPU
from engine.model.hosts import Host
from engine.model.keeping import Gpu, Gpus
from engine.model.resources import Resource
from engine.runtime.service import Part, handles
from engine.schedulers.builtin.job_queue import JobQueue

START_SECONDS = 10.0
LOOK_AGAIN = 60.0

# What bears on whether a job can start. Load only ranks hosts, and the rest is our own.
_of_host = attrgetter("slots", "properties", "drained", "reason", "silent", "missing")
_of_pool = attrgetter("type", "value", "stale", "direction", "assign", "slotresource")


class WorldWatch(Part):
    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self._hub = queue.hub
        self._held = queue.manager.held
        self._detected: dict[str, tuple[Gpu, ...]] = {}
        self._patience = time.monotonic() + START_SECONDS

    async def start(self) -> None:
        tables = self._hub.tables
        tables.hosts.listeners.append(self._host_changed)
        tables.resources.listeners.append(self._pool_changed)
        tables.partitions.listeners.append(lambda old, new: self._queue.reconsider())
        for pool in tables.resources.rows.values():
            self._pool_changed(None, pool)
        self.reconfigure()
        self.spawn(self._look_again())

    async def _look_again(self) -> None:
        """Nothing tells us when a user joins the group that a waiting job needs."""
        while True:
            await self._hub.clock.sleep(LOOK_AGAIN)
            self._queue.reconsider()

    def reconfigure(self) -> None:
        queue, settings = self._queue, self._hub.config.site.dpumanager
        if settings != queue.world.settings:
            queue.world.settings = settings
            queue.manager.slices.reset_soon()
        for host in queue.world.hosts:
            self._list_dpus(host)
        queue.reconsider()

    async def heard(self, host: str = "") -> None:
        """Just after a start, waits for a host's keeper, by default this machine's, to report.

        So the first requests are answered as any later ones would be.
        """
        hub, in_touch = self._hub, self._queue.world.ledgers
        while time.monotonic() < self._patience:
            hosts = [host] if host else filter(hub.is_here, hub.agents.peers)
            if all(map(in_touch.__contains__, hosts)):
                return
            await asyncio.sleep(0.005)

    @handles(Gpus)
    def gpus(self, message: Gpus) -> None:
        self._detected[message.host] = message.gpus
        self._list_dpus(message.host)
        self._queue.reconsider()

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if old and new and _of_host(old) == _of_host(new):
            return
        if row := new or old:
            self._list_dpus(row.name)
        self._queue.reconsider()

    def _pool_changed(self, old: Resource | None, new: Resource | None) -> None:
        self._queue.world.replace_pool(old, new)
        if old and new and _of_pool(old) == _of_pool(new):
            return
        if row := new or old:
            self._held.changed_pools.add(row.key)
            if row.name == GPU:
                self._held.changed_hosts.update(row.hosts)
        self._queue.reconsider()

    def _list_dpus(self, host: str) -> None:
        world, settings = self._queue.world, self._hub.host_settings.get(host)
        if settings is None or host not in world.hosts:
            dpus = None
        elif settings.dpus is not None:
            dpus = tuple(Gpu(index, "", "", dpu.memory) for index, dpu in enumerate(settings.dpus))
        else:
            dpus = () if settings.local else self._detected.get(host)
        kept = {dpu.index for dpu in dpus or ()}
        gone = [dpu for dpu in world.dpus.pop(host, ()) if dpu.index not in kept]
        self._queue.tables.remove_dpus(host, gone)
        if dpus is not None:
            world.dpus[host] = dpus
        self._held.changed_hosts.add(host)
