"""One client's calls, however they arrive."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from msgspec import MsgspecError

from engine import __version__
from engine.model.base import Caller, Change, Refusal
from engine.model.session import Hello, Watch
from engine.runtime.hub import Hub
from engine.runtime.service import log
from engine.wire.frames import DONE, MORE, REFUSED, STOP, Frame

OPEN_CALLS_LIMIT = 256


class Session:
    def __init__(
        self, hub: Hub, caller: Callable[[bool], Caller], send: Callable[[Frame], Awaitable[None]]
    ) -> None:
        """`caller` is asked for each request, so that a manager who is struck off is none."""
        self._hub = hub
        self._caller = caller
        self._send = send
        self._read_only: bool | None = None  # None until greeted
        self._calls: dict[int, asyncio.Task[None]] = {}

    def receive(self, frame: Frame) -> bool:
        """False if the client is to be cut off."""
        if frame.name == STOP:
            if task := self._calls.get(frame.id):
                task.cancel()
            return True
        if frame.id in self._calls or len(self._calls) >= OPEN_CALLS_LIMIT:
            return False
        task = self._calls[frame.id] = asyncio.create_task(self._answer(frame))
        task.add_done_callback(lambda _: self._calls.pop(frame.id))
        return True

    def close(self) -> None:
        for task in self._calls.values():
            task.cancel()

    async def _answer(self, frame: Frame) -> None:
        try:
            await self._serve(frame)
        except Refusal as refusal:
            await self._send(Frame(frame.id, REFUSED, (str(refusal), refusal.code)))
        except Exception as fault:
            log.exception("%s failed", frame.name)
            text = f"the head failed on {frame.name}: {fault!r}; its server.log has the details"
            await self._send(Frame(frame.id, REFUSED, (text, 0)))

    async def _serve(self, frame: Frame) -> None:
        door = self._hub.door
        try:
            request = frame.decoded(door.kind(frame.name))
        except (MsgspecError, UnicodeDecodeError, RecursionError) as error:
            raise Refusal(f"a malformed {frame.name} request: {error}") from error
        if self._read_only is None:
            self._greet(request)
        asking = door.ask(self._caller(bool(self._read_only)), request)
        if isinstance(request, Watch):
            async with aclosing(await asking) as stream:
                async for changes in stream:
                    await self._send(Frame(frame.id, MORE, changes))
        else:
            # A change goes through even if its caller hangs up meanwhile.
            reply = await (asyncio.shield(asking) if isinstance(request, Change) else asking)
            await self._send(Frame(frame.id, DONE, reply))

    def _greet(self, request: object) -> None:
        if not isinstance(request, Hello):
            raise Refusal("a connection begins with Hello")
        if request.version != __version__:
            raise Refusal(
                f"this is pse-console {request.version} but the head runs {__version__}: "
                "install the same version on both, then restart the head"
            )
        self._read_only = request.read_only
