"""Reading and deleting jobs' output."""

from __future__ import annotations

import asyncio
import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress

from msgspec import msgpack
from msgspec.structs import replace

from engine.farmd import peek
from engine.keeper.home import Home, output_name
from engine.model.base import Refusal
from engine.model.job_requests import LOG_CHUNK_LIMIT
from engine.model.keeping import Output, ReadOutput
from engine.model.text import decode
from engine.runtime.helpers import python_module

READ_SECONDS = 20


async def read(home: Home, question: ReadOutput) -> Output:
    size = min(question.size, LOG_CHUNK_LIMIT)
    if question.path:
        return await _read_as_submitter(replace(question, size=size))
    path = os.fsencode(home.output(question.id))
    return await asyncio.to_thread(peek.read_piece, path, question.offset, size)


def expire(home: Home, before: float, running: Iterable[str]) -> None:
    spared = set(map(output_name, running))
    with suppress(FileNotFoundError), os.scandir(home.outputs) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.name not in spared and entry.stat().st_mtime < before:
                    os.unlink(entry.path)


async def _read_as_submitter(question: ReadOutput) -> Output:
    """In a process, which can give up its rights, and be left behind on a hung mount."""
    reader = await asyncio.create_subprocess_exec(
        *python_module(peek.__name__), stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/"
    )
    try:
        async with asyncio.timeout(READ_SECONDS):
            printed, _ = await reader.communicate(msgpack.encode(question))
    except TimeoutError:
        printed = b""
    finally:
        if reader.returncode is None:
            with suppress(ProcessLookupError):
                reader.kill()
    if reader.returncode != 0 or not printed:
        raise Refusal(
            f"{decode(question.path)} on {question.host} does not answer; is its mount hung?"
        )
    answer: Output | str = msgpack.decode(printed, type=Output | str)
    if isinstance(answer, str):
        raise Refusal(answer)
    return answer
