"""Job actions as scancel and scontrol commands, and which job each of their errors is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from engine.model.base import Caller
from engine.model.job_requests import Alter, Cancel, JobAction, Move
from engine.schedulers.site.commands import Commands, Done
from engine.schedulers.slurm.values import JobId, format_limit, spans

SPANS_IN_A_WORD, WORDS_IN_A_CALL = 20, 500  # so that one argument stays below Linux's 128 KiB
ERRORS = (
    r"scancel: error: Kill job error on job id (?P<id>\S+): (?P<text>.*)",
    r"(?P<text>.*) for job (?P<id>\S+)",
    r"(?P<id>[0-9]+_[0-9,-]+): (?P<text>.*)",
)
NO_ERROR = ("No error", "Success")
CHATTER = re.compile(r"scancel: (?!error)|slurm_suspend error")


async def act(commands: Commands, caller: Caller, action: JobAction) -> dict[str, str]:
    ids = {text: id for text in action.ids if (id := JobId.parse(text))}
    words = [word for text, id in ids.items() for word in _spellings(text, id)]
    errors: dict[str, str] = {}
    for first in range(0, len(words), WORDS_IN_A_CALL):
        done = await commands.run(_command(action, words[first : first + WORDS_IN_A_CALL]), caller)
        errors = read_errors(done, ids) | errors
    return errors


def _spellings(text: str, id: JobId) -> Iterator[str]:
    """The commands take neither the `%4` nor the `:7` that squeue prints."""
    if "[" not in text:
        yield text
        return
    parts = [
        part
        for span in id.tasks
        for part in ([f"{span[0]}-{span[-1]}"] if span and span.step == 1 else map(str, span))
    ]
    for first in range(0, len(parts), SPANS_IN_A_WORD):
        yield f"{id.number}_[{','.join(parts[first : first + SPANS_IN_A_WORD])}]"


def _command(action: JobAction, words: Sequence[str]) -> list[str]:
    update = ["scontrol", "update", f"JobId={','.join(words)}"]
    match action:
        case Cancel():
            return ["scancel", "--verbose", *words]  # or it is silent about ids that it passes over
        case Move():
            return [*update, f"Partition={action.partition}"]
        case Alter():
            name = [] if action.name is None else [f"JobName={action.name}"]
            limit = [] if action.limit is None else [f"TimeLimit={format_limit(action.limit)}"]
            return [*update, *name, *limit]
        case _:
            return ["scontrol", type(action).__name__.lower(), ",".join(words)]


def read_errors(done: Done, ids: dict[str, JobId]) -> dict[str, str]:
    """An array is reported by ranges of tasks, and has succeeded if any of those did."""
    by_number: dict[int, list[str]] = {}
    for text, id in ids.items():
        by_number.setdefault(id.number, []).append(text)
    errors: dict[str, str] = {}
    succeeded: set[str] = set()
    nameless = []
    for line in done.err.splitlines():
        match = next(filter(None, (re.fullmatch(pattern, line) for pattern in ERRORS)), None)
        if match and (subject := _subject(match["id"])):
            for text in by_number.get(subject.number, ()):
                if ids[text].meets(subject) or subject.meets(ids[text]):
                    errors.setdefault(text, match["text"])
                    succeeded.update([text] if match["text"] in NO_ERROR else [])
        elif not CHATTER.match(line):
            nameless.append(line)
    if done.status and (nameless or not errors):
        errors[""] = "; ".join(nameless) or done.complaint
    return {text: error for text, error in errors.items() if text not in succeeded}


def _subject(text: str) -> JobId | None:
    if match := re.fullmatch(r"([0-9]+)_([0-9,-]+)", text):
        return JobId(int(match[1]), spans(match[2]))
    return JobId.parse(text)
