"""The Unix socket through which other processes reach the head."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from functools import partial
from pathlib import Path

from engine.head.front import Front
from engine.head.session import Session
from engine.model.base import Caller
from engine.runtime.accounts import CONNECTIONS_PER_USER, door_mode, identify
from engine.runtime.hub import Service
from engine.wire import unix
from engine.wire.connection import Connection
from engine.wire.frames import REQUEST_LIMIT, Frame

# Of unfinished requests and unread answers. Connections that hold only a little are left alone.
BYTES_PER_USER, LITTLE = 256 << 20, 1 << 16


class Doorway(Service):
    def __init__(self, front: Front, path: Path) -> None:
        super().__init__(front.hub)
        self.front = front
        self.visitors: defaultdict[int, set[Visitor]] = defaultdict(set)  # by uid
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
        for visitor in set().union(*self.visitors.values()):
            visitor.transport.pause_reading()

    def hang_up(self) -> None:
        """The last thing that a head does, so that `pse down` can wait for it."""
        for visitor in set().union(*self.visitors.values()):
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
        self._session = Session(doorway.hub, partial(doorway.front.authorise, caller), self)
        self._fellows = doorway.visitors[caller.uid]
        self._fellows.add(self)
        own = doorway.hub.caller.uid
        served = own == 0 or caller.uid in (0, own)
        if not served or len(self._fellows) > CONNECTIONS_PER_USER:
            self.transport.abort()

    def frame_received(self, frame: Frame) -> None:
        if not self.transport.is_closing() and not self._session.receive(frame):
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._fellows.discard(self)
        self._session.close()

    def buffer_updated(self, nbytes: int) -> None:
        super().buffer_updated(nbytes)
        self._keep_budget()

    def write(self, frame: Frame) -> None:
        if self.held > BYTES_PER_USER:
            self.transport.abort()
        super().write(frame)
        self._keep_budget()

    @property
    def held(self) -> int:
        if self.transport.is_closing():
            return 0
        return self.unpacker.held + self._session.held + self.transport.get_write_buffer_size()

    def _keep_budget(self) -> None:
        """The user's other connections are cut before the one that is being served."""
        if self.held > LITTLE:
            others = [other for other in self._fellows - {self} if other.held > LITTLE]
            others.sort(key=lambda other: other.held)
            excess = self.held + sum(other.held for other in others) - BYTES_PER_USER
            while excess > 0 and others:
                excess -= others[-1].held
                others.pop().transport.abort()
