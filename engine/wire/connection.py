"""Frames over an asyncio transport."""

from __future__ import annotations

import asyncio
import threading
from typing import cast

from engine.wire.frames import BrokenFrame, Frame, Unpacker, pack

_shared = threading.local()


class Connection(asyncio.BufferedProtocol):
    """Subclasses say what a frame, and the end, mean."""

    transport: asyncio.Transport

    def __init__(self, limit: int) -> None:
        self.unpacker = Unpacker(limit)
        self._writable = asyncio.Event()
        self._writable.set()
        # Each read is copied out at once, so a thread's connections can share a buffer.
        if not hasattr(_shared, "buffer"):
            _shared.buffer = memoryview(bytearray(1 << 18))
        self._buffer: memoryview = _shared.buffer

    def frame_received(self, frame: Frame) -> None:
        raise NotImplementedError

    def write(self, frame: Frame) -> None:
        if not self.transport.is_closing():
            self.transport.write(pack(frame))

    async def room(self) -> None:
        """Waits for the other end to take what was written."""
        while not self._writable.is_set():
            await self._writable.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        try:
            for frame in self.unpacker.feed(self._buffer[:nbytes]):
                self.frame_received(frame)
        except BrokenFrame:
            self.transport.abort()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()
