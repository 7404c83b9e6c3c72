"""Job actions as PBS's commands, and which job each of their errors is about."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from engine.model.base import Refusal
from engine.model.job_requests import (
    Alter,
    Cancel,
    Hold,
    JobAction,
    Move,
    Release,
    Requeue,
    Resume,
    Suspend,
)
from engine.schedulers.site.commands import Done

COMMANDS: dict[type[JobAction], tuple[str, ...]] = {
    Cancel: ("qdel",),
    Hold: ("qhold",),
    Release: ("qrls",),
    Suspend: ("qsig", "-s", "suspend"),
    Resume: ("qsig", "-s", "resume"),
    Requeue: ("qrerun",),
}


def command(action: JobAction) -> list[str]:
    """One for all the ids: some 500 commands in a minute use up a host's reserved ports."""
    match action:
        case Move():
            if not re.fullmatch(r"\w[\w.@-]*", action.partition):
                raise Refusal(f"{action.partition!r} is not a queue's name")
            return ["qmove", action.partition, *action.ids]
        case Alter():
            name = [] if action.name is None else ["-N", action.name]
            limit = [] if action.limit is None else ["-l", f"walltime={math.ceil(action.limit)}"]
            return ["qalter", *name, *limit, *action.ids]
        case _:
            return [*COMMANDS[type(action)], *action.ids]


def read_errors(done: Done, ids: Sequence[str]) -> dict[str, str]:
    """A line ends with the id, with or without its server, unless it names no job at all."""
    by_number = {id.partition(".")[0]: id for id in ids}
    errors = {}
    for line in done.err.splitlines() if done.status else ():
        text, _, last = line.removeprefix(f"{done.program}: ").rpartition(" ")
        if id := by_number.get(last.partition(".")[0]):
            errors[id] = text.strip()
        elif line.strip():
            errors.setdefault("", line)
    return errors or ({"": done.complaint} if done.status else {})
