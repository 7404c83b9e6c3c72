"""A frame is four bytes of length, then `[id, name, body]` in MessagePack.

A call carries its request's name. Its answers have the same id and one of the names below.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import DecodeError, Raw, Struct, msgpack

from engine.model.base import Refusal

MORE = "more"  # an answer, with more to come
DONE = "done"  # the last answer
REFUSED = "refused"  # the body is the text and the code
PING = "ping"  # a sign of life, with id 0: the head returns a client's

# Over SSH, frames begin after this: a shell's start-up files may print before it.
BRIDGE_MARK = b"\0pse bridge\0"

HEADER = 4
REQUEST_LIMIT = 16 << 20
REPLY_LIMIT = 1 << 30


class BrokenFrame(Exception):
    pass


class Frame(Struct, array_like=True):
    id: int
    name: str
    body: Any  # as it was sent, within a process; else `Raw`

    def decoded(self, kind: Any) -> Any:
        return msgpack.decode(self.body, type=kind) if isinstance(self.body, Raw) else self.body

    @classmethod
    def refusing(cls, id: int, refusal: Refusal) -> Frame:
        return cls(id, REFUSED, (str(refusal), refusal.code))

    def refusal(self) -> Refusal:
        """That of a frame named `REFUSED`."""
        return Refusal(*self.decoded(tuple[str, int]))


_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(tuple[int, str, Raw]).decode


def pack(frame: Frame) -> bytes:
    data = _encode(frame)
    return len(data).to_bytes(HEADER) + data


class Unpacker:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._buffer = bytearray()

    @property
    def held(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes | memoryview) -> Iterator[Frame]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= HEADER:
            size = int.from_bytes(buffer[:HEADER])
            if size > self.limit:
                raise BrokenFrame(f"a frame of {size:,} bytes is over the limit of {self.limit:,}")
            if len(buffer) < HEADER + size:
                return
            packed = buffer[HEADER : HEADER + size]
            del buffer[: HEADER + size]
            try:
                frame = Frame(*_decode(packed))
            except (DecodeError, RecursionError, UnicodeDecodeError) as error:
                raise BrokenFrame(f"a broken frame: {error}") from error
            yield frame
