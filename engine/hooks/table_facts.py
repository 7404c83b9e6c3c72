"""PBS's objects as the tables alone describe them: all there is beside another scheduler."""

from __future__ import annotations

from typing import Any

from engine.model.hook_messages import Attributes, ObjectKind
from engine.model.hosts import Host
from engine.model.jobs import Reservation
from engine.model.partitions import Partition
from engine.model.resources import EVERYWHERE
from engine.qmgr.publisher import AVAILABLE, is_ours
from engine.qmgr.values import written
from engine.runtime.hub import Hub
from engine.runtime.tables import Table, Tables

SENSOR_TYPES = {"number": "number", "text": "string", "tag": "boolean"}
CONFIRMED, RUNNING = "2", "5"  # PBS's states of a reservation


def sources(tables: Tables, kind: ObjectKind) -> list[Table[Any]]:
    by_kind: dict[str, list[Table[Any]]] = {
        "node": [tables.hosts, tables.resources],
        "queue": [tables.partitions],
        "server": [tables.partitions],
        "resv": [tables.reservations],
    }
    return by_kind.get(kind, [])


def objects(hub: Hub, kind: ObjectKind, name: str) -> dict[str, Attributes]:
    tables = hub.tables
    if kind == "server":
        default = next((row.name for row in tables.partitions.rows.values() if row.default), "")
        state = {"server_state": "Active", "scheduling": True, "default_queue": default}
        return {hub.host: _as_text(state) | _readings(tables).get(EVERYWHERE, {})}
    if kind == "everywhere":
        return {"": _readings(tables).get(EVERYWHERE, {})}
    if kind == "resource":
        types = {word: "boolean" for host in tables.hosts.rows.values() for word in host.properties}
        types |= {pool.name: SENSOR_TYPES[pool.type] for pool in tables.resources.rows.values()}
        return {resource: {"type": word} for resource, word in types.items()}
    if kind == "queue":
        return {row.name: _queue(row) for row in _rows(tables.partitions, name)}
    if kind == "resv":
        return {row.id: _resv(row, hub.clock.time()) for row in _rows(tables.reservations, name)}
    readings = _readings(tables)
    return {row.name: readings.get(row.name, {}) | _node(row) for row in _rows(tables.hosts, name)}


def gpus(host: Host) -> Attributes:
    counts = {f"{AVAILABLE}ngpus": host.gpus, "resources_assigned.ngpus": host.gpus_used}
    return _as_text(counts) if host.gpus else {}


def _rows(table: Table[Any], name: str) -> list[Any]:
    if name:
        return [table.rows[name]] if name in table.rows else []
    return list(table.rows.values())


def _as_text(values: dict[str, Any]) -> Attributes:
    """Without those that are unset."""
    return {name: str(value) for name, value in values.items() if value not in (None, "")}


def _readings(tables: Tables) -> dict[str, Attributes]:
    """By host. A hook must not act on a stale one."""
    found: dict[str, Attributes] = {}
    for pool in tables.resources.rows.values():
        for host in () if pool.stale or is_ours(pool) else pool.hosts:
            value = True if pool.value is None else pool.value
            found.setdefault(host, {})[AVAILABLE + pool.name] = str(value)
    return found


def _node(host: Host) -> Attributes:
    states = {
        "offline": host.drained,
        "down": host.silent or host.condition.startswith("down"),
        "job-busy": host.slots_used >= host.slots > 0,
    }
    return gpus(host) | _as_text(
        {
            "Mom": host.name,
            "state": ",".join(word for word, holds in states.items() if holds) or "free",
            "comment": host.reason,
            "pcpus": host.cpus or None,
            **{AVAILABLE + word: True for word in host.properties},
            f"{AVAILABLE}host": host.name,
            f"{AVAILABLE}vnode": host.name,
            f"{AVAILABLE}ncpus": host.slots,
            f"{AVAILABLE}mem": f"{host.memory >> 10}kb" if host.memory else None,
            "resources_assigned.ncpus": host.slots_used,
        }
    )


def _queue(partition: Partition) -> Attributes:
    default, most = partition.default_limit, partition.max_limit
    return _as_text(
        {
            "queue_type": "Execution",
            "enabled": not partition.closed,
            "started": not partition.stopped,
            "acl_users": ",".join(partition.users),
            "acl_groups": ",".join(partition.groups),
            "resources_default.walltime": default and written("time", default),
            "resources_max.walltime": most and written("time", most),
        }
    )


def _resv(row: Reservation, now: float) -> Attributes:
    return _as_text(
        {
            "Reserve_Name": row.name,
            "Reserve_Owner": row.owner,
            "Authorized_Users": ",".join(row.users),
            "reserve_state": RUNNING if row.start <= now else CONFIRMED,
            "reserve_start": int(row.start),
            "reserve_end": int(row.end),
            "reserve_duration": int(row.end - row.start),
            "resv_nodes": "+".join(f"({host}:ncpus={n})" for host, n in row.slots.items()),
            "Resource_List.ncpus": sum(row.slots.values()),
            "Resource_List.nodect": len(row.slots),
        }
    )
