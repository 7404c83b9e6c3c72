"""One TLS connection between an agent and a load server, from either end."""

from __future__ import annotations

import asyncio
import socket
from asyncio.sslproto import SSLProtocol
from itertools import count
from typing import Any, TypeVar

from msgspec import MsgspecError

from engine.model.base import Message, Question, Refusal
from engine.runtime.exchange import Exchange
from engine.runtime.service import log, settled
from engine.wire.connection import Connection
from engine.wire.frames import DONE, PING, REFUSED, BrokenFrame, Frame

T = TypeVar("T")

GREETING_LIMIT = 1 << 16
GREETING_SECONDS = 10
FRAME_LIMIT = 64 << 20
UNSENT_LIMIT = 128 << 20
SILENCE_SECONDS = 8
BEAT_SECONDS = 2

# asyncio gives each connection a buffer of 256 kB, where a TLS record has 16.
SSLProtocol.max_size = 1 << 15


class Link(Connection):
    """Subclasses take the first frame, and set `exchange` for the messages that follow it."""

    def __init__(self) -> None:
        super().__init__(GREETING_LIMIT)
        self.host = ""  # the host that the messages are about: the agent's
        self.exchange: Exchange | None = None
        self.closed = asyncio.Event()
        self._ids = count(1)
        self._asked: dict[int, asyncio.Future[Frame]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._greeted = False

    def first_frame(self, frame: Frame) -> None:
        raise NotImplementedError

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        certificate = transport.get_extra_info("peercert")
        self.certified: str = certificate["subject"][0][0][1]
        self.serial = int(certificate["serialNumber"], 16)
        _notice_silence(transport.get_extra_info("socket"))
        self._deadline = asyncio.get_running_loop().call_later(GREETING_SECONDS, self.cut)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        self.closed.set()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(Refusal(f"lost the link to {self.certified}"))
        for task in self._answering:
            task.cancel()

    def cut(self) -> None:
        self.transport.abort()

    def frame_received(self, frame: Frame) -> None:
        if self.transport.is_closing() or frame.name == PING:
            return
        try:
            if not self._greeted:
                self._greeted, self.unpacker.limit = True, FRAME_LIMIT
                self._deadline.cancel()
                self.first_frame(frame)
            elif frame.name not in (DONE, REFUSED):
                self._deliver(frame)
            elif (answer := self._asked.get(frame.id)) and not answer.done():
                answer.set_result(frame)
        except (MsgspecError, UnicodeDecodeError) as error:
            raise BrokenFrame(str(error)) from error

    def send(self, message: Message) -> None:
        self._write(Frame(0, type(message).__name__, message))

    async def ask(self, question: Question[T]) -> T:
        id = next(self._ids)
        self._asked[id] = asyncio.get_running_loop().create_future()
        try:
            self._write(Frame(id, type(question).__name__, question))
            frame = await self._asked[id]
        finally:
            del self._asked[id]
        if frame.name == REFUSED:
            raise frame.refusal()
        reply: T = frame.decoded(question.reply_type())
        return reply

    def _write(self, frame: Frame) -> None:
        self.write(frame)
        if self.transport.get_write_buffer_size() > UNSENT_LIMIT:
            self.cut()

    def _deliver(self, frame: Frame) -> None:
        kind = self.exchange.kinds.get(frame.name) if self.exchange else None
        if self.exchange is None or kind is None:
            if frame.id:
                self._write(Frame.refusing(frame.id, Refusal(f"{frame.name} is not taken here")))
            return
        message = frame.decoded(kind)
        if message.host != self.host or bool(frame.id) != isinstance(message, Question):
            raise BrokenFrame(f"{frame.name} about {message.host} on the link of {self.host}")
        if frame.id:
            task = asyncio.create_task(self._answer(frame.id, self.exchange, message))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
        else:
            # In the queue that tasks start from, so that it overtakes no question.
            asyncio.get_running_loop().call_soon(self.exchange.receive, message)

    async def _answer(self, id: int, exchange: Exchange, question: Question[Any]) -> None:
        try:
            self._write(Frame(id, DONE, await settled(exchange.receive(question))))
        except Refusal as refusal:
            self._write(Frame.refusing(id, refusal))
        except Exception as fault:
            log.exception("%s failed", type(question).__name__)
            self._write(Frame.refusing(id, Refusal(f"{type(question).__name__} failed: {fault!r}")))


def _notice_silence(connection: socket.socket) -> None:
    """The kernel then ends a link to a machine that is gone."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in {
        socket.TCP_KEEPIDLE: SILENCE_SECONDS // 2,
        socket.TCP_KEEPINTVL: 1,
        socket.TCP_USER_TIMEOUT: SILENCE_SECONDS * 1000,
    }.items():
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
