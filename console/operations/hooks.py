"""Switching, running and editing hooks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from console.dialogs.batch import Batch
from console.dialogs.form import Field, Form, Values
from console.pages.hook import run_page, script_sheet
from console.pages.page import Page
from engine.model.base import Refusal
from engine.model.hooks import (
    FAILED,
    Hook,
    HookHistory,
    HookRun,
    HookSource,
    ImportHook,
    ReadHook,
    RunHook,
    RunReport,
)
from engine.model.manage import Assignment, ManageHook
from engine.model.units import parse_duration

if TYPE_CHECKING:
    from console.shell import Shell

RUNS_SEARCHED = 200


def switch(shell: Shell, hooks: Sequence[Hook]) -> Batch[Hook]:
    """If any is on, all go off."""
    enable = not any(hook.enabled for hook in hooks)
    setting = (Assignment("enabled", str(enable).lower()),)
    return Batch(
        shell,
        ("enable", "enabled") if enable else ("disable", "disabled"),
        hooks,
        lambda hook: (hook.name, ",".join(hook.events)),
        lambda one: ManageHook("set", one[0].name, setting),
    )


def has_failed(hook: Hook) -> bool:
    return any(outcome in FAILED for outcome in hook.recent)


def last_failure(shell: Shell, hook: Hook) -> None:
    def show(runs: list[HookRun]) -> None:
        if failed := [run for run in runs if run.outcome in FAILED]:
            shell.push(run_page(shell, failed[-1].id))
        else:
            shell.say(f"no failed run of {hook.name} is kept", "warn")

    shell.ask(HookHistory(hook.name, RUNS_SEARCHED), show)


def run(shell: Shell, hook: Hook, dry: bool = False) -> None:
    """Its report opens, unless the user has gone on to something else meanwhile."""
    page = shell.page

    def show(report: RunReport) -> None:
        role = "bad" if report.run.outcome in FAILED else "good"
        shell.say(f"{'dry run of ' if dry else ''}{hook.name}: {report.run.outcome}", role)
        if shell.page is page and not shell.dialog:
            shell.push(run_page(shell, report.run.id, report))

    shell.say(f"running {hook.name}…", "dim")
    shell.ask(RunHook(hook.name, dry), show)


def dry_run(shell: Shell, hook: Hook) -> None:
    run(shell, hook, dry=True)


def frequency(shell: Shell, hook: Hook) -> None:
    def accept(values: Values) -> None:
        seconds = str(parse_duration(values["Every"])).removesuffix(".0")

        def done(reply: None) -> None:
            form.close()
            shell.say(f"{hook.name} runs every {seconds} s")

        request = ManageHook("set", hook.name, (Assignment("freq", seconds),))
        shell.feed.ask(request, done, form.refuse)

    fields = [Field("Every", hint=f"now {hook.freq} s; write it like 90, 10m or 1:30:00")]
    shell.dialog = form = Form(shell, f"Frequency of {hook.name}", fields, "set", accept)


def script(shell: Shell, row: Hook | HookRun) -> None:
    shell.push(Page(script_sheet(shell, row.name if isinstance(row, Hook) else row.hook)))


def edit(shell: Shell, hook: Hook) -> None:
    """The draft is removed only once it is imported, or was not changed."""

    def open_editor(source: HookSource) -> None:
        import tempfile

        try:
            with tempfile.NamedTemporaryFile(prefix="hook-", suffix=".py", delete=False) as file:
                file.write(source.script)
            draft = Path(file.name)
            editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
            status = shell.terminal.run_outside(
                ["/bin/sh", "-c", f'{editor} "$1"', "sh", file.name]
            )
            edited = draft.read_bytes()
        except OSError as error:
            shell.say(f"cannot edit {hook.name}: {error}", "bad")
            return

        def finish(text: str, role: str) -> None:
            draft.unlink(missing_ok=True)
            shell.say(text, role)

        def keep(refusal: Refusal) -> None:
            shell.say(f"not imported, but kept in {draft}: {refusal}", "bad")

        if edited == source.script:
            finish(f"{editor} exited {status}" if status else "nothing was changed", "warn")
        elif status:
            keep(Refusal(f"{editor} exited {status}"))
        else:
            request = ImportHook(hook.name, edited)
            shell.feed.ask(request, lambda _: finish(f"imported hook {hook.name}", "good"), keep)

    shell.ask(ReadHook(hook.name), open_editor)
