import asyncio
import heapq
from itertools import count

from engine.runtime.clock import Clock


class ManualTimer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class ManualClock(Clock):
    """Moves only in `advance`. Add to `epoch` to make the wall clock jump."""

    def __init__(self):
        self.epoch = 1_800_000_000.0
        self.now = 0.0
        self._timers = []
        self._order = count()

    def time(self):
        return self.epoch + self.now

    def monotonic(self):
        return self.now

    def call_later(self, seconds, callback):
        timer = ManualTimer(callback)
        heapq.heappush(self._timers, (self.now + max(0, seconds), next(self._order), timer))
        return timer

    async def advance(self, seconds):
        end = self.now + seconds
        await settle()
        while self._timers and self._timers[0][0] <= end:
            self.now, _, timer = heapq.heappop(self._timers)
            if timer.callback:
                timer.callback()
                await settle()
        self.now = end


async def settle():
    """Lets the callbacks and tasks that are ready run, and those that they make ready."""
    for _ in range(20):
        await asyncio.sleep(0)
