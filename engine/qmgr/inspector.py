"""Nodes, queues, resources and the server, as PBS would describe them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine import __version__
from engine.model.hosts import Host
from engine.model.jobs import RUNNING
from engine.model.manage import Inspect, Kind, PbsObject
from engine.model.resources import EVERYWHERE, Resource
from engine.qmgr import queues, schema, values
from engine.qmgr.census import Census
from engine.qmgr.errors import UNKNOWN
from engine.qmgr.overlay import Overlay
from engine.qmgr.publisher import AVAILABLE, SLOTS, is_ours
from engine.runtime.hub import Hub

Attributes = dict[str, str]

PLACES = {kind: {n: i for i, n in enumerate(names)} for kind, names in schema.ATTRIBUTES.items()}


class Inspector:
    def __init__(self, hub: Hub, overlay: Overlay, census: Census) -> None:
        self._hub = hub
        self._overlay = overlay
        self._census = census

    def inspect(self, request: Inspect) -> list[PbsObject]:
        kind, names = request.kind, self._names(request)
        found = {name: self.defined(kind, name) for name in names}
        if not request.definition:
            self._observe(kind, found)
        return [
            PbsObject(name or self._hub.host, tuple(self._pairs(request, attributes)))
            for name, attributes in found.items()
        ]

    def defined(self, kind: Kind, name: str) -> Attributes:
        """What is set, by the cluster's files or by a directive."""
        own = self._overlay.get(kind, name).attributes
        return schema.CONSTANTS[kind] | self._configured(kind, name) | own

    def _configured(self, kind: Kind, name: str) -> Attributes:
        hub = self._hub
        if kind == "queue":
            return queues.configured_attributes(self._overlay, name)
        if kind == "resource":
            flag = schema.RESOURCE_FLAGS.get(name, "")
            return {"type": schema.RESOURCE_TYPES.get(name, "string"), "flag": flag}
        if kind == "server":
            return {
                "scheduling": "True",
                "default_queue": self._overlay.default_partition.name,
                "log_events": str(hub.log.log_events),
            }
        settings, row = hub.host_settings.get(name), hub.tables.hosts.rows.get(name)
        return {
            "Mom": (settings and settings.address) or name,
            f"{AVAILABLE}host": name,
            f"{AVAILABLE}vnode": name,
            SLOTS: str(row.slots) if row and row.slots else "",
        }

    def _names(self, request: Inspect) -> Iterable[str]:
        if request.kind == "server":
            return [""]
        if request.name:
            if not self._overlay.exists(request.kind, request.name):
                raise UNKNOWN[request.kind]()
            return [request.name]
        if request.kind == "resource":
            return self._overlay.entries("resource")
        tables = self._hub.tables
        return tables.hosts.rows if request.kind == "node" else tables.partitions.rows

    def _pairs(self, request: Inspect, attributes: Attributes) -> Iterator[tuple[str, str]]:
        places = PLACES[request.kind]
        for name in sorted(attributes, key=lambda name: (places[name.partition(".")[0]], name)):
            kind, value = self._overlay.type_of(request.kind, name), attributes[name]
            if kind == "limits" or (request.definition and kind == "string_array"):
                yield from ((name, item) for item in values.items(value))
            elif value:
                yield name, value

    def _observe(self, kind: Kind, found: dict[str, Attributes]) -> None:
        """Adds what is measured or counted."""
        if kind == "node":
            self._observe_nodes(found)
        elif kind == "queue":
            for name, attributes in found.items():
                attributes |= self._job_counts(name)
        elif kind == "server":
            found[""] |= self._job_counts(None) | _of_pools(self._pools()[EVERYWHERE])
            found[""] |= {
                "server_state": "Active",
                "server_host": self._hub.host,
                "pbs_version": __version__,
            }

    def _observe_nodes(self, found: dict[str, Attributes]) -> None:
        pools, jobs = self._pools(), defaultdict(list)
        for job in self._census.running.values():
            for host in dict.fromkeys(job.hosts):
                jobs[host].append(job.id)
        for name, attributes in found.items():
            row = self._hub.tables.hosts.rows[name]
            memory = {f"{AVAILABLE}mem": f"{row.memory >> 10}kb" if row.memory else ""}
            properties = {AVAILABLE + word: "True" for word in row.properties}
            found[name] = memory | properties | _of_pools(pools[name]) | attributes
            found[name] |= {
                "ntype": "PBS",
                "state": _state(row),
                "pcpus": str(row.cpus or ""),
                "jobs": ", ".join(f"{id}/{index}" for index, id in enumerate(jobs[name])),
                SLOTS: str(row.slots),
                "resources_assigned.ncpus": str(row.slots_used),
                "sharing": "default_shared",
            }

    def _pools(self) -> defaultdict[str, list[Resource]]:
        by_place = defaultdict(list)
        for pool in self._hub.tables.resources.rows.values():
            for place in pool.hosts:
                by_place[place].append(pool)
        return by_place

    def _job_counts(self, queue: str | None) -> Attributes:
        states = self._census.states(queue)
        return {
            "total_jobs": str(states.total()),
            "state_count": f"Transit:0 Queued:{states['queued']} Held:{states['held']} Waiting:0 "
            f"Running:{sum(states[state] for state in RUNNING)} Exiting:0 Begun:0 ",
        }


def _of_pools(pools: Iterable[Resource]) -> Attributes:
    """A stale value is left out: a hook must not act on it."""
    attributes = {}
    for pool in pools:
        if not pool.stale and not is_ours(pool):
            attributes[AVAILABLE + pool.name] = _text(pool.value)
        if pool.reserved:
            attributes[f"resources_assigned.{pool.name}"] = _text(pool.reserved)
    return attributes


def _text(value: float | str | None) -> str:
    if value is None:
        return "True"
    return value if isinstance(value, str) else values.written("float", value)


def _state(host: Host) -> str:
    words = []
    if host.silent:
        words.append("state-unknown" if host.reported is None else "down")
    if host.drained:
        words.append("offline")
    if host.slots_used >= host.slots > 0:
        words.append("job-busy")
    return ",".join(words) or "free"
