"""A job's row, from its attributes in `qstat -f -w`."""

from __future__ import annotations

import os
import re
from sys import intern

from engine.model.jobs import ENDED, WAITING, Job, JobState
from engine.model.text import decode
from engine.schedulers.pbs.commands import Attributes, duration, moment, size, whole
from engine.schedulers.site.source import Found, order

HEADING = b"Job Id: "
ID = re.compile(r"([0-9]{1,12})(\[([0-9]{0,9})\])?(\.[\w.-]+)?")
STATES: dict[str, JobState] = {
    **dict.fromkeys("QWT", "queued"),
    "H": "held",
    **dict.fromkeys("SU", "suspended"),
    **dict.fromkeys("FXM", "done"),
}
HOLDS = {"u": "a user hold", "o": "an operator's hold", "s": "a system hold", "p": "a bad password"}
DELETED, FAILED = "91", "93"  # substates
SIGNALLED = 256  # PBS adds this to the signal that ended a job
_ATTRIBUTE = re.compile(r"\n    (\S+) = (.*)")


def attributes(record: bytes) -> tuple[str, Attributes]:
    """A record is what follows `HEADING`. PBS escapes the line breaks in a value."""
    text = decode(record)
    return text.partition("\n")[0].strip(), dict(_ATTRIBUTE.findall(text))


def job_row(id: str, values: Attributes) -> Job:
    get = values.get
    parts = ID.match(id)
    if parts is None:
        raise ValueError(f"{id[:40]!r} is not a job's id")
    state, priority = _state(values), whole(get("Priority")) or 0
    chunks = re.findall(r"[(+]([^:()+]+):", get("exec_vnode", ""))
    started = None if state in WAITING else moment(get("stime", ""))
    ended = moment(get("obittime") or get("mtime", "")) if state in ENDED else None
    code = whole(get("Exit_status")) if state in ENDED else None
    return Job(
        id,
        order(state, priority, ended or started, int(parts[1]), int(parts[3] or 0)),
        get("Job_Name", ""),
        intern(get("Job_Owner", "").partition("@")[0]),
        intern(get("queue", "")),
        state,
        priority,
        moment(get("ctime", "")) or 0.0,
        slots=whole(get("Resource_List.ncpus")) or 1,
        reason=intern(_reason(state, values)),
        limit=duration(get("Resource_List.walltime", "")),
        array=intern(f"{parts[1]}[]{parts[4] or ''}") if parts[2] else "",
        tasks=_tasks(values),
        hosts=() if state in WAITING else tuple(map(intern, dict.fromkeys(chunks))),
        started=started,
        ended=ended,
        exit_code=code and (code - SIGNALLED + 128 if code > SIGNALLED else code),
        pid=None if state in ENDED else whole(get("session_id")),
        cpu_seconds=duration(get("resources_used.cput", "")),
        memory=size(values["resources_used.mem"]) if "resources_used.mem" in values else None,
    )


def found(record: bytes) -> Found:
    id, values = attributes(record)
    values.pop("Variable_List", None)  # it may hold secrets, and is not shown
    stream = b"Error_Path" if values.get("Join_Path") == "eo" else b"Output_Path"
    match = re.search(rb"\n    %s = (?:[^:/\n]*:)?(.*)" % stream, record)
    path = match[1] if match else b""
    if path.endswith(b"/"):
        path = os.path.join(path, f"{id}.OU".encode())
    return Found(job_row(id, values), path, values)


def _state(values: Attributes) -> JobState:
    state = STATES.get(values.get("job_state", ""), "active")
    if state != "done":
        return state
    if values.get("substate") == DELETED:
        return "cancelled"
    failed = values.get("substate") == FAILED or values.get("Exit_status", "0") != "0"
    return "failed" if failed else "done"


def _reason(state: JobState, values: Attributes) -> str:
    """The scheduler's comment, unless that is from before the job was held or put off."""
    if values.get("job_state") == "M":
        return "moved to another server"
    if values.get("job_state") == "W":
        return f"may not start before {values.get('Execution_Time', 'its time')}"
    if state != "held":
        return values.get("comment", "") if state == "queued" else ""
    holds = [HOLDS[hold] for hold in values.get("Hold_Types", "") if hold in HOLDS]
    if waits := dependencies(values):
        holds = [*(hold for hold in holds if hold != HOLDS["s"]), f"waits for {', '.join(waits)}"]
    comment = values.get("comment", "")
    return "; ".join([*holds, comment] if "held" in comment.lower() else holds)


def dependencies(values: Attributes) -> list[str]:
    """The ids in `afterok:1707.head@head:1708.head@head,beforeok:…`."""
    kinds = (part.split(":") for part in values.get("depend", "").split(","))
    return [id.partition("@")[0] for kind, *ids in kinds if kind.startswith("after") for id in ids]


def _tasks(values: Attributes) -> int:
    if "array_state_count" not in values:
        return 1
    left = re.findall(r"(?:Queued|Running|Exiting):([0-9]+)", values["array_state_count"])
    return max(1, sum(map(int, left)))
