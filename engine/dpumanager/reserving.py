"""Finds the slots for a reservation."""

from __future__ import annotations

from engine.dpumanager.state import State
from engine.model.base import Refusal
from engine.nodes import spec


def choose_slots(state: State, nodes: str, start: float, end: float) -> dict[str, int]:
    """Keeps clear of running jobs that might last until `start`, if it can."""
    world, parts = state.world, spec.parse(nodes)
    others = [r for r in world.reservations.values() if r.start < end and start < r.end]
    offers = [
        (row.name, row.properties, row.slots - sum(r.slots.get(row.name, 0) for r in others))
        for row in sorted(world.hosts.values(), key=lambda row: row.state != "up")
    ]

    def lasting(host: str) -> int:
        return sum(
            slots
            for entry, slots in state.held.on_host[host].items()
            if not (entry.started and entry.demand.limit)
            or entry.started + entry.demand.limit > start
        )

    clear = ((host, properties, slots - lasting(host)) for host, properties, slots in offers)
    if placement := spec.fit(parts, clear) or spec.fit(parts, offers):
        return dict(placement)
    beside = f" beside {', '.join(r.id for r in others)}" if others else ""
    raise Refusal(f"there is no room for the reservation{beside}: {spec.obstacle(parts, offers)}")
