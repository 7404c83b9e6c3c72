"""What a job runs: as `execjob_launch` hooks see and change it, and as a hook submits it."""

from __future__ import annotations

import os
import re
import shlex

from msgspec.structs import replace

from engine.model.base import Refusal
from engine.model.job_requests import Submit

JSDL = re.compile(r"<jsdl-hpcpa:(\w+)>(.*?)</jsdl-hpcpa:\1>", re.DOTALL)


def launched_command(submit: Submit) -> tuple[bytes, ...]:
    """For a script, its interpreter."""
    if not submit.script:
        return submit.command
    first = submit.script.partition(b"\n")[0]
    return tuple(first[2:].split() if first.startswith(b"#!") else ()) or (b"/bin/sh",)


def with_command(submit: Submit, command: tuple[bytes, ...]) -> Submit:
    if not submit.script:
        return replace(submit, command=command)
    line = os.fsencode(f"#!/usr/bin/env -S {shlex.join(map(os.fsdecode, command))}\n")
    return replace(submit, script=line + re.sub(rb"\A#!.*\n?", b"", submit.script))


def words(text: str) -> tuple[bytes, ...]:
    """`executable` or `argument_list`: in JSDL's tags, or as typed in a shell."""
    from html import unescape

    try:
        found = [unescape(word) for _, word in JSDL.findall(text)] or shlex.split(text)
    except ValueError as error:
        raise Refusal(f"cannot split {text[:80]!r} into words: {error}") from error
    return tuple(map(os.fsencode, found))
