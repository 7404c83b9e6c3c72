"""A job's row and its submission, as PBS's attributes."""

from __future__ import annotations

import math

from engine.hooks.pbs import constants as c
from engine.model.base import Refusal
from engine.model.hook_messages import Attributes
from engine.model.job_requests import Submit
from engine.model.jobs import Job
from engine.model.units import format_hms
from engine.nodes import chunks, pbs_request, spec
from engine.nodes.pbs_request import NODES, PLACE, RESOURCE, SELECT

STATES = {
    "queued": (c.JOB_STATE_QUEUED, c.JOB_SUBSTATE_QUEUED),
    "held": (c.JOB_STATE_HELD, c.JOB_SUBSTATE_HELD),
    "active": (c.JOB_STATE_RUNNING, c.JOB_SUBSTATE_RUNNING),
    "swapped": (c.JOB_STATE_RUNNING, c.JOB_SUBSTATE_RUNNING),
    "suspended": (c.JOB_STATE_SUSPEND, c.JOB_SUBSTATE_SUSPEND),
    "done": (c.JOB_STATE_FINISHED, c.JOB_SUBSTATE_FINISHED),
    "failed": (c.JOB_STATE_FINISHED, c.JOB_SUBSTATE_FAILED),
    "cancelled": (c.JOB_STATE_FINISHED, c.JOB_SUBSTATE_TERMINATED),
}


def of_owner(user: str, server: str) -> Attributes:
    return {"euser": user, "Job_Owner": f"{user}@{server}", "server": server}


def of_row(job: Job, server: str, now: float) -> dict[str, object]:
    """What is known without asking the head again. None is known to be unset."""
    state, substate = STATES[job.state]
    index = job.id.removeprefix(job.array).strip("_[]")
    return {
        **of_owner(job.user, server),
        "Job_Name": job.name,
        "queue": job.partition,
        "job_state": state,
        "substate": substate,
        "Hold_Types": "u" if job.state == "held" else "n",
        "ctime": int(job.submitted),
        "qtime": int(job.submitted),
        "stime": job.started and int(job.started),
        "obittime": job.ended and int(job.ended),
        "Exit_status": job.exit_code,
        "session_id": job.pid,
        "array_id": job.array or None,
        "array_index": index if job.array and index.isdigit() else None,
        "Resource_List.ncpus": job.slots,
        "Resource_List.walltime": job.limit and clock(job.limit),
        "resources_used.walltime": job.started and clock((job.ended or now) - job.started),
        "resources_used.ncpus": job.started and job.slots,
        "resources_used.cput": None if job.cpu_seconds is None else clock(job.cpu_seconds),
        "resources_used.mem": None if job.memory is None else f"{job.memory >> 10}kb",
    }


def of_submit(submit: Submit) -> Attributes:
    found = pbs_request.attributes(submit)
    if SELECT in found:
        granted, selected = spec.parse(submit.nodes), _selected(found)
        if selected == granted:
            found.pop(NODES, None)  # it was not asked for, and many sites refuse it
        elif [(p.count, p.ppn) for p in selected] != [(p.count, p.ppn) for p in granted]:
            del found[SELECT]  # only the submitter's word, which a limit must not rest on
    if submit.pmem:
        found["Resource_List.pmem"] = f"{math.ceil(submit.pmem / 1024)}kb"
    return {"Priority": "0", "Rerunable": "True", **found}


def _selected(found: Attributes) -> spec.Spec:
    try:
        return chunks.parse(found[SELECT], found.get(PLACE, "")).parts
    except Refusal:
        return ()


def of_placement(slots: dict[str, int], asked: Attributes) -> Attributes:
    if not slots:
        return {}
    # GPUs are asked for each host, and memory for the whole job.
    names = ("mem", "ngpus") if len(slots) == 1 else ("ngpus",)
    more = "".join(f":{n}={asked[RESOURCE + n]}" for n in names if RESOURCE + n in asked)
    return {
        "exec_host": "+".join(f"{h}/0" + (f"*{n}" if n > 1 else "") for h, n in slots.items()),
        "exec_vnode": "+".join(f"({host}:ncpus={n}{more})" for host, n in slots.items()),
    }


def clock(seconds: float) -> str:
    return format_hms(max(0, round(seconds)))
