"""The one client, whatever carries its frames: this process, a Unix socket or SSH."""

from __future__ import annotations

import os
import socket
import struct
from _thread import allocate_lock
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, Protocol, TypeVar

from engine import __version__
from engine.model.base import Record, Refusal, Request, Row
from engine.model.hook_mark import READ_ONLY_VARIABLE, enclosing_run
from engine.model.session import Hello, Read, Welcome
from engine.wire import frames, unix
from engine.wire.frames import BrokenFrame, Frame, Unpacker

T = TypeVar("T")
R = TypeVar("R", bound=Row)

# A head that has been quiet for this long is pinged, and given up after so many pings.
QUIET_SECONDS, PINGS = 3, 4


class Disconnected(Refusal):
    """There is no link to the head, or no longer."""


class Hung(Disconnected):
    """The other end is there, but does not answer."""


class Login(Record, frozen=True):
    """Where and how a job that is submitted through a client starts."""

    folder: bytes
    environment: dict[bytes, bytes]
    umask: int

    @classmethod
    def here(cls) -> Login:
        umask = os.umask(0o077)
        os.umask(umask)
        return cls(os.getcwdb(), dict(os.environb), umask)


class Transport(Protocol):
    def send(self, frame: Frame) -> None: ...
    def close(self) -> None: ...

    def receive(self) -> Iterable[Frame]:
        """Blocks until something arrives, or raises `Disconnected`."""


class SocketTransport:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._unpacker = Unpacker(frames.REPLY_LIMIT)
        self._sending = allocate_lock()
        # Unlike `settimeout`, this leaves a large request all the time that it needs.
        quiet = struct.pack("ll", *divmod(int(QUIET_SECONDS * 1e6), 1_000_000))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, quiet)

    @property
    def pid(self) -> int:
        """Of the process that listens, as this process sees it."""
        return unix.peer(self._socket)[0]

    def send(self, frame: Frame) -> None:
        data = frames.pack(frame)
        if len(data) > frames.REQUEST_LIMIT:
            raise Refusal(f"the request is larger than {frames.REQUEST_LIMIT >> 20} MB")
        try:
            with self._sending:
                self._socket.sendall(data)
        except OSError as error:
            raise self.lost(str(error.strerror)) from error

    def receive(self) -> Iterable[Frame]:
        try:
            if data := self._hear():
                return list(self._unpacker.feed(data))
        except (OSError, BrokenFrame) as error:
            raise self.lost(str(error)) from error
        raise self.lost("it closed the connection")

    def _hear(self) -> bytes:
        for _ in range(1 + PINGS):
            try:
                return self._socket.recv(1 << 18)
            except BlockingIOError:
                self.send(Frame(0, frames.PING, None))
        silence = QUIET_SECONDS * (1 + PINGS)
        raise Hung(f"no answer for {silence:g} s: the daemons hang, or their process is stopped")

    def lost(self, cause: str) -> Disconnected:
        return Disconnected(f"lost the link to the head: {cause}")

    def notice(self, kind: type[T]) -> T:
        """What the other end says unasked, before any call."""
        while not (arrived := list(self.receive())):
            pass
        notice: T = arrived[0].decoded(kind)
        return notice

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that is in `receive`
        self._socket.close()


class Client:
    """A command uses `call`. The console uses `start` from any thread, and `pump` from one."""

    def __init__(
        self, transport: Transport, read_only: bool = False, login: Login | None = None
    ) -> None:
        self._transport = transport
        self._login = login
        self._ids = count(1)
        self._open: dict[int, tuple[Any, Callable[[Any], object], Callable[[Refusal], object]]] = {}
        read_only = read_only or os.environ.get(READ_ONLY_VARIABLE) == "1"
        try:
            self.welcome: Welcome = self.call(Hello(__version__, read_only, enclosing_run()))
        except Refusal:
            self.close()
            raise

    def login(self) -> Login:
        """This process's folder and environment or, over SSH, those of the login there."""
        return self._login or Login.here()

    def start(
        self,
        request: Request[T],
        on_reply: Callable[[T], object],
        on_refusal: Callable[[Refusal], object],
    ) -> None:
        """The callbacks run inside `pump`."""
        id = next(self._ids)
        self._open[id] = (request.reply_type(), on_reply, on_refusal)
        try:
            self._transport.send(Frame(id, type(request).__name__, request))
        except Refusal:
            self._open.pop(id, None)
            raise

    def pump(self) -> None:
        """Hands out the next answers. A lost link refuses every open request, and is raised."""
        try:
            arrived = self._transport.receive()
        except Disconnected as lost:
            while self._open:
                _, (_, _, on_refusal) = self._open.popitem()
                on_refusal(lost)
            raise
        for frame in arrived:
            more = frame.name == frames.MORE
            if waiting := self._open.get(frame.id) if more else self._open.pop(frame.id, None):
                reply_type, on_reply, on_refusal = waiting
                if frame.name == frames.REFUSED:
                    on_refusal(frame.refusal())
                else:
                    on_reply(frame.decoded(reply_type))

    def call(self, request: Request[T]) -> T:
        replies: list[T] = []
        refusals: list[Refusal] = []
        self.start(request, replies.append, refusals.append)
        while not replies and not refusals:
            self.pump()
        if refusals:
            raise refusals[0]
        return replies[0]

    def read(self, row: type[R]) -> list[R]:
        return self.call(Read(row.table))

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
