"""The agent inside the head's process."""

from __future__ import annotations

import os

from engine.farmd.farmd import Farmd
from engine.model.hosts import Host
from engine.model.keeping import OtherHosts
from engine.model.session import Daemon
from engine.runtime.exchange import InProcess
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles


class LocalAgent(Service):
    """A host that leaves the cluster stays joined, since its jobs may still be running."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._farmd = Farmd(hub.folder, hub.host, hub.clock, hub.config.site.scheduler == "builtin")
        self._to_agent = InProcess(self._farmd.agent.head)
        self._to_head = InProcess(hub.agents)

    async def start(self) -> None:
        await self._farmd.start()
        self.hub.tables.daemons.put(Daemon("farmd", self.hub.host, os.getpid(), "up"))
        self.hub.tables.hosts.listeners.append(self._host_changed)
        for name in (self.hub.host, *self.hub.tables.hosts.rows):
            self._serve(name)

    async def stop(self) -> None:
        await self._farmd.stop()

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if new:
            self._serve(new.name)

    @handles(OtherHosts)
    def serve_former_hosts(self, message: OtherHosts) -> None:
        for name in message.names:
            if self.hub.is_here(message.host) and name not in self.hub.tables.hosts.rows:
                self._join(name)

    def _serve(self, name: str) -> None:
        if self.hub.is_here(name):
            self._join(name)

    def _join(self, name: str) -> None:
        if name not in self.hub.agents.peers:
            self.hub.agents.join(name, self._to_agent)
            self._farmd.agent.head.join(name, self._to_head)
