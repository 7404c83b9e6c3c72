"""A hook's changes to PBS's attributes, as changes to our own requests."""

from __future__ import annotations

import os
import pwd
from collections.abc import Callable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from engine.hooks.launching import with_command, words
from engine.model.base import Refusal
from engine.model.hook_messages import Changes, Delta
from engine.model.hooks import Edit
from engine.model.job_requests import Alter, Move, Reserve, Submit
from engine.model.text import decode
from engine.model.units import parse_duration, parse_size
from engine.nodes import pbs_request
from engine.nodes.pbs_request import NCPUS, NODES, PLACE, RESOURCE, SELECT, SHAPE, WALLTIME
from engine.qmgr.values import items, written

T = TypeVar("T")

NO_JOB = Submit((), b"", {})
PMEM = f"{RESOURCE}pmem"
USED = "resources_used."
RESERVED = ("reserve_start", "reserve_end", "reserve_duration", "Reserve_Name", "Authorized_Users")
PAST = {"create": "created", "submit": "submitted", "delete": "deleted", "rerun": "requeued"}
SHOWN_CHARACTERS = 500


def target(delta: Delta) -> str:
    return f"{'reservation' if delta.kind == 'resv' else delta.kind} {delta.name}".strip()


def edits(delta: Delta, error: str = "") -> list[Edit]:
    """The delta, for the record."""
    found = [] if delta.verb == "set" else [("", "", PAST[delta.verb])]
    found += [(key, delta.old.get(key, ""), value or "") for key, value in delta.new.items()]
    found += [
        (f"Variable_List.{decode(name)}", "", decode(value or b""))
        for name, value in delta.environment.items()
    ]
    if delta.command:
        found.append(("argv", "", decode(b" ".join(delta.command))))
    name = target(delta)
    shown = slice(SHOWN_CHARACTERS)
    return [Edit(name, key[shown], old[shown], new[shown], error) for key, old, new in found]


def pieces(delta: Delta) -> Iterator[Delta]:
    """The parts that can fail apart. The attributes that say which hosts to use are one."""
    bare = replace(delta, new={}, environment={}, command=())
    if shape := {key: value for key, value in delta.new.items() if key in SHAPE}:
        yield replace(bare, new=shape)
    for key, value in delta.new.items():
        if key not in SHAPE:
            yield replace(bare, new={key: value})
    if delta.environment or delta.command:
        yield replace(delta, new={})


def amended(request: T, delta: Delta, amend: Callable[[T, Delta], T]) -> tuple[T, list[Edit]]:
    """A change that is refused is noted, and the rest go on."""
    made = []
    for piece in pieces(delta):
        try:
            request = amend(request, piece)
            made += edits(piece)
        except Refusal as refusal:
            made += edits(piece, str(refusal))
    return request, made


def submit_with(submit: Submit, delta: Delta) -> Submit:
    changes = dict(delta.new)
    if PMEM in changes:
        size = changes.pop(PMEM)
        submit = replace(submit, pmem=parse_size(size) if size else None)
    if changes.get(SELECT) and PLACE in submit.attributes:
        changes.setdefault(PLACE, submit.attributes[PLACE])
    if NCPUS in changes and not changes[NCPUS]:
        del changes[NCPUS]  # it only follows from the request, which is not to be lost with it
    if delta.environment:
        merged = (submit.environment | delta.environment).items()
        submit = replace(submit, environment={k: v for k, v in merged if v is not None})
    if delta.command:
        submit = with_command(submit, delta.command)
    return pbs_request.apply(submit, changes)


def new_submit(delta: Delta, path: str) -> Submit:
    """The job runs as the daemons' user, from that user's home."""
    changes = dict(delta.new)
    command = words(changes.pop("executable", None) or "")
    if not command:
        raise Refusal("the job has no executable")
    command += words(changes.pop("argument_list", None) or "")
    account = pwd.getpwuid(os.getuid())
    home = account.pw_dir if os.path.isdir(account.pw_dir) else "/"
    variables = {"PATH": path, "HOME": home, "USER": account.pw_name, "LOGNAME": account.pw_name}
    environment = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
    return submit_with(Submit(command, os.fsencode(home), environment), replace(delta, new=changes))


def alter_with(alter: Alter, delta: Delta) -> Alter:
    if delta.environment or PMEM in delta.new:
        raise Refusal("a job's variables and pmem are fixed once it is queued")
    changes = dict(delta.new)
    wanted = pbs_request.apply(NO_JOB, {k: v for k, v in changes.items() if not k.startswith(USED)})
    if any(key in changes for key in (NODES, SELECT, NCPUS)):
        alter = replace(alter, nodes=wanted.nodes)
    if "Job_Name" in changes:
        alter = replace(alter, name=wanted.name)
    if WALLTIME in changes:
        if wanted.limit is None:
            raise Refusal("a job's time limit can be changed but not removed")
        alter = replace(alter, limit=wanted.limit)
    if (still := replace(wanted, name="", limit=None, nodes="", attributes={})) != NO_JOB:
        fixed = ", ".join(sorted(pbs_request.attributes(still).keys() & changes.keys()))
        raise Refusal(
            f"a job's {fixed or 'request for GPUs or threads'} is fixed once it is queued"
        )
    others = {k: v for k, v in changes.items() if k not in ("Job_Name", WALLTIME, *SHAPE)}
    return replace(alter, attributes=alter.attributes | others | wanted.attributes)


def altered(alter: Alter | Move) -> Changes:
    if isinstance(alter, Move):
        return {"queue": alter.partition}
    own = {
        "Job_Name": alter.name,
        WALLTIME: written("time", alter.limit) if alter.limit else None,
    }
    shape = _shape(alter.nodes) if alter.nodes is not None else {}
    return alter.attributes | shape | {key: value for key, value in own.items() if value}


def reserve_with(reserve: Reserve, delta: Delta) -> Reserve:
    changes = {key: value for key, value in delta.new.items() if value is not None}
    if unknown := changes.keys() - {*RESERVED, *SHAPE, WALLTIME}:
        raise Refusal(f"a reservation has no {min(unknown)} here")
    if shape := {key: value for key, value in changes.items() if key in SHAPE}:
        reserve = replace(reserve, nodes=pbs_request.apply(NO_JOB, shape).nodes)
    start, end = changes.get("reserve_start"), changes.get("reserve_end")
    reserve = replace(
        reserve,
        start=float(start) if start else reserve.start,
        end=float(end) if end else reserve.end,
        name=changes.get("Reserve_Name", reserve.name),
    )
    if length := changes.get("reserve_duration") or changes.get(WALLTIME):
        if end and not start:
            reserve = replace(reserve, start=reserve.end - parse_duration(length))
        elif not end:
            reserve = replace(reserve, end=reserve.start + parse_duration(length))
    if users := changes.get("Authorized_Users"):
        reserve = replace(reserve, users=tuple(user.partition("@")[0] for user in items(users)))
    return reserve


def reserved(reserve: Reserve, owner: str) -> Changes:
    return _shape(reserve.nodes) | {
        "reserve_start": str(int(reserve.start)),
        "reserve_end": str(int(reserve.end)),
        "reserve_duration": str(max(0, int(reserve.end - reserve.start))),
        "Reserve_Name": reserve.name,
        "Reserve_Owner": owner,
        "Authorized_Users": ",".join(reserve.users),
    }


def _shape(nodes: str) -> Changes:
    found = pbs_request.attributes(replace(NO_JOB, nodes=nodes))
    return {key: value for key, value in found.items() if key.startswith(RESOURCE)}
