"""A hook with its runs and its script, and the report of one run."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from console.asked import Asked
from console.pages.page import Page, Place, stacked
from console.panes.hooks import RunPane, next_run, outcome, periodic, recent, switch, took, warning
from console.widgets.gauges import moment
from console.widgets.lines import Line, joined
from console.widgets.sheet import Fact, Sheet, paragraph
from engine.model.base import Link
from engine.model.hooks import Hook, HookSource, ReadHook, ReadRun, RunReport
from engine.model.text import decode

if TYPE_CHECKING:
    from console.shell import Shell

TOKEN_ROLES = {
    "Comment": "dim",
    "String": "good",
    "Number": "warn",
    "Keyword": "accent",
    "Word": "accent",
    "Builtin": "link",
    "Function": "heading",
    "Class": "heading",
}
HIGHLIGHT_LIMIT = 100_000
TARGETS = {"node": "hosts", "queue": "partitions", "job": "jobs"}


def highlighted(script: str) -> Iterator[Line]:
    from rich.syntax import Syntax

    lexer = Syntax(script, "python", tab_size=8).lexer
    if lexer is None or len(script) > HIGHLIGHT_LIMIT:
        yield from ([(line, "text")] for line in script.expandtabs().splitlines())
        return
    line: Line = []
    for token, text in lexer.get_tokens(script):
        role = next((TOKEN_ROLES[kind] for kind in token if kind in TOKEN_ROLES), "text")
        *ended, rest = text.split("\n")
        for piece in ended:
            yield [*line, (piece, role)]
            line = []
        line.append((rest, role))


def script_sheet(shell: Shell, name: str) -> Sheet:
    source: Asked[HookSource] = Asked(shell.feed)
    hook = partial(shell.cluster.hooks.rows.get, name)

    def stamp() -> object:
        return source.get(ReadHook(name), getattr(hook(), "generation", 0)), source.refusal

    def facts() -> Iterator[Fact]:
        if not (source.reply and source.reply.script):
            yield Fact(
                None, (source.refusal or ("No script." if source.reply else "Loading…"), "dim")
            )
            return
        for number, line in enumerate(highlighted(decode(source.reply.script)), 1):
            yield Fact(f"{number:3}", line)
        yield from paragraph("Configuration", decode(source.reply.config))

    return Sheet(shell, f"Script of {name}", facts, hook, stamp)


def hook_facts(shell: Shell, hook: Hook) -> Iterator[Fact]:
    every = f"every {hook.freq} s" if periodic(hook) else ""
    state = [switch(hook), next_run(hook, shell.data_time), recent(hook)]
    yield Fact("State", joined(state, ("  ", "text")))
    yield Fact("Warning", warning(hook) and (warning(hook), "warn"))
    yield Fact("Events", joined([", ".join(hook.events), every], ("  ", "text")))
    yield Fact("Runs as", f"{hook.user}, for at most {hook.alarm} s, in order {hook.order}")
    yield Fact("On failure", ", ".join(hook.fail_action))


class HookPage(Page):
    def __init__(self, shell: Shell, hook: Hook) -> None:
        latest = shell.cluster.hooks.follow(hook)
        sheet = Sheet(shell, f"Hook {hook.name}", lambda: hook_facts(shell, latest()), latest)
        runs = RunPane(shell, shell.cluster.hook_runs, scope=lambda run: run.hook == hook.name)
        super().__init__(sheet, runs, script_sheet(shell, hook.name))

    def arrange(self, width: int, height: int) -> list[Place]:
        if width < 140:
            return super().arrange(width, height)
        sheet, runs, script = self.parts
        left = width * 9 // 20
        return [
            *stacked([sheet, runs], 0, 0, left, height),
            Place(script, left, 0, width - left, height),
        ]


def run_facts(shell: Shell, report: RunReport) -> Iterator[Fact]:
    run = report.run
    where = f"{run.event}{f' on {run.host}' if run.host else ''}"
    yield Fact("Hook", run.hook, Link(Hook.table, run.hook))
    yield Fact("Outcome", joined([outcome(run), run.message], ("  ", "text")))
    yield Fact("Started", f"{moment(run.started, shell.now)}, took {took(run)}, for {where}")
    yield from paragraph("Traceback", report.traceback, "warn")
    if report.edits:
        yield Fact(None, " ")
        yield Fact(None, ("Would change" if run.dry else "Changes", "heading"))
    for edit in report.edits:
        kind, _, key = edit.target.partition(" ")
        values = f"{edit.old} → {edit.new or '(unset)'}" if edit.old else edit.new
        change = f"{' '.join(filter(None, [edit.target, edit.attribute]))}: {values}"
        yield Fact(None, change, Link(TARGETS[kind], key) if kind in TARGETS and key else None)
        yield Fact(None, edit.error and (f"  ✗ {edit.error}", "bad"))
    yield from paragraph("Messages", "\n".join(report.messages))
    yield from paragraph("Output", report.output)


def run_page(shell: Shell, id: str, known: RunReport | None = None) -> Page:
    asked: Asked[RunReport] = Asked(shell.feed)

    def report() -> RunReport | None:
        return known or asked.get(ReadRun(id))

    def facts() -> Iterator[Fact]:
        if found := report():
            yield from run_facts(shell, found)
        else:
            yield Fact(None, (asked.refusal or "Loading…", "dim"))

    def hook() -> Hook | None:
        return shell.cluster.hooks.rows.get(found.run.hook) if (found := report()) else None

    return Page(Sheet(shell, f"Run {id}", facts, hook, lambda: (bool(report()), asked.refusal)))
