"""Keeps tables fresh with as few calls as will do, since sites forbid hammering a scheduler."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from engine.model.base import Refusal
from engine.runtime.hub import Service
from engine.runtime.service import log
from engine.runtime.tables import Table
from engine.schedulers.site.commands import Commands

HURRIED = 0.5  # the pause after an action; it doubles back to the usual one
RETRY = 10.0  # bounds the pause after a failure
COST_FACTOR, COST_PAUSE = 5, 30.0  # a slow listing rests this many times its length, up to this
READ_GAP = 0.25  # between the polls that a shared head makes for its readers
UNWATCHED = 60.0  # a shared head's shortest pause while nobody watches


class Poller(Service):
    """Polls while one of its tables is watched, and for each read. An outage keeps the rows."""

    decides_rights = True
    busy_pause: float  # after a poll that found a change
    quiet_pause: float
    essential = True  # whether its failure is the scheduler's outage

    def __init__(
        self, commands: Commands, tables: Sequence[Table[Any]], after: Poller | None = None
    ) -> None:
        """It fills the first of `tables`, and adds to the others. `after` must load first."""
        super().__init__(commands.hub)
        self.commands = commands
        self.loaded = self.polling = False
        self.on_poll: list[Callable[[], None]] = []
        self._tables = tables
        self._after = after
        self._wake = asyncio.Event()
        self._readers: list[asyncio.Future[None]] = []
        self._polled = self._due = float("-inf")
        self._hurried_pause = float("inf")
        for table in tables:
            table.on_watch.append(self._wake.set)
        if tables:
            tables[0].refresh = self.refresh
            tables[0].set_loading(True)

    async def poll(self) -> bool:
        """Reads the scheduler into the tables, and says whether anything had changed."""
        raise NotImplementedError

    @property
    def watched(self) -> bool:
        return any(table.watched for table in self._tables)

    @property
    def live(self) -> bool:
        """Whether the tables are being kept fresh anyway."""
        return self.loaded and self.watched and not self.hub.tables.status.rows

    async def start(self) -> None:
        self.spawn(self._run())

    async def refresh(self) -> None:
        """Waits for a poll that begins after now, and raises what made it fail."""
        self._readers.append(asyncio.get_running_loop().create_future())
        self._wake.set()
        await self._readers[-1]

    async def current(self) -> None:
        if not self.live:
            await self.refresh()

    async def ready(self) -> None:
        if not self.loaded:
            await self.refresh()

    async def glance(self, seconds: float) -> None:
        """Refreshes, if that is quick and works."""
        with suppress(TimeoutError, Refusal):
            await asyncio.wait_for(self.refresh(), seconds)

    def hurry(self) -> None:
        """Something was changed: look at once, and then often while its effects unfold."""
        self._due, self._hurried_pause = float("-inf"), HURRIED
        self._wake.set()

    def shorten_pause(self, seconds: float) -> None:
        self._due = min(self._due, self._polled + seconds)
        self._wake.set()

    def _next_poll(self) -> float | None:
        shared = self.hub.has_folder
        if self._readers:
            return self._polled + (READ_GAP if shared else 0)
        if self.watched:
            return max(self._due, self._polled + READ_GAP)
        return max(self._due, self._polled + UNWATCHED) if shared else None

    async def _run(self) -> None:
        clock = self.hub.clock
        while True:
            self._wake.clear()
            when = self._next_poll()
            if when is None:
                await self._wake.wait()
            elif when > clock.monotonic():
                timer = clock.call_later(when - clock.monotonic(), self._wake.set)
                await self._wake.wait()
                timer.cancel()
            else:
                await self._round()

    async def _round(self) -> None:
        readers, self._readers = self._readers, []
        began, self._due = self.hub.clock.monotonic(), float("inf")
        self.polling = True
        changed, failure = await self._attempt()
        self.polling = False
        self._polled = self.hub.clock.monotonic()
        took = self._polled - began
        pause = self.busy_pause if changed else self.quiet_pause
        pause = max(pause, min(COST_FACTOR * took, COST_PAUSE))
        pause = min(pause, self._hurried_pause + took)
        if failure:
            pause = min(pause, RETRY) if self.essential else max(pause, RETRY)
        self._hurried_pause *= 2
        self._due = min(self._due, self._polled + pause)
        self._report(failure)
        for reader in readers:
            if reader.done():  # its caller has hung up
                continue
            if failure:
                reader.set_exception(failure)
            else:
                reader.set_result(None)

    def _report(self, failure: Refusal | None) -> None:
        """An outage that no later poll of ours would take back is ended by anyone's success."""
        if not failure:
            self.commands.report(self, "")
            self.commands.report(None, "")
        elif self.essential:
            self.commands.report(
                self if self.watched or self.hub.has_folder else None, str(failure)
            )

    async def _attempt(self) -> tuple[bool, Refusal | None]:
        try:
            if self._after:
                await self._after.ready()
            changed = await self.poll()
            for callback in self.on_poll:
                callback()
        except Refusal as refusal:
            return False, refusal
        except Exception as fault:
            log.exception("%s failed", type(self).__name__)
            return False, Refusal(
                f"cannot understand {self.commands.scheduler}'s answer: {fault!r}"
            )
        if not self.loaded and self._tables:
            self._tables[0].set_loading(False)
        self.loaded = True
        return changed, None
