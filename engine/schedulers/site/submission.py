"""What turning a `Submit` into a site's own submission has in common."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.model.text import decode
from engine.sensors import requirement
from engine.sensors.requirement import Logic, Test

OPTIONS = {"pmem": "--pmem", "priority": "--priority", "pref_comm": "--pref-comm"}


def refuse_unsupported(submit: Submit, scheduler: str) -> None:
    for field, option in OPTIONS.items():
        if getattr(submit, field) not in (None, ()):
            raise Refusal(f"{option} is not supported on {scheduler}; leave it out")
    if not submit.command and not submit.script:
        raise Refusal("a job needs a command or a script")


def name_of(submit: Submit) -> str:
    return submit.name or ("" if submit.script else decode(os.path.basename(submit.command[0])))


def shell_words(words: Iterable[bytes]) -> bytes:
    """CR and LF are kept apart, since schedulers refuse a script that looks saved on Windows."""
    return os.fsencode(shlex.join(map(os.fsdecode, words))).replace(b"\r\n", b"\r''\n")


def needs(submit: Submit, scheduler: str) -> tuple[list[str], dict[str, int]]:
    """`-R` as the features that a host must have, and the amounts to reserve."""
    wanted = requirement.parse(submit.requirement)
    if wanted.order:
        raise Refusal(f"-R order[] is not supported on {scheduler}; leave it out")
    for name, amount in wanted.rusage:
        if amount != int(amount):
            raise Refusal(f"-R rusage[{name}={amount:g}]: {scheduler} takes only whole amounts")
    features = [name for term in wanted.select for name in _features(term, scheduler)]
    return features, {name: int(amount) for name, amount in wanted.rusage if amount}


def _features(term: Test | Logic, scheduler: str) -> list[str]:
    if isinstance(term, Test) and not term.comparison:
        return [term.name]
    if isinstance(term, Logic) and term.operator == "&&":
        return [name for inner in term.terms for name in _features(inner, scheduler)]
    raise Refusal(f"-R select[{term}] is not supported on {scheduler}; only names joined by && are")
