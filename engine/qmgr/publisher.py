"""Puts the configuration and its overlay into effect, in the hub and its tables."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from engine.model.config import HostSettings
from engine.model.hosts import Host
from engine.model.resources import EVERYWHERE, Resource
from engine.qmgr import queues, values
from engine.qmgr.overlay import Entry, Overlay
from engine.runtime.hub import Hub
from engine.runtime.server_log import DEFAULT_LOG_EVENTS

AVAILABLE = "resources_available."
SLOTS = f"{AVAILABLE}ncpus"
NO_POOLS = ("ncpus", "host", "vnode")
SOURCE = "qmgr"


def is_ours(resource: Resource) -> bool:
    return resource.source.startswith(f"{SOURCE} (")


class Publisher:
    def __init__(self, hub: Hub, overlay: Overlay) -> None:
        self._hub = hub
        self._overlay = overlay
        self._pools: dict[str, set[str]] = {}  # the keys of the resource rows of each place

    def everything(self) -> None:
        hub = self._hub
        for name in (*hub.config.hosts, *self._overlay.created("node")):
            if self._overlay.exists("node", name):
                self.host(name)
        self.server()
        # Last, so that no partition lists a host that is gone.
        for name in list(hub.tables.hosts.rows):
            if not self._overlay.exists("node", name):
                self.remove_host(name)

    def partitions(self) -> None:
        self._hub.tables.partitions.replace_all(queues.partitions(self._overlay))

    def server(self) -> None:
        hub, entry = self._hub, self._overlay.get("server")
        hub.log.log_events = int(entry.attributes.get("log_events", DEFAULT_LOG_EVENTS))
        hub.extra_managers = tuple(self._managers(entry.attributes.get("managers", "")))
        self._resources(EVERYWHERE, entry)
        self.partitions()

    def host(self, name: str) -> None:
        hub, entry = self._hub, self._overlay.get("node", name)
        settings = hub.host_settings[name] = self._settings(name, entry)
        row = hub.tables.hosts.rows.get(name) or Host(name)
        drained = entry.attributes.get("state") == "offline"
        row = replace(
            row,
            slots=row.cpus if settings.slots is None else settings.slots,
            properties=settings.properties,
            local=settings.local,
            myri=settings.myri,
            drained=drained,
            reason=entry.attributes.get("comment", "") if drained else "",
            origin=entry.creator,
            settings=queues.settings("node", entry),
        )
        hub.tables.hosts.put(row)
        self._resources(name, entry)

    def remove_host(self, name: str) -> None:
        self._resources(name, Entry())
        self._hub.tables.hosts.remove(name)
        self._hub.host_settings.pop(name, None)

    def _settings(self, name: str, entry: Entry) -> HostSettings:
        config = self._hub.config
        base = config.hosts.get(name) or config.servers.get(name) or HostSettings(local=entry.local)
        switches = {
            resource: value == "True"
            for resource, kind, value in self._available(entry)
            if kind == "boolean"
        }
        properties = dict.fromkeys(base.properties, True) | switches
        return replace(
            base,
            slots=int(entry.attributes[SLOTS]) if SLOTS in entry.attributes else base.slots,
            address=entry.attributes.get("Mom", base.address),
            properties=tuple(word for word, holds in properties.items() if holds),
        )

    def _available(self, entry: Entry) -> Iterator[tuple[str, str, str]]:
        for attribute, value in entry.attributes.items():
            name = attribute.removeprefix(AVAILABLE)
            if name != attribute and name not in NO_POOLS:
                yield name, self._overlay.resource_type(name) or "string", value

    def _resources(self, place: str, entry: Entry) -> None:
        """A value that is set hides a sensor's for the same pool, until it is unset."""
        table = self._hub.tables.resources
        wanted = {pool.key: pool for pool in self._pools_of(place, entry)}
        for key in self._pools.pop(place, set()) - wanted.keys():
            table.remove(key)
        for key, pool in wanted.items():
            old = table.rows.get(key, pool)
            table.put(replace(pool, reserved=old.reserved, holders=old.holders))
        self._pools[place] = set(wanted)

    def _pools_of(self, place: str, entry: Entry) -> Iterator[Resource]:
        for name, kind, value in self._available(entry):
            source = f"{SOURCE} ({entry.origins[AVAILABLE + name]})"
            if kind in values.NUMERIC:
                amount = float(values.number(kind, value))
                yield Resource(name, "number", amount, (place,), source=source)
            elif kind != "boolean":
                yield Resource(name, "text", value, (place,), source=source)
            elif value == "True":
                yield Resource(name, "tag", None, (place,), source=source)

    def _managers(self, entries: str) -> Iterator[str]:
        """`user@host` counts if the host, which may have a `*`, is one of this cluster's."""
        hosts = ("localhost", self._hub.host, socket.gethostname(), *self._hub.config.hosts)
        pairs = [entry.partition("@")[::2] for entry in values.items(entries)]
        users = [user for user, at in pairs if any(fnmatchcase(host, at) for host in hosts)]
        for user in (user.removeprefix("+") for user in users):
            if not user.startswith("-") and f"-{user}" not in users:
                yield user
