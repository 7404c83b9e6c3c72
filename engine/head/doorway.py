"""The Unix socket through which other processes reach the head."""

from __future__ import annotations

import asyncio
from collections import Counter
from functools import partial
from pathlib import Path

from engine.head.front import Front
from engine.head.session import Session
from engine.model.base import Caller
from engine.runtime.accounts import door_mode, identify
from engine.runtime.hub import Service
from engine.wire import unix
from engine.wire.connection import Connection
from engine.wire.frames import REQUEST_LIMIT, Frame

CONNECTIONS_PER_USER = 2_000


class Doorway(Service):
    def __init__(self, front: Front, path: Path) -> None:
        super().__init__(front.hub)
        self.front = front
        self.visitors: set[Visitor] = set()
        self.visits: Counter[int] = Counter()
        self._path = path

    async def start(self) -> None:
        self._server = await asyncio.get_running_loop().create_unix_server(
            partial(Visitor, self, None),
            sock=unix.listen(self._path, door_mode()),
            backlog=CONNECTIONS_PER_USER,
        )

    def visit(self, transport: asyncio.Transport, caller: Caller) -> None:
        """Takes over a connection whose caller is known already."""
        visitor = Visitor(self, caller)
        transport.set_protocol(visitor)
        visitor.connection_made(transport)

    async def stop(self) -> None:
        self._server.close()
        self._path.unlink(missing_ok=True)
        for visitor in self.visitors:
            visitor.transport.pause_reading()

    def hang_up(self) -> None:
        """The last thing that a head does, so that `pse down` can wait for it."""
        for visitor in list(self.visitors):
            visitor.transport.abort()


class Visitor(Connection):
    def __init__(self, doorway: Doorway, caller: Caller | None) -> None:
        super().__init__(REQUEST_LIMIT)
        self._doorway = doorway
        self._caller = caller

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        doorway = self._doorway
        caller = self._caller or identify(*unix.peer(transport.get_extra_info("socket"))[1:])
        self._uid = caller.uid
        self._session = Session(doorway.hub, partial(doorway.front.authorise, caller), self._answer)
        doorway.visitors.add(self)
        doorway.visits[self._uid] += 1
        own = doorway.hub.caller.uid
        served = own == 0 or self._uid in (0, own)
        if not served or doorway.visits[self._uid] > CONNECTIONS_PER_USER:
            self.transport.abort()

    def frame_received(self, frame: Frame) -> None:
        if not self.transport.is_closing() and not self._session.receive(frame):
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._doorway.visitors.discard(self)
        self._doorway.visits[self._uid] -= 1
        self._session.close()

    async def _answer(self, frame: Frame) -> None:
        # Waiting first keeps a stalled reader's answers from piling up as bytes.
        while not self.writable.is_set():
            await self.writable.wait()
        self.write(frame)
