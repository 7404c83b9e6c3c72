"""A `Submit` in sbatch's terms. What has no equivalent is refused by name."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.model.units import parse_size
from engine.nodes import pbs_request, spec
from engine.schedulers.site import submission
from engine.schedulers.slurm.values import format_limit

# PBS's attributes that sbatch has an option for, and those that `Submit` has taken in already.
ATTRIBUTES = {"Account_Name": "--account", "comment": "--comment", "Resource_List.qos": "--qos"}
TAKEN_IN = tuple(f"Resource_List.{name}" for name in ("select", "place", "ngpus", "mpiprocs"))


def script(submit: Submit) -> bytes:
    if not submit.script:
        return b"#!/bin/sh\nexec %s\n" % submission.shell_words(submit.command)
    return submit.script if submit.script.startswith(b"#!") else b"#!/bin/sh\n" + submit.script


def arguments(submit: Submit, licences: Collection[str]) -> list[str | bytes]:
    submission.refuse_unsupported(submit, "Slurm")
    features, amounts = submission.needs(submit, "Slurm")
    parts = spec.parse(submit.nodes)
    if len({(part.ppn, part.properties) for part in parts}) > 1:
        raise Refusal("-l nodes= with parts that differ is not supported on Slurm")
    count = sum(part.count for part in parts)
    slots = parts[0].ppn
    tasks = pbs_request.vps(submit, slots)
    options = {
        "job-name": submission.name_of(submit),
        "partition": submit.partition,
        "time": format_limit(submit.limit) if submit.limit else "",
        "array": submit.array,
        "dependency": ":".join(("afterok", *submit.after)) if submit.after else "",
        "nodes": submit.nodes and count,
        "ntasks-per-node": submit.nodes and tasks,
        "cpus-per-task": math.ceil(slots / tasks) if tasks < slots else "",
        "nodelist": ",".join(part.host for part in parts if part.host),
        "constraint": "&".join(sorted({*features, *parts[0].properties})),
        "licenses": ",".join(f"{name}:{n}" for name, n in amounts.items() if name in licences),
        "gres": ",".join(f"{name}:{n}" for name, n in amounts.items() if name not in licences),
    }
    words: list[str | bytes] = [f"--{name}={value}" for name, value in options.items() if value]
    words += [f"--{flag}" for flag in ("hold", "exclusive") if getattr(submit, flag)]
    paths = {b"--output=": submit.output, b"--error=": submit.error}
    words += [option + path for option, path in paths.items() if path]
    words += _attributes(submit, count)
    if submit.script:
        # The options above already hold what its `#PBS` lines said.
        words += ["--ignore-pbs", "/dev/stdin", *submit.command]
    return words


def _attributes(submit: Submit, nodes: int) -> Iterator[str]:
    for name, value in submit.attributes.items():
        if name in ATTRIBUTES:
            yield f"{ATTRIBUTES[name]}={value}"
        elif name == "Resource_List.mem":
            yield f"--mem={math.ceil(parse_size(value) / nodes / (1 << 20))}M"
        elif name == "Rerunable":
            yield "--no-requeue" if value.lower() in ("n", "false") else "--requeue"
        elif name not in TAKEN_IN:
            raise Refusal(f"{name} is not supported on Slurm; leave it out")
