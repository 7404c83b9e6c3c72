"""Puts a head together, and takes it apart."""

from __future__ import annotations

import asyncio

from engine import schedulers
from engine.head.front import Front, Upkeep
from engine.model.config import Config
from engine.model.folder import Folder
from engine.runtime import server_log
from engine.runtime.clock import Clock
from engine.runtime.hub import Hub, Service
from engine.runtime.service import log


class Head:
    """With a folder, the caller holds its lock. Use it in `async with`."""

    def __init__(self, folder: Folder | None, config: Config, host: str, clock: Clock) -> None:
        self.hub = Hub(folder, config, host, clock)
        self.stopping = asyncio.Event()
        self.front = Front(self.hub)
        self.services: list[Service] = [self.front, *schedulers.services(self.hub)]
        if folder:
            self.services += self._folder_services()
        self._started: list[Service] = []

    def _folder_services(self) -> list[Service]:
        # Imported late: a console on a site's own scheduler needs none of them.
        from engine.head.config_watch import ConfigWatch
        from engine.head.doorway import Doorway
        from engine.head.local_agent import LocalAgent

        return [
            Upkeep(self.hub, self.stopping),
            ConfigWatch(self.hub, self._reconfigure),
            LocalAgent(self.hub),
            Doorway(self.front),
        ]

    def _reconfigure(self) -> None:
        for service in self.services:
            service.reconfigure()

    async def __aenter__(self) -> Head:
        log.addHandler(self.hub.log)
        for service in self.services:
            self.hub.add(service)
        try:
            for service in self.services:
                await service.start()
                self._started.append(service)
        except BaseException:
            await self.__aexit__()
            raise
        self.hub.log.write(server_log.SYSTEM, "Svr", self.hub.log.server, "Server ready")
        return self

    async def __aexit__(self, *exception: object) -> None:
        for service in reversed(self._started):
            await service.stop()
        self.hub.store.close()
        log.removeHandler(self.hub.log)
        self.hub.log.close()
