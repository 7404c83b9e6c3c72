"""The record of who did what."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress

from engine.model.base import Caller, Link, Refusal
from engine.model.hooks import Hook, HookRun
from engine.model.session import Event, EventHistory
from engine.runtime.clock import Clock
from engine.runtime.tables import Table
from engine.store import Journal, Store

SHOWN = 2_000
KEPT = 1_000_000
PIECE = 2_000  # read between two turns of the loop


class Events:
    def __init__(self, table: Table[Event], store: Store, clock: Clock) -> None:
        self._table = table
        self._store = store
        self._clock = clock
        self._journal = Journal(store, "events", Event, KEPT)
        self._reading = asyncio.Lock()  # so that many readers take no more memory than one
        table.visible = _visible
        table.replace_all(self._journal.last(SHOWN))

    def record(self, caller: Caller | None, text: str, subject: Link | None = None) -> None:
        """Without a caller, it is something that the engine noticed."""
        user = "pse" if caller is None else caller.actor
        run = caller.hook_run if caller else ""
        event = Event(self._journal.next_id, self._clock.time(), user, text, subject, run)
        self._journal.append(event)
        self._table.put(event)
        self._table.remove(str(event.id - SHOWN))
        if caller and not caller.hook:
            # The change itself is made. On a full disk its record waits for room.
            with suppress(Refusal):
                self._store.commit()

    async def history(self, caller: Caller, request: EventHistory) -> list[Event]:
        limit, before = min(request.limit, request.MOST), request.before
        found: list[Event] = []  # newest first
        async with self._reading:
            while len(found) < limit and (piece := self._journal.last(PIECE, before)):
                found += filter(_visible(caller), reversed(piece))
                before = piece[0].id
                await asyncio.sleep(0)
        return found[:limit][::-1]


def _visible(caller: Caller) -> Callable[[Event], bool] | None:
    if caller.manager:
        return None
    return lambda event: not event.subject or event.subject.table not in (Hook.table, HookRun.table)
