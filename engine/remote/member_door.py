"""A member's Unix socket: it says where the head is, and carries the calls of jobs there."""

from __future__ import annotations

import asyncio
from collections import Counter
from contextlib import suppress

from engine.model.base import Refusal
from engine.remote.member import Member
from engine.runtime.accounts import CONNECTIONS_PER_USER, door_mode, identify
from engine.runtime.service import Part
from engine.wire import frames, unix
from engine.wire.frames import Frame


class MemberDoor(Part):
    def __init__(self, member: Member) -> None:
        super().__init__()
        self._member = member
        self._path = member.folder.member_door(member.host)
        self._visits: Counter[int] = Counter()

    async def start(self) -> None:
        listener = unix.listen(self._path, door_mode())
        self._server = await asyncio.start_unix_server(self._connected, sock=listener)

    def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.spawn(self._receive(reader, writer))

    async def stop(self) -> None:
        self._server.close()
        self._path.unlink(missing_ok=True)
        await super().stop()

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        _, uid, gid = unix.peer(writer.get_extra_info("socket"))
        self._visits[uid] += 1
        try:
            if self._visits[uid] > CONNECTIONS_PER_USER:
                return
            with suppress(OSError):
                writer.write(frames.pack(Frame(0, frames.DONE, self._member.whereabouts())))
                if data := await reader.read(1 << 16):
                    await self._relay(identify(uid, gid).user, data, reader, writer)
        except Refusal as refusal:
            # The first call on a connection is always number 1.
            writer.write(frames.pack(Frame.refusing(1, refusal)))
        finally:
            self._visits[uid] -= 1
            writer.close()

    async def _relay(
        self, user: str, data: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        link = await self._member.relay(user)
        head_reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(head_reader)
        link.transport.set_protocol(protocol)
        protocol.connection_made(link.transport)
        loop = asyncio.get_running_loop()
        head_writer = asyncio.StreamWriter(link.transport, protocol, head_reader, loop)
        head_writer.write(data)
        await asyncio.gather(_copy(reader, head_writer), _copy(head_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
