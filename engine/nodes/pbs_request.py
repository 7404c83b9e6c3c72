"""PBS's job attributes, as text, to a `Submit` and back: for `qsub`, and for hooks.

submit = apply(Submit((), folder, environment, script), {"Resource_List.walltime": "10:00"})
attributes(submit)["Resource_List.walltime"]    # "00:10:00"
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.model.text import decode
from engine.model.units import format_hms, parse_duration, parse_size
from engine.nodes import chunks, spec

RESOURCE = "Resource_List."
# Together these say which hosts to use.
SHAPE = tuple(RESOURCE + name for name in ("nodes", "select", "ncpus", "place"))
NODES, SELECT, NCPUS, PLACE = SHAPE
WALLTIME = f"{RESOURCE}walltime"
# They ask nothing of the scheduler, and are kept for people and hooks to read.
RECORDED = ("Account_Name", "project", "comment", "Rerunable", "accounting_id")
# The only values of these that ask for nothing we lack.
IDLE = {"Mail_Points": ("n",), "Keep_Files": ("n",), "Checkpoint": ("n", "u"), "Priority": ("0",)}
MPIPROCS = f"{RESOURCE}mpiprocs"

Changes = Mapping[str, str | None]


def apply(submit: Submit, changes: Changes) -> Submit:
    """Set these attributes, leaving the others. None unsets; what has no effect is refused."""
    for name, value in changes.items():
        if name not in (*SHAPE, "Join_Path"):
            submit = replace(submit, **_fields(submit, name, value or ""))
    if any(name in changes for name in SHAPE):
        submit = _shaped(submit, *(changes.get(name) or "" for name in SHAPE))
    return _joined(submit, changes.get("Join_Path") or "n")


def attributes(submit: Submit) -> dict[str, str]:
    """Those that are set, but for `Variable_List`, which is `submit.environment`."""
    parts = spec.parse(submit.nodes)
    found = {
        "Job_Name": submit.name,
        "queue": submit.partition,
        "Hold_Types": "u" if submit.hold else "n",
        "Output_Path": decode(submit.output),
        "Error_Path": decode(submit.error),
        "depend": ":".join(("afterok", *submit.after)) if submit.after else "",
        "array_indices_submitted": submit.array,
        NODES: submit.nodes,
        f"{RESOURCE}nodect": str(sum(part.count for part in parts)),
        NCPUS: str(spec.slots(parts)),
        WALLTIME: format_hms(math.ceil(submit.limit)) if submit.limit else "",
    }
    return {name: value for name, value in (submit.attributes | found).items() if value}


def vps(submit: Submit, slots: int) -> int:
    """How many of a host's slots the node file lists; `mpiprocs` keeps the rest for threads."""
    ranks = submit.attributes.get(MPIPROCS, "")
    return min(slots, int(ranks)) if re.fullmatch(r"[1-9][0-9]{0,8}", ranks) else slots


def split_list(text: str) -> list[tuple[str, str | None]]:
    """`a=1,b="x,y",c`: each name and its value, if it has one. Quotes and `\\,` hide commas."""
    pairs: list[tuple[str, str | None]] = []
    item = r"""([^,=]+)(?:=(?:"([^"]*)"(?=,|\Z)|'([^']*)'(?=,|\Z)|((?:\\,|[^,])*)))?"""
    for match in re.finditer(item, text):
        value = match[4].replace("\\,", ",") if match[4] else match[match.lastindex or 1]
        pairs.append((match[1].strip(), None if match.lastindex == 1 else value))
    return pairs


def _fields(submit: Submit, name: str, value: str) -> dict[str, Any]:
    match name:
        case "Job_Name":
            return {"name": value}
        case "queue" | "destination":
            return {"partition": value.partition("@")[0]}
        case "Hold_Types":
            return {"hold": value not in ("", "n")}
        case "Output_Path" | "Error_Path":
            return {"output" if name == "Output_Path" else "error": _path(value)}
        case "depend":
            return {"after": _dependencies(value)}
        case "array_indices_submitted":
            return {"array": value}
        case "Variable_List":
            return {"environment": _variables(submit.environment, value)}
        case "umask":
            if not re.fullmatch(r"0?[0-7]{1,3}", value):
                raise Refusal(f"umask={value[:20]} is not an octal mode; write it like 027")
            return {"umask": int(value, 8)}
        case "Resource_List.walltime":
            return {"limit": _walltime(value) if value else None}
        case "Resource_List.ngpus":
            gpus = chunks.count("ngpus", value or "0")
            return {**_recorded(submit, name, value), "requirement": _gpus(submit, gpus)}
        case "Resource_List.mem" if value:
            parse_size(value)
        case "Resource_List.mpiprocs" if value:
            chunks.count("mpiprocs", value)
    if name in RECORDED or re.fullmatch(rf"{RESOURCE}[A-Za-z][\w-]*", name):
        return _recorded(submit, name, value)
    if value and value not in IDLE.get(name, ()):
        raise Refusal(f"{name}={value[:40]} is not supported")
    return {}


