"""A job's row, from the fields that squeue or sacct gives."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from sys import intern

from engine.model.jobs import ENDED, Job, JobState
from engine.model.text import decode
from engine.schedulers.site.source import Found, order
from engine.schedulers.slurm import values
from engine.schedulers.slurm.values import JobId, given

# No field here changes by itself, as an elapsed time would.
ROW = (
    *("JobArrayID", "Name", "UserName", "Partition", "State", "Reason", "PriorityLong"),
    *("SubmitTime", "TimeLimit", "NumCPUs", "StartTime", "EndTime", "NodeList", "exit_code"),
)
STATES: dict[str, JobState] = {
    "PENDING": "queued",
    **dict.fromkeys(("REQUEUED", "REQUEUE_FED", "EXPEDITING"), "queued"),
    **dict.fromkeys(("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"), "held"),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), "suspended"),
    "COMPLETED": "done",
    **dict.fromkeys(("CANCELLED", "REVOKED"), "cancelled"),
    **dict.fromkeys(("FAILED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL"), "failed"),
    **dict.fromkeys(("DEADLINE", "PREEMPTED", "LAUNCH_FAILED", "RECONFIG_FAIL"), "failed"),
}
PLAIN = frozenset({"RUNNING", "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED"})
HELD = ("JobHeld", "job requeued in held", "launch failed requeued held")


def job_row(fields: Sequence[str]) -> Job:
    """`fields` begin with those of `ROW`. This runs for every job, so it avoids calls."""
    id, name, user, partition, word, reason, priority, submitted, limit, cpus = fields[:10]
    rank = int(priority) if priority.isdigit() else 0
    state = STATES.get(word, "active")
    if state == "queued" and (not rank or reason.startswith(HELD)):
        state = "held"
    if id.isdigit():
        number, first, array, tasks = int(id), 0, "", 1
    else:
        id, number, first, array, tasks = _compound(id)
    common = (name, intern(user), intern(partition), state, rank, float(submitted))
    slots = int(cpus) if cpus.isdigit() else values.amounts(f"cpu:{cpus}")["cpu"]
    seconds = values.duration(limit)
    if state == "queued" or state == "held":
        place = order(state, rank, 0, number, first)
        reason = "" if reason == "None" else intern(reason)
        return Job(id, place, *common, slots, reason, seconds, array, 0, tasks)
    hosts = values.hosts(fields[12])
    started = values.number(fields[10]) if hosts else None
    ended = values.number(fields[11]) if state in ENDED else None
    code = values.exit_code(fields[13]) if state in ENDED and hosts else None
    reason = "" if word in PLAIN else intern(word.lower().replace("_", " "))
    place = order(state, rank, ended or started, number, first)
    return Job(
        id, place, *common, slots, reason, seconds, array, 0, tasks, hosts, started, ended, code
    )


def _compound(text: str) -> tuple[str, int, int, str, int]:
    """The id, number, first task, array and count of tasks. `4_[7]` is written `4_7`."""
    id = JobId.parse(text)
    if id is None:
        raise ValueError(f"{text[:40]!r} is not a job's id")
    if not id.tasks:
        return text, id.number, int(id.component), "", 1
    first = id.tasks[0].start
    text = f"{id.number}_{first}" if id.count == 1 else text
    return text, id.number, first, intern(str(id.number)), id.count


def found(fields: Mapping[str, bytes]) -> Found:
    texts = {name: decode(value) for name, value in fields.items()}
    job = job_row([texts[name] for name in ROW])
    known = {name: text for name, text in texts.items() if given(text)}
    return Found(job, output_path(job, fields, "StdOut"), known)


def output_path(job: Job, fields: Mapping[str, bytes], stream: str) -> bytes:
    """Where the job's `StdOut` or `StdErr` goes, with the pattern filled in."""
    raw, folder, pattern = fields["JobID"], fields["WorkDir"], fields[stream]
    # With no pattern, squeue gives nothing or, up to 24.05, a plain job's default even for a task.
    if not given(decode(pattern)) or pattern == b"%s/slurm-%s.out" % (folder, raw):
        pattern = b"slurm-%A_%a.out" if job.array else b"slurm-%j.out"
    if b"\\" in pattern:
        return os.path.join(folder, pattern.replace(b"\\", b""))
    task = job.id.partition("_")[2] if job.array else "4294967294"
    numbers = {b"j": raw, b"J": raw, b"A": job.array.encode() or raw, b"n": b"0", b"t": b"0"}
    if task.isdigit():
        numbers |= {b"a": task.encode(), b"b": task[-1].encode()}
    host = given(decode(fields.get("BatchHost", b""))) or next(iter(job.hosts), "%N")
    words = {b"x": fields["Name"], b"u": fields["UserName"], b"N": host.encode(), b"s": b"batch"}

    def fill(match: re.Match[bytes]) -> bytes:
        width, letter = min(int(match[1] or 0), 10), match[2]
        if letter in numbers:
            return numbers[letter].zfill(width)
        return b"%" if letter == b"%" else words.get(letter, match[0])

    return os.path.join(folder, re.sub(rb"%([0-9]{0,9})(.)", fill, pattern))
