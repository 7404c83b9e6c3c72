"""Reads a job's output with the caller's rights. A hung mount never stalls the head."""

from __future__ import annotations

import asyncio
import errno
import os
import stat
import threading
from concurrent.futures import Future

from engine.model.base import Caller, Refusal
from engine.model.job_requests import LOG_CHUNK_LIMIT, LogChunk, ReadLog
from engine.model.jobs import ENDED, WAITING
from engine.model.text import decode
from engine.schedulers.site.commands import Commands, Words
from engine.schedulers.site.source import Found

APPEARS_WITHIN = 60  # seconds from a job's start, on a shared file system

# The data, its offset and the file's size; None if it is not a file.
Piece = tuple[bytes, int, int] | None


async def read_log(commands: Commands, caller: Caller, found: Found, request: ReadLog) -> LogChunk:
    job, path = found.job, found.output
    ended = job.state in ENDED
    if job.state in WAITING or not job.started:
        return LogChunk(b"", 0, 0, ended)
    if not path:
        raise Refusal(f"{commands.scheduler} names no output file for job {job.id}")
    own = caller.uid == os.getuid() and not commands.hub.has_folder
    try:
        piece = await (
            _in_thread(path, request) if own else _as_user(caller, commands, path, request)
        )
    except OSError as error:
        if error.strerror != os.strerror(errno.ENOENT):
            raise Refusal(f"cannot read {decode(path)}: {error.strerror}") from error
        if not ended and commands.hub.clock.time() - job.started < APPEARS_WITHIN:
            return LogChunk(b"", 0, 0, False)
        when = "" if ended else f"; {commands.scheduler} may deliver it only when the job ends"
        raise Refusal(
            f"the output of job {job.id}, {decode(path)}, is not on this machine{when}"
        ) from error
    if piece is None:
        raise Refusal(f"the output of job {job.id} goes to {decode(path)}, which keeps nothing")
    return LogChunk(*piece, ended)


def _span(request: ReadLog, total: int) -> tuple[int, int]:
    offset = max(0, total + request.offset) if request.offset < 0 else min(request.offset, total)
    return offset, max(0, min(request.size, LOG_CHUNK_LIMIT, total - offset))


async def _in_thread(path: bytes, request: ReadLog) -> Piece:
    """For the head's only user. Not `to_thread`: a console would wait for that as it quits."""
    answer: Future[Piece] = Future()
    answer.set_running_or_notify_cancel()

    def read() -> None:
        try:
            answer.set_result(_read(path, request))
        except OSError as error:
            answer.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(answer)


def _read(path: bytes, request: ReadLog) -> Piece:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return None
    offset, count = _span(request, status.st_size)
    with open(path, "rb") as file:
        return os.pread(file.fileno(), count, offset), offset, status.st_size


async def _as_user(caller: Caller, commands: Commands, path: bytes, request: ReadLog) -> Piece:
    """In children, which can give up the head's rights, and be killed."""

    async def output(words: Words) -> bytes:
        done = await commands.run(words, caller)
        if done.status:
            raise OSError(None, done.complaint.rpartition(": ")[2])
        return done.out

    size, _, kind = (await output(["stat", "-Lc", "%s %F", "--", path])).partition(b" ")
    if not kind.startswith(b"regular"):
        return None
    offset, count = _span(request, int(size))
    span = [f"skip={offset}", f"count={count}", "iflag=skip_bytes,count_bytes", "bs=1M"]
    data = await output(["dd", b"if=" + path, *span, "status=none"]) if count else b""
    return data, offset, int(size)
