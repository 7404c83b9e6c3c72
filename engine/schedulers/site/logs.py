"""Reads a job's output with the caller's rights. A hung mount stalls a child, not the head."""

from __future__ import annotations

from engine.model.base import Caller, Refusal
from engine.model.job_requests import LOG_CHUNK_LIMIT, LogChunk, ReadLog
from engine.model.jobs import ENDED, WAITING
from engine.model.text import decode
from engine.schedulers.site.commands import Commands
from engine.schedulers.site.jobs import Found

APPEARS_WITHIN = 60  # seconds from a job's start, on a shared file system


async def read_log(commands: Commands, caller: Caller, found: Found, request: ReadLog) -> LogChunk:
    job, path = found.job, found.output
    ended = job.state in ENDED
    if job.state in WAITING or not job.started:
        return LogChunk(b"", 0, 0, ended)
    if not path:
        raise Refusal(f"{commands.scheduler} names no output file for job {job.id}")
    stat = await commands.run(["stat", "-Lc", "%s %F", "--", path], caller)
    if stat.status:
        cause = stat.complaint.rpartition(": ")[2]
        if "No such file" not in cause:
            raise Refusal(f"cannot read {decode(path)}: {cause}")
        if not ended and commands.hub.clock.time() - job.started < APPEARS_WITHIN:
            return LogChunk(b"", 0, 0, False)
        when = "" if ended else f"; {commands.scheduler} may deliver it only when the job ends"
        raise Refusal(f"the output of job {job.id}, {decode(path)}, is not on this machine{when}")
    size, _, kind = stat.out.partition(b" ")
    if not kind.startswith(b"regular"):
        raise Refusal(f"the output of job {job.id} goes to {decode(path)}, which keeps nothing")
    total = int(size)
    offset = max(0, total + request.offset) if request.offset < 0 else min(request.offset, total)
    count = max(0, min(request.size, LOG_CHUNK_LIMIT, total - offset))
    if not count:
        return LogChunk(b"", offset, total, ended)
    piece = [f"skip={offset}", f"count={count}", "iflag=skip_bytes,count_bytes", "bs=1M"]
    done = await commands.run(["dd", b"if=" + path, *piece, "status=none"], caller)
    if done.status:
        raise Refusal(f"cannot read {decode(path)}: {done.complaint.rpartition(': ')[2]}")
    return LogChunk(done.out, offset, total, ended)
