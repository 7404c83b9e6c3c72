"""Reservations: slots that are held for some users between two times."""

from __future__ import annotations

import math
from contextlib import suppress

from engine.dpumanager.reserving import choose_slots
from engine.model.base import Caller, Refusal
from engine.model.job_requests import Reserve, Unreserve
from engine.model.jobs import Reservation
from engine.runtime.clock import Timer
from engine.runtime.service import Part, handles
from engine.schedulers.builtin.job_queue import JobQueue
from engine.store import Shelf

LOOK_AGAIN = 60.0  # seconds at the most, since the wall clock may jump


class Reservations(Part):
    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self._hub = queue.hub
        self._shelf = Shelf(queue.hub.store, "reservations", Reservation)
        self._numbers = Shelf(queue.hub.store, "reservation_numbers", int)
        self._timer: Timer | None = None

    async def start(self) -> None:
        self._review()

    async def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    @handles(Reserve)
    def reserve(self, caller: Caller, request: Reserve) -> str:
        start, end = request.start, request.end
        if not (math.isfinite(start) and max(start, self._hub.clock.time()) < end < math.inf):
            raise Refusal("a reservation must end after it starts, and in the future")
        slots = choose_slots(self._queue.manager, request.nodes, start, end)
        number = self._numbers.items.get("last", 0) + 1
        self._numbers.put("last", number)
        id, users = f"R{number}", request.users or (caller.user,)
        self._shelf.put(id, Reservation(id, request.name, caller.user, users, start, end, slots))
        self._review()
        return id

    @handles(Unreserve)
    def unreserve(self, caller: Caller, request: Unreserve) -> None:
        if request.id not in self._queue.world.reservations:
            raise Refusal(f"there is no reservation {request.id}")
        self._shelf.remove(request.id)
        self._review()

    def _review(self) -> None:
        now = self._hub.clock.time()
        current = {id: row for id, row in self._shelf.items.items() if now < row.end}
        self._queue.world.reservations = current
        self._hub.tables.reservations.replace_all(current.values())
        self._queue.reconsider()
        if self._timer:
            self._timer.cancel()
        if times := [t for row in current.values() for t in (row.start, row.end) if t > now]:
            self._timer = self._hub.clock.call_later(
                min(min(times) - now, LOOK_AGAIN), self._review
            )
        with suppress(Refusal):  # on a full disk they go the next time
            for id in self._shelf.items.keys() - current.keys():
                self._shelf.remove(id)