def _recorded(submit: Submit, name: str, value: str) -> dict[str, Any]:
    return {"attributes": {k: v for k, v in (submit.attributes | {name: value}).items() if v}}


def _shaped(submit: Submit, nodes: str, select: str, ncpus: str, place: str) -> Submit:
    if nodes and select:
        raise Refusal("nodes and select both say which hosts to use; keep one")
    if not (nodes or select or ncpus) and place:
        nodes, select = submit.nodes, submit.attributes.get(SELECT, "")
    if select:
        submit = _selected(submit, chunks.parse(select, place))
    else:
        nodes, gpus = chunks.without_gpus(nodes)
        if gpus:
            submit = apply(submit, {f"{RESOURCE}ngpus": str(gpus)})
        submit = replace(submit, nodes=nodes or (ncpus and f"1:ppn={chunks.count('ncpus', ncpus)}"))
    parts = spec.parse(submit.nodes)
    if ncpus and chunks.count("ncpus", ncpus) != spec.slots(parts):
        raise Refusal(f"ncpus={ncpus}, but the nodes have {spec.slots(parts)}; leave ncpus out")
    if chunks.packed(place) and sum(part.count for part in parts) > 1:
        raise Refusal("place=pack takes one host, but nodes asks for several")
    submit = replace(submit, **_recorded(submit, SELECT, select))
    return replace(submit, **_recorded(submit, PLACE, place))


def _selected(submit: Submit, selected: chunks.Chunks) -> Submit:
    implied = {
        f"{RESOURCE}mem": selected.memory and f"{math.ceil(selected.memory / 1024)}kb",
        f"{RESOURCE}ngpus": selected.gpus,
        "Variable_List": selected.threads and f"OMP_NUM_THREADS={selected.threads}",
    }
    submit = replace(submit, nodes=spec.unparse(selected.parts))
    submit = apply(submit, {MPIPROCS: str(selected.ranks or "")})
    return apply(submit, {name: str(value) for name, value in implied.items() if value})


def _gpus(submit: Submit, gpus: int) -> str:
    others = re.sub(r"\s*rusage\[gpu=[0-9]+\]", "", submit.requirement)
    return f"{others} rusage[gpu={gpus}]".strip() if gpus else others


def _joined(submit: Submit, join: str) -> Submit:
    if join not in ("n", "oe", "eo"):
        raise Refusal(f"Join_Path={join[:20]} is not one of oe, eo and n")
    if join == "n":
        return submit
    first, second = (submit.output, submit.error)[:: 1 if join == "oe" else -1]
    return replace(submit, output=first or second, error=b"")


def _path(text: str) -> bytes:
    """Output is written where the job runs, so PBS's `host:` before a full path is dropped."""
    return os.fsencode(re.sub(r"^[\w.-]+:(?=[/$~])", "", text))


def _dependencies(text: str) -> tuple[str, ...]:
    ids = []
    for dependency in filter(None, text.split(",")):
        kind, *jobs = dependency.strip().split(":")
        if kind != "afterok":
            raise Refusal(f"depend={kind[:40]} is not supported; afterok is")
        if not jobs or not all(jobs):
            raise Refusal("depend=afterok lacks a job's id; write it like afterok:12:13")
        # `12.head` and `12[]` are PBS's spellings of 12.
        ids += [re.sub(r"(\[\])?([.@][A-Za-z].*)?$", "", job, count=1) for job in jobs]
    return tuple(ids)


def _variables(environment: dict[bytes, bytes], text: str) -> dict[bytes, bytes]:
    """A name alone stands for the submitter's value, which the job has already."""
    given = {name: value for name, value in split_list(text) if value is not None}
    return environment | {os.fsencode(name): os.fsencode(value) for name, value in given.items()}


def _walltime(text: str) -> float:
    """Torque's may begin with days, as 2:00:00:00."""
    if match := re.fullmatch(r"([0-9]{1,5}):([0-9]+:[0-9]+:[0-9]+)", text):
        return parse_duration(f"{match[1]}d") + parse_duration(match[2])
    return parse_duration(text)
