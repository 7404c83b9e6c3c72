"""Messages between the head and its agents. Each end has an exchange."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from engine.model.base import Message, Question, Refusal
from engine.runtime.service import Part, settled

T = TypeVar("T")


class Peer(Protocol):
    def send(self, message: Message) -> None: ...
    async def ask(self, question: Question[T]) -> T: ...


class Exchange:
    def __init__(self) -> None:
        self.peers: dict[str, Peer] = {}  # by the host whose agent is at one end
        self.handlers: dict[type[Message], Callable[[Any], Any]] = {}
        self.kinds: dict[str, type[Message]] = {}  # by their names on the wire
        self._parts: list[Part] = []

    def add(self, part: Part) -> None:
        self._parts.append(part)
        self.handlers.update((k, h) for k, h in part.handlers() if issubclass(k, Message))
        self.kinds = {kind.__name__: kind for kind in self.handlers}

    def join(self, host: str, peer: Peer) -> None:
        self.peers[host] = peer
        for part in self._parts:
            part.joined(host)

    def leave(self, host: str) -> None:
        if self.peers.pop(host, None):
            for part in self._parts:
                part.left(host)

    def send(self, message: Message) -> None:
        """Without a link the message is dropped: a part sends its state again in `joined`."""
        if peer := self.peers.get(message.host):
            peer.send(message)

    async def ask(self, question: Question[T]) -> T:
        if peer := self.peers.get(question.host):
            return await peer.ask(question)
        raise Refusal(f"there is no link between the head and {question.host}")

    def receive(self, message: Message) -> Any:
        """A plain message has a plain handler, so that messages are handled in order."""
        if handler := self.handlers.get(type(message)):
            return handler(message)
        return None


class InProcess:
    """The peer whose exchange is in this process."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._loop = asyncio.get_running_loop()

    def send(self, message: Message) -> None:
        self._loop.call_soon(self._exchange.receive, message)

    async def ask(self, question: Question[T]) -> T:
        await asyncio.sleep(0)  # after the messages sent before it
        reply: T = await settled(self._exchange.receive(question))
        return reply
