"""The submit form. The head checks what is typed, as it would the submission itself."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from console.asked import Asked
from console.dialogs.form import Field, Form, Values
from console.widgets.lines import Cell
from engine.model.base import Refusal
from engine.model.job_requests import Submit, TrySubmit
from engine.model.units import parse_duration, parse_size

if TYPE_CHECKING:
    from console.shell import Shell

T = TypeVar("T")

SHELL = (b"/bin/sh", b"-c")
NEEDS_SHELL = re.compile(r"[|&;<>()$`*?~#\[]|^\w+=")
YES_OR_NO = {"yes": True, "y": True, "no": False, "n": False}


class SubmitForm(Form):
    def __init__(self, shell: Shell, earlier: Submit | None = None, own: bool = False) -> None:
        """The environment of another user's job is never taken over."""
        login = shell.feed.client.login()
        base = earlier or Submit((), b"", {})
        if not (own and base.environment):
            base = replace(base, environment=login.environment, umask=login.umask)
        self._base = replace(base, folder=base.folder or login.folder, after=(), hold=False)
        self._check: Asked[None] = Asked(shell.feed)
        self._sending = False
        fields = _fields(self._base)
        self._untouched = fields[0].text
        super().__init__(shell, "Submit a job", fields, "submit", self._submit, self._verdict)

    def _request(self, values: Values) -> Submit:
        def read(label: str, parse: Callable[[str], T]) -> T | None:
            try:
                return parse(values[label]) if values[label] else None
            except Refusal as refusal:
                raise Refusal(f"{label}: {refusal}") from refusal

        base, typed = self._base, values["Command"]
        if not typed and not base.script:
            raise Refusal("type the command to run")
        command = base.command if typed == self._untouched else _command(typed, bool(base.script))
        return replace(
            base,
            command=command,
            name=values["Name"],
            partition=values["Partition"],
            nodes=values["Nodes"].removeprefix("nodes="),
            limit=read("Time limit", parse_duration),
            pmem=read("DPU memory", parse_size),
            exclusive=bool(read("Exclusive", _yes_or_no)),
            requirement=values["Requires"],
            priority=read("Priority", _whole_number),
            array=values["Array"],
            after=tuple(values["After"].replace(",", " ").split()),
            hold=bool(read("Hold", _yes_or_no)),
            output=os.fsencode(values["Output"]),
            folder=os.fsencode(values["Folder"]) or base.folder,
        )

    def _verdict(self, values: Values) -> Sequence[Cell]:
        if not values["Command"] and not self._base.script:
            return [("Only the command is needed.", "dim")]
        self._check.get(TrySubmit(self._request(values)))
        if self._check.refusal:
            raise Refusal(self._check.refusal)
        if not self._check.answered:
            return [("Not checked yet.", "dim")]
        return [("✓ It would be accepted.", "good")]

    def _submit(self, values: Values) -> None:
        def submitted(id: str) -> None:
            self.close()
            self.shell.say(f"submitted job {id}")

        def refused(refusal: Refusal) -> None:
            self._sending = False
            self.refuse(refusal)

        if not self._sending:
            self.shell.feed.ask(self._request(values), submitted, refused)
            self._sending = True


def _fields(job: Submit) -> list[Field]:
    words = [os.fsdecode(word) for word in job.command]
    command = words[2] if job.command[:-1] == SHELL else shlex.join(words)
    return [
        Field("Command", command, "arguments for its script" if job.script else "as in a shell"),
        Field("Name", job.name, "the command's"),
        Field("Partition", job.partition, "the default"),
        Field("Nodes", job.nodes, "one slot; or as 2:ppn=4"),
        Field("Time limit", _in_units(job.limit, {"h": 3600, "m": 60}), "as 10m or 1:30:00"),
        Field("DPU memory", _in_units(job.pmem, {"G": 1 << 30, "M": 1 << 20}), "none; or as 16M"),
        Field("Exclusive", "yes" if job.exclusive else "", "no"),
        Field("Requires", job.requirement, "resources, as for pse submit -R"),
        Field("Priority", "" if job.priority is None else str(job.priority), "the partition's"),
        Field("Array", job.array, "as 1-100"),
        Field("After", "", "ids of jobs to wait for"),
        Field("Hold", "", "no"),
        Field("Output", os.fsdecode(job.output), "a file; else the cluster keeps it"),
        Field("Folder", os.fsdecode(job.folder)),
    ]


def _in_units(value: float | None, units: dict[str, int]) -> str:
    """Without rounding, so that the new job asks for just what the old one did."""
    if not value:
        return ""
    exact = (f"{int(value // size)}{unit}" for unit, size in units.items() if not value % size)
    return next(exact, str(value).removesuffix(".0"))


def _command(typed: str, arguments_only: bool) -> tuple[bytes, ...]:
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise Refusal(f"Command: {str(error).lower()}") from error
    if NEEDS_SHELL.search(typed) and not arguments_only:
        return (*SHELL, os.fsencode(typed))
    return tuple(map(os.fsencode, words))


def _yes_or_no(text: str) -> bool:
    if text.lower() not in YES_OR_NO:
        raise Refusal("write yes or no")
    return YES_OR_NO[text.lower()]


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,9}", text):
        raise Refusal(f"{text!r} is not a whole number")
    return int(text)
