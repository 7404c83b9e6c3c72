"""One client's calls, however they arrive."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import Protocol

from msgspec import MsgspecError, Raw

from engine import __version__
from engine.model.base import Caller, Change, Refusal
from engine.model.session import Hello, Watch
from engine.runtime.hub import Hub
from engine.runtime.service import log
from engine.wire.frames import DONE, MORE, PING, Frame

OPEN_CALLS_LIMIT, OPEN_BYTES_LIMIT = 256, 64 << 20


class Outlet(Protocol):
    def write(self, frame: Frame) -> None: ...

    async def room(self) -> None:
        """Awaited before an answer is made, so that none pile up for a stalled reader."""


class Session:
    def __init__(self, hub: Hub, caller: Callable[[bool], Caller], outlet: Outlet) -> None:
        """`caller` is asked for each request, so that a manager who is struck off is none."""
        self._hub = hub
        self._caller = caller
        self._outlet = outlet
        self._read_only: bool | None = None  # None until greeted
        self._hook_run = ""
        self._calls: dict[int, asyncio.Task[None]] = {}
        self.held = 0  # bytes of the requests that are open

    def receive(self, frame: Frame) -> bool:
        """False if the client is to be cut off."""
        if frame.name == PING:
            self._outlet.write(Frame(0, PING, None))
            return True
        full = len(self._calls) >= OPEN_CALLS_LIMIT or self.held > OPEN_BYTES_LIMIT
        if full or frame.id in self._calls:
            return False
        task = self._calls[frame.id] = asyncio.create_task(self._answer(frame))
        size = len(frame.body) if isinstance(frame.body, Raw) else 0
        self.held += size
        task.add_done_callback(lambda _: self._forget(frame.id, size))
        return True

    def _forget(self, id: int, size: int) -> None:
        del self._calls[id]
        self.held -= size

    def close(self) -> None:
        for task in self._calls.values():
            task.cancel()

    async def _answer(self, frame: Frame) -> None:
        await self._outlet.room()
        try:
            await self._serve(frame)
        except Refusal as refusal:
            self._outlet.write(Frame.refusing(frame.id, refusal))
        except Exception as fault:
            log.exception("%s failed", frame.name)
            text = f"the head failed on {frame.name}: {fault!r}; its server.log has the details"
            self._outlet.write(Frame.refusing(frame.id, Refusal(text)))

    async def _serve(self, frame: Frame) -> None:
        door = self._hub.door
        try:
            request = frame.decoded(door.kind(frame.name))
        except (MsgspecError, UnicodeDecodeError, RecursionError) as error:
            raise Refusal(f"a malformed {frame.name} request: {error}") from error
        if self._read_only is None:
            self._greet(request)
        caller = self._hub.within_run(self._caller(bool(self._read_only)), self._hook_run)
        asking = door.ask(caller, request)
        if isinstance(request, Watch):
            async with aclosing(await asking) as stream:
                async for changes in stream:
                    self._outlet.write(Frame(frame.id, MORE, changes))
                    await self._outlet.room()
        else:
            # A change goes through even if its caller hangs up meanwhile.
            reply = await (asyncio.shield(asking) if isinstance(request, Change) else asking)
            self._outlet.write(Frame(frame.id, DONE, reply))

    def _greet(self, request: object) -> None:
        if not isinstance(request, Hello):
            raise Refusal("a connection begins with Hello")
        if request.version != __version__:
            raise Refusal(
                f"this is pse-console {request.version} but the head runs {__version__}: "
                "install the same version on both, then restart the head"
            )
        self._read_only, self._hook_run = request.read_only, request.hook_run
