"""The agent's end of the link to its keeper, which it starts if there is none."""

from __future__ import annotations

import asyncio
import os
import socket
import subprocess
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from engine.keeper.home import Home
from engine.keeper.messages import Sample
from engine.model.base import Message, Question, Refusal
from engine.model.keeping import Holdings, OtherHosts, Progress
from engine.model.parts import PartsHeld
from engine.runtime.helpers import python_module
from engine.wire import unix
from engine.wire.connection import Connection
from engine.wire.frames import REPLY_LIMIT, Frame

T = TypeVar("T")

FROM_KEEPER = {kind.__name__: kind for kind in (Holdings, OtherHosts, Progress, PartsHeld, Sample)}


class KeeperLink(Connection):
    def __init__(self, receive: Callable[[Message], None]) -> None:
        super().__init__(REPLY_LIMIT)
        self.lost = asyncio.Event()
        self.heard = False
        self._receive = receive
        self._ids = count(1)
        self._asked: dict[int, tuple[Any, asyncio.Future[Any]]] = {}

    def tell(self, message: Message) -> None:
        self.write(Frame(0, type(message).__name__, message))

    def ask(self, question: Question[T]) -> asyncio.Future[T]:
        """Sent at once, so that it keeps its place among the messages."""
        id, answer = next(self._ids), asyncio.get_running_loop().create_future()
        self._asked[id] = (question.reply_type(), answer)
        self.write(Frame(id, type(question).__name__, question))
        return answer

    def frame_received(self, frame: Frame) -> None:
        self.heard = True
        if not frame.id:
            self._receive(frame.decoded(FROM_KEEPER[frame.name]))
            return
        reply_type, answer = self._asked.pop(frame.id)
        if not answer.done():
            answer.set_result(frame.decoded(reply_type))

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set()
        for _, answer in self._asked.values():
            if not answer.done():
                answer.set_exception(Refusal("the host's keeper went away before it answered"))


async def connect(home: Home, machine: str, receive: Callable[[Message], None]) -> KeeperLink:
    try:
        connection = unix.connect(home.socket)
    except OSError:
        connection = await _start_keeper(home, machine)
    loop = asyncio.get_running_loop()
    return (await loop.create_unix_connection(lambda: KeeperLink(receive), sock=connection))[1]


async def _start_keeper(home: Home, machine: str) -> socket.socket:
    ours, theirs = socket.socketpair()
    launching = asyncio.get_running_loop().run_in_executor(None, _launch, home, machine, theirs)
    try:
        await asyncio.shield(launching)  # it runs even if this is cancelled, and closes `theirs`
    except BaseException:
        ours.close()
        raise
    return ours


def _launch(home: Home, machine: str, connection: socket.socket) -> None:
    with connection:
        home.make()
        with open(os.open(home.log, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600), "wb") as log:
            subprocess.run(
                python_module("engine.keeper", str(home.folder.root), machine),
                stdin=connection.fileno(),
                stdout=log,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
