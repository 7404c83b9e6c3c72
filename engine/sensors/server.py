"""The head's side of sensors: tells each host which to run, and fills the two tables."""

from __future__ import annotations

from msgspec.structs import replace

from engine.model.hosts import Host
from engine.model.sensing import RunSensors, SensorList, SensorReport
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles
from engine.sensors.pools import Pools, Source


class SensorServer(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._pools = Pools(hub.tables.resources)
        self._ordered: dict[str, tuple[str, ...]] = {}
        self._sources: dict[str, dict[str, Source]] = {}  # by host, then by file

    async def start(self) -> None:
        self.hub.tables.hosts.listeners.append(self._host_changed)

    async def stop(self) -> None:
        self._pools.close()
        await super().stop()

    def reconfigure(self) -> None:
        for host in self._ordered:
            self._order(host)

    def joined(self, host: str) -> None:
        self._ordered.pop(host, None)
        self._order(host)

    def left(self, host: str) -> None:
        for name, source in self._sources.get(host, {}).items():
            self._pools.update(source, True, None)
            error = f"there is no link to {host}"
            self.hub.tables.sensors.amend(f"{name}@{host}", state="failed", error=error, pid=None)

    @handles(SensorList)
    def listed(self, listing: SensorList) -> None:
        self._keep_only(listing.host, listing.names)

    @handles(SensorReport)
    def reported(self, report: SensorReport) -> None:
        host, name = report.host, report.sensor.name
        if name not in self._ordered.get(host, ()):
            return
        source = self._sources.setdefault(host, {}).setdefault(name, Source(name, host))
        source.updated = report.sensor.updated or source.updated
        self._pools.update(source, report.stale, report.resources)
        self.hub.tables.sensors.put(replace(report.sensor, host=host))

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if not (old and new) and (host := old or new) and host.name in self._ordered:
            self._order(host.name)

    def _order(self, host: str) -> None:
        if (names := self._files(host)) != self._ordered.get(host):
            self._ordered[host] = names
            self._keep_only(host, names)
            self.hub.agents.send(RunSensors(host, names))

    def _files(self, host: str) -> tuple[str, ...]:
        hub = self.hub
        is_head, is_member = host == hub.host, host in hub.tables.hosts.rows
        if not (is_head or is_member or host in hub.config.servers):
            return ()
        files = {
            # Under another scheduler, the head's is the only agent that a cluster is sure to have.
            "ress.host": is_member or (is_head and hub.config.site.scheduler != "builtin"),
            "ress.master": is_head,
        }
        # A host that happens to be called `master` is not the head for that.
        files.setdefault(f"ress.{host}", True)
        return tuple(name for name, runs in files.items() if runs)

    def _keep_only(self, host: str, names: tuple[str, ...]) -> None:
        sources = self._sources.get(host, {})
        for name in sources.keys() - names:
            self._pools.update(sources.pop(name), True, ())
            self.hub.tables.sensors.remove(f"{name}@{host}")
