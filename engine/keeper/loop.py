"""The keeper's event loop. asyncio is slower to start, and not made to be forked."""

from __future__ import annotations

import heapq
import select
import sys
import time
from collections.abc import Callable
from itertools import count

from engine.keeper.processes import Census

Callback = Callable[[], object]


class Timer:
    __slots__ = ("callback",)

    def __init__(self, callback: Callback | None = None) -> None:
        self.callback = callback  # None once it is cancelled or has fired

    def cancel(self) -> None:
        self.callback = None


class Loop:
    def __init__(self) -> None:
        self._poll = select.epoll()
        self._watched: dict[int, Callback] = {}
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = count()
        self._census: Census | None = None

    def watch(self, descriptor: int, callback: Callback) -> None:
        self._watched[descriptor] = callback
        self._poll.register(descriptor, select.EPOLLIN)

    def watch_writing(self, descriptor: int, wanted: bool) -> None:
        self._poll.modify(descriptor, select.EPOLLIN | (select.EPOLLOUT if wanted else 0))

    def unwatch(self, descriptor: int) -> None:
        if self._watched.pop(descriptor, None):
            self._poll.unregister(descriptor)

    def later(self, seconds: float, callback: Callback) -> Timer:
        timer = Timer(callback)
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), timer))
        return timer

    def drop_cancelled(self) -> None:
        self._timers = sorted(entry for entry in self._timers if entry[2].callback)

    def census(self) -> Census:
        """Shared by all that one event, or the timers of one moment, set off."""
        self._census = self._census or Census()
        return self._census

    def turn(self) -> None:
        """There is always a timer."""
        for descriptor, _ in self._poll.poll(max(0, self._timers[0][0] - time.monotonic()), 64):
            self._census = None
            _call(self._watched.get(descriptor))
        self._census, now = None, time.monotonic()
        while self._timers[0][0] <= now:
            timer = heapq.heappop(self._timers)[2]
            callback, timer.callback = timer.callback, None
            _call(callback)


def _call(callback: Callback | None) -> None:
    """A fault with one job must not cost the others their keeper."""
    try:
        if callback:
            callback()
    except Exception:
        sys.excepthook(*sys.exc_info())
