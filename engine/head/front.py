"""The requests that every head takes, whatever its scheduler."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.session import (
    Backup,
    Changes,
    Daemon,
    Event,
    EventHistory,
    Hello,
    Read,
    Shutdown,
    Watch,
    Welcome,
)
from engine.runtime.door import UNAUTHORIZED
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles
from engine.runtime.tables import Table


class Front(Service):
    def __init__(self, hub: Hub, role: str = "head") -> None:
        super().__init__(hub)
        self._role = role

    async def start(self) -> None:
        self.hub.tables.daemons.put(Daemon(self._role, self.hub.host, os.getpid(), "up"))

    def authorise(self, identity: Caller, read_only: bool) -> Caller:
        hub = self.hub
        names = {identity.user, *(f"@{group}" for group in identity.groups)}
        manager = identity.uid in (0, hub.caller.uid) or not names.isdisjoint(
            (*hub.config.site.managers, *hub.extra_managers)
        )
        manager = not identity.agent and hub.may_manage(identity, manager)
        return replace(identity, manager=manager, read_only=read_only or identity.read_only)

    @handles(Hello)
    def hello(self, caller: Caller, request: Hello) -> Welcome:
        site = self.hub.config.site
        name = site.name or (self.hub.folder.root.name if self.hub.has_folder else self.hub.host)
        return Welcome(name, site.scheduler, caller, self.hub.door.can(caller))

    @handles(Read)
    async def read(self, caller: Caller, request: Read) -> list[Any]:
        table = self._table(caller, request.table)
        if table.refresh:
            await table.refresh()
        return table.read(caller)

    @handles(Watch)
    def watch(self, caller: Caller, request: Watch) -> AsyncIterator[Changes[Any]]:
        return self._table(caller, request.table).watch(caller)

    @handles(EventHistory)
    async def events(self, caller: Caller, request: EventHistory) -> list[Event]:
        return await self.hub.events.history(caller, request)

    def _table(self, caller: Caller, name: str) -> Table[Any]:
        table = self.hub.tables.by_name.get(name)
        if table is None:
            raise Refusal(f"there is no table {name}")
        if table.row.rights == "manager" and not caller.manager:
            raise Refusal(f"only a manager may see {name.replace('_', ' ')}", UNAUTHORIZED)
        return table


class Upkeep(Service):
    """What only a head with a folder can be asked."""

    def __init__(self, hub: Hub, stopping: asyncio.Event) -> None:
        super().__init__(hub)
        self._stopping = stopping

    @handles(Shutdown)
    def shutdown(self, caller: Caller, request: Shutdown) -> None:
        self._stopping.set()

    @handles(Backup)
    def backup(self, caller: Caller, request: Backup) -> None:
        if not request.name.isidentifier():
            raise Refusal(f"{request.name!r} is not a plain name")
        self.hub.store.backup(self.hub.folder.state / request.name)
