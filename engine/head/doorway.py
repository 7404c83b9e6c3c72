"""The Unix socket through which other processes reach the head."""

from __future__ import annotations

import asyncio
import os
from collections import Counter
from functools import partial

from engine.head.front import Front
from engine.head.session import Session
from engine.runtime.accounts import identify
from engine.runtime.hub import Service
from engine.wire import unix
from engine.wire.connection import Connection
from engine.wire.frames import REQUEST_LIMIT, Frame

CONNECTIONS_PER_USER = 2_000


class Doorway(Service):
    def __init__(self, front: Front) -> None:
        super().__init__(front.hub)
        self.front = front
        self.visitors: set[Visitor] = set()
        self.visits: Counter[int] = Counter()

    async def start(self) -> None:
        # Daemons that cannot become another user serve their own user alone.
        listener = unix.listen(self.hub.folder.door, 0o666 if os.getuid() == 0 else 0o600)
        loop = asyncio.get_running_loop()
        self._server = await loop.create_unix_server(
            partial(Visitor, self), sock=listener, backlog=CONNECTIONS_PER_USER
        )

    async def stop(self) -> None:
        self._server.close()
        self.hub.folder.door.unlink(missing_ok=True)
        await asyncio.sleep(0.01)  # lets the answer to `Shutdown` out
        for visitor in list(self.visitors):
            visitor.transport.abort()
        await asyncio.sleep(0)


class Visitor(Connection):
    def __init__(self, doorway: Doorway) -> None:
        super().__init__(REQUEST_LIMIT)
        self._doorway = doorway

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        doorway = self._doorway
        _, self._uid, gid = unix.peer(transport.get_extra_info("socket"))
        caller = partial(doorway.front.authorise, identify(self._uid, gid))
        self._session = Session(doorway.hub, caller, self._answer)
        doorway.visitors.add(self)
        doorway.visits[self._uid] += 1
        served = os.getuid() == 0 or self._uid in (0, os.getuid())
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
        self.send(frame)
