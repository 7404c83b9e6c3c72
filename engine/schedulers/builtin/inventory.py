"""Which hosts and partitions there are: the cluster's files, and what qmgr has made of them."""

from __future__ import annotations

import asyncio

from engine.clusterdb.access import decide
from engine.model.base import Caller, Refusal
from engine.model.hosts import Drain, Host, Undrain
from engine.model.manage import Assignment, Inspect, Manage, PbsObject
from engine.model.partitions import Access, Decision
from engine.qmgr.census import Census
from engine.qmgr.errors import Error
from engine.qmgr.inspector import Inspector
from engine.qmgr.manager import Manager, machine_of
from engine.qmgr.overlay import Overlay
from engine.qmgr.publisher import Publisher
from engine.runtime.accounts import groups_of
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles


class Inventory(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        census = Census(hub.tables.jobs)
        self._overlay = overlay = Overlay(hub)
        self._publisher = Publisher(hub, overlay)
        self._inspector = Inspector(hub, overlay, census)
        self._manager = Manager(hub, overlay, census, self._inspector, self._publisher)

    async def start(self) -> None:
        self.hub.tables.hosts.listeners.append(self._host_changed)
        self.reconfigure()

    def reconfigure(self) -> None:
        self._overlay.reconfigure()
        self._publisher.everything()

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if old and new and old.cpus != new.cpus:
            self._publisher.host(new.name)

    @handles(Inspect)
    def inspect(self, caller: Caller, request: Inspect) -> list[PbsObject]:
        return self._inspector.inspect(request)

    @handles(Manage)
    async def manage(self, caller: Caller, request: Manage) -> None:
        # A hook may add a node before its machine, and so its name, exists.
        if (request.verb, request.kind) == ("create", "node") and not caller.hook:
            await self._look_up(request)
        self._manager.manage(caller, request)

    async def _look_up(self, request: Manage) -> None:
        known = request.name in self.hub.config.hosts or request.name in self.hub.host_settings
        if not known and not self._manager.would_be_local(request):
            try:
                await asyncio.get_running_loop().getaddrinfo(machine_of(request), None)
            except (OSError, ValueError) as error:
                raise Error.UNKNOWN_NODE() from error

    @handles(Drain, Undrain)
    def drain(self, caller: Caller, request: Drain | Undrain) -> None:
        if request.host not in self.hub.tables.hosts.rows:
            raise Refusal(f"there is no host {request.host}; `pse hosts` lists them")
        state, reason = ("offline", request.reason) if isinstance(request, Drain) else ("free", "")
        assignments = (Assignment("state", state), Assignment("comment", reason))
        self._manager.manage(caller, Manage("set", "node", request.host, assignments))

    @handles(Access)
    async def access(self, caller: Caller, request: Access) -> dict[str, Decision]:
        groups = request.groups
        if groups is None:
            groups = await asyncio.to_thread(groups_of, request.user)
        rows = self.hub.tables.partitions.rows
        if request.partition and request.partition not in rows:
            raise Refusal(f"there is no partition {request.partition}")
        names = [request.partition] if request.partition else rows
        return {name: decide(rows[name], request.user, groups) for name in names}
