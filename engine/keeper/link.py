"""The keeper's end of the link to its agent, which it never waits for."""

from __future__ import annotations

import socket
from collections.abc import Callable

from engine.keeper.loop import Loop
from engine.model.base import Message
from engine.wire.frames import DONE, REPLY_LIMIT, BrokenFrame, Frame, Unpacker, pack


class Link:
    def __init__(
        self,
        loop: Loop,
        connection: socket.socket,
        receive: Callable[[Link, Frame], None],
        lost: Callable[[], None],
    ) -> None:
        self._loop = loop
        self._connection = connection
        self._receive = receive
        self._lost = lost
        self._unpacker = Unpacker(REPLY_LIMIT)
        self._unsent = bytearray()
        self._blocked = False
        self.open = True
        connection.setblocking(False)
        loop.watch(connection.fileno(), self._ready)

    def send(self, message: Message) -> None:
        self._unsent += pack(Frame(0, type(message).__name__, message))

    def answer(self, id: int, reply: object) -> None:
        self._unsent += pack(Frame(id, DONE, reply))

    def flush(self) -> None:
        if not self._unsent:
            return
        try:
            del self._unsent[: self._connection.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.close()
            return
        if self._blocked != bool(self._unsent):
            self._blocked = bool(self._unsent)
            self._loop.watch_writing(self._connection.fileno(), self._blocked)

    def close(self) -> None:
        if self.open:
            self.open = False
            self._loop.unwatch(self._connection.fileno())
            self._connection.close()
            self._lost()

    def _ready(self) -> None:
        try:
            data = self._connection.recv(1 << 16)
            frames = list(self._unpacker.feed(data))
        except BlockingIOError:
            return
        except (OSError, BrokenFrame):
            data, frames = b"", []
        for frame in frames:
            self._receive(self, frame)
        if not data:
            self.close()
