"""Which hosts and partitions there are."""

from __future__ import annotations

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.hosts import Drain, Host, Undrain
from engine.model.partitions import Access, Decision
from engine.runtime.accounts import groups_of
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles
from engine.store import Shelf


class Inventory(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._drains = Shelf(hub.store, "drains", str)

    async def start(self) -> None:
        self.reconfigure()
        self.hub.tables.hosts.listeners.append(self._host_changed)

    def reconfigure(self) -> None:
        hub = self.hub
        hub.host_settings = dict(hub.config.hosts)
        for name in hub.host_settings:
            self._publish(name)
        hub.tables.partitions.replace_all(hub.config.partitions)
        for name in hub.tables.hosts.rows.keys() - hub.host_settings.keys():
            hub.tables.hosts.remove(name)

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if old and new and old.cpus != new.cpus:
            self._publish(new.name)

    def _publish(self, name: str) -> None:
        settings = self.hub.host_settings[name]
        row = self.hub.tables.hosts.rows.get(name) or Host(name)
        self.hub.tables.hosts.put(
            replace(
                row,
                slots=row.cpus if settings.slots is None else settings.slots,
                properties=settings.properties,
                local=settings.local,
                drained=name in self._drains.items,
                reason=self._drains.items.get(name, ""),
            )
        )

    @handles(Drain, Undrain)
    def drain(self, caller: Caller, request: Drain | Undrain) -> None:
        if request.host not in self.hub.host_settings:
            raise Refusal(f"there is no host {request.host}")
        if isinstance(request, Drain):
            self._drains.put(request.host, request.reason)
        else:
            self._drains.remove(request.host)
        self._publish(request.host)

    @handles(Access)
    def access(self, caller: Caller, request: Access) -> dict[str, Decision]:
        from engine.clusterdb.access import decide

        rows = self.hub.tables.partitions.rows
        if request.partition and request.partition not in rows:
            raise Refusal(f"there is no partition {request.partition}")
        groups = groups_of(request.user) if request.groups is None else request.groups
        names = [request.partition] if request.partition else rows
        return {name: decide(rows[name], request.user, groups) for name in names}
