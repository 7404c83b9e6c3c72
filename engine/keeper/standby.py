"""Tasks that wait here for a place in their lane, so that no slot idles while the head is asked."""

from __future__ import annotations

from collections import OrderedDict

from engine.keeper.slate import Order


class Standby:
    """One host's."""

    def __init__(self) -> None:
        self._lanes: dict[str, OrderedDict[str, Order]] = {}
        self._lane_of: dict[str, str] = {}

    def add(self, order: Order) -> None:
        task = order.task
        self.remove(task.id)
        self._lanes.setdefault(task.lane, OrderedDict())[task.id] = order
        self._lane_of[task.id] = task.lane

    def remove(self, id: str) -> Order | None:
        if (lane := self._lane_of.pop(id, None)) is None:
            return None
        order = self._lanes[lane].pop(id)
        if not self._lanes[lane]:
            del self._lanes[lane]
        return order

    def take(self, lane: str) -> Order | None:
        waiting = self._lanes.get(lane) if lane else None
        return self.remove(next(iter(waiting))) if waiting else None

    def depth(self, lane: str) -> int:
        return len(self._lanes.get(lane, ()))
