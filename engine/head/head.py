"""Puts a head together, and takes it apart."""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack

from engine import schedulers
from engine.head.front import Front, Upkeep
from engine.model.config import Config
from engine.model.folder import Folder
from engine.model.links import Admission
from engine.runtime import server_log
from engine.runtime.clock import Clock
from engine.runtime.hub import Hub, Service
from engine.runtime.service import log


class Head:
    """Use it in `async with`. With a folder, hold its lock. Agents join only with an admission."""

    def __init__(
        self,
        folder: Folder | None,
        config: Config,
        host: str,
        clock: Clock,
        admission: Admission | None = None,
    ) -> None:
        self.hub = Hub(folder, config, host, clock)
        self.stopping = asyncio.Event()
        self.front = Front(self.hub)
        self._stack = AsyncExitStack()
        self.services: list[Service] = [self.front, *schedulers.services(self.hub)]
        if folder:
            self.services += self._folder_services(folder, admission)

    def _folder_services(self, folder: Folder, admission: Admission | None) -> list[Service]:
        # Imported late: a console on a site's own scheduler needs none of them.
        from engine.head.config_watch import ConfigWatch
        from engine.head.doorway import Doorway
        from engine.head.local_agent import LocalAgent
        from engine.remote.reception import Reception

        hub, doorway = self.hub, Doorway(self.front, folder.door)
        self._stack.callback(doorway.hang_up)
        return [
            Upkeep(hub, self.stopping),
            ConfigWatch(hub, self._reconfigure),
            LocalAgent(hub),
            *([Reception(hub, folder, admission, doorway.visit)] if admission else []),
            doorway,
        ]

    def _reconfigure(self) -> None:
        for service in self.services:
            service.reconfigure()

    async def __aenter__(self) -> Head:
        hub = self.hub
        async with self._stack as stack:
            log.addHandler(hub.log)
            stack.callback(hub.log.close)
            stack.callback(log.removeHandler, hub.log)
            stack.callback(hub.store.close)
            for service in self.services:
                hub.add(service)
            for service in self.services:
                await service.start()
                stack.push_async_callback(service.stop)
            self._stack = stack.pop_all()
        hub.log.write(server_log.SYSTEM, "Svr", hub.log.server, "Server ready")
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()
