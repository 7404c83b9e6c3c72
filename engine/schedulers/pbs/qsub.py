"""A `Submit` in qsub's terms. What has no equivalent is refused by name."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterator

from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.nodes import pbs_request, spec
from engine.nodes.pbs_request import RESOURCE
from engine.schedulers.pbs.commands import size
from engine.schedulers.site import submission

IN_CHUNKS = ("mem", "ngpus", "mpiprocs")  # PBS refuses these beside a `select`
ATTRIBUTES = {"Account_Name": "-A", "project": "-P"}


def script(submit: Submit) -> bytes:
    """PBS starts a job in its owner's home."""
    folder, command = (submission.shell_words(w) for w in ([submit.folder], submit.command))
    return submit.script or b"#!/bin/sh\ncd %s || exit\nexec %s\n" % (folder, command)


def arguments(submit: Submit, server_resources: Collection[str]) -> list[str | bytes]:
    submission.refuse_unsupported(submit, "PBS")
    if submit.script and submit.command:
        raise Refusal("arguments to a script are not supported on PBS; use variables")
    if submit.array and not re.fullmatch(r"[0-9]+-[0-9]+(:[0-9]+)?(%[0-9]+)?", submit.array):
        raise Refusal("--array with a list is not supported on PBS; give one range, as 1-99:2")
    options = {
        # A name that was not given must be one that PBS takes.
        "-N": submit.name or re.sub(r"[^A-Za-z0-9_.+-]", "_", submission.name_of(submit)),
        "-q": submit.partition,
        "-J": submit.array,
        "-S": "" if submit.script else "/bin/sh",
        "-j": "" if submit.error else "oe",
        "-l": ",".join(_resources(submit, server_resources)),
    }
    # Without -f, qsub leaves a process behind to keep its connection.
    words: list[str | bytes] = ["-f", "-V", "-W", f"umask={submit.umask:03o}"]
    words += [word for option, value in options.items() if value for word in (option, value)]
    for option, path in {"-o": submit.output, "-e": submit.error}.items():
        words += [option, os.path.join(submit.folder, path)] if path else []
    words += ["-W", ":".join(("depend=afterok", *submit.after))] if submit.after else []
    words += ["-h"] if submit.hold else []
    return [*words, *_attributes(submit)]


def _resources(submit: Submit, server_resources: Collection[str]) -> Iterator[str]:
    given = {
        name.removeprefix(RESOURCE): value
        for name, value in submit.attributes.items()
        if name.startswith(RESOURCE)
    }
    features, amounts = submission.needs(submit, "PBS")
    amounts = {"ngpus" if name == "gpu" else name: amount for name, amount in amounts.items()}
    given |= {name: str(n) for name, n in amounts.items() if name in server_resources}
    each = [f"{name}={n}" for name, n in amounts.items() if name not in server_resources]
    if "select" not in given and (submit.nodes or features or each):
        parts = spec.parse(submit.nodes)
        if "mem" in given and (memory := size(given.pop("mem"))):
            each.append(f"mem={math.ceil(memory / 1024 / sum(part.count for part in parts))}kb")
        given["select"] = "+".join(_chunk(submit, part, features, each) for part in parts)
        given.setdefault("place", "scatter")
    if "select" in given:
        given = {name: value for name, value in given.items() if name not in IN_CHUNKS}
    if submit.exclusive:
        given["place"] = f"{given.get('place', 'free')}:excl"
    if submit.limit:
        given["walltime"] = str(math.ceil(submit.limit))
    return (f"{name}={value}" for name, value in given.items())


def _chunk(submit: Submit, part: spec.Part, features: list[str], amounts: list[str]) -> str:
    host = [f"vnode={part.host}"] if part.host else []
    flags = [f"{name}=true" for name in sorted({*part.properties, *features})]
    slots = [f"ncpus={part.ppn}", f"mpiprocs={pbs_request.vps(submit, part.ppn)}"]
    return ":".join([str(part.count), *slots, *host, *flags, *amounts])


def _attributes(submit: Submit) -> Iterator[str]:
    for name, value in submit.attributes.items():
        if name in ATTRIBUTES:
            yield from (ATTRIBUTES[name], value)
        elif name == "Rerunable":
            yield from ("-r", "n" if value.lower() in ("n", "false") else "y")
        elif not name.startswith(RESOURCE):
            raise Refusal(f"{name} is not supported on PBS; leave it out")
