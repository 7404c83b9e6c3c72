"""Reads a piece of a file. As a program, it does so with the rights of the job's submitter."""

from __future__ import annotations

import os
import stat
import sys

from msgspec import msgpack

from engine.keeper.rights import become
from engine.model.base import Refusal
from engine.model.keeping import Output, ReadOutput
from engine.model.text import decode


def read_piece(path: bytes, offset: int, size: int) -> Output:
    try:
        # Looking first, since merely opening a FIFO or a device has effects.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Refusal(f"the output went to {decode(path)}, which is not a file")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", 0) as file:
            total = os.fstat(file.fileno()).st_size
            start = max(0, total + offset) if offset < 0 else min(offset, total)
            data = os.pread(file.fileno(), max(0, min(size, total - start)), start)
    except FileNotFoundError:
        return Output(b"", 0, 0)
    except OSError as error:
        raise Refusal(f"cannot read {decode(path)}: {error.strerror}") from error
    return Output(data, start, total)


def main() -> None:
    question = msgpack.decode(sys.stdin.buffer.read(), type=ReadOutput)
    answer: Output | str
    try:
        become(question.account)
        answer = read_piece(question.path, question.offset, question.size)
    except Refusal as refusal:
        answer = str(refusal)
    sys.stdout.buffer.write(msgpack.encode(answer))


if __name__ == "__main__":
    main()
