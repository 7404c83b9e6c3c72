"""A head in a thread of the caller's process, and the transport that reaches it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from engine.client import Disconnected
from engine.head.head import Head
from engine.head.session import Session
from engine.runtime.service import log_loop_faults
from engine.wire.frames import Frame

# Answers on their way to the client: few, so that changes are merged while it is busy.
BACKLOG = 16

Runner = Callable[[Callable[[Head], None]], Awaitable[None]]


class Embedded:
    def __init__(self, run: Runner) -> None:
        """Returns once the head is ready, or raises what stopped it."""
        self._transports: list[MemoryTransport] = []
        ready: Future[Head] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._main(run, ready)))
        self._thread.daemon = True
        self._thread.start()
        self.head = ready.result()

    async def _main(self, run: Runner, ready: Future[Head]) -> None:
        self._loop = asyncio.get_running_loop()
        log_loop_faults()
        try:
            await run(ready.set_result)
        except Exception as error:
            if ready.done():
                raise
            ready.set_exception(error)
        finally:
            for transport in self._transports:
                transport.close()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def transport(self) -> MemoryTransport:
        self._transports.append(MemoryTransport(self.head, self._loop))
        return self._transports[-1]

    def stop(self) -> None:
        with suppress(RuntimeError):  # the loop has closed already
            self._loop.call_soon_threadsafe(self.head.stopping.set)
        self._thread.join()


class MemoryTransport:
    """Records are immutable, so they cross between the threads as they are."""

    def __init__(self, head: Head, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._answers: SimpleQueue[Frame | None] = SimpleQueue()
        self._taken = asyncio.Event()
        caller = partial(head.front.authorise, head.hub.caller)
        self._session = Session(head.hub, caller, self)

    def write(self, frame: Frame) -> None:
        self._answers.put(frame)

    async def room(self) -> None:
        while self._answers.qsize() >= BACKLOG:
            self._taken.clear()
            await self._taken.wait()

    def send(self, frame: Frame) -> None:
        self._call(partial(self._session.receive, frame))

    def receive(self) -> Iterable[Frame]:
        frame = self._answers.get()
        if frame is None:
            self._answers.put(None)
            raise Disconnected("the head has stopped")
        self._call(self._taken.set)
        return [frame]

    def close(self) -> None:
        self._call(self._session.close)
        self._answers.put(None)

    def _call(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the head has stopped, which `receive` reports
            self._loop.call_soon_threadsafe(callback)
