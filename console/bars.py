"""The header, the warning of a lost link, and the footer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from console.actions import ACTIONS, VIEWS
from console.pages.page import WIDE
from console.widgets.gauges import meter
from console.widgets.lines import Cell, Line, Span, fit, hinted, joined, length, spread, wrap
from engine.model.units import format_age

if TYPE_CHECKING:
    from console.shell import Shell

SCHEDULERS = {"builtin": "built-in", "slurm": "Slurm", "pbs": "PBS"}
LAST_IN_FOOTER = ("palette", "help", "quit")


def top(shell: Shell, width: int) -> list[Line]:
    lines = [_header(shell, width)]
    if outage := shell.cluster.outage:
        text = f"✗ Data is {format_age(shell.now - outage.since)} old; retrying: {outage.outage}"
        lines += [fit([(" ", "text"), *line], width) for line in wrap((text, "bad"), width - 2)[:2]]
    return lines


def _header(shell: Shell, width: int) -> Line:
    """The last of its items are the first to be left out."""
    cluster, welcome = shell.cluster, shell.cluster.welcome
    totals, caller = shell.views.attention.totals, welcome.caller
    link = ("head up", "good")
    if cluster.outage:
        link = ("link lost" if cluster.lost else "not answering", "bad")
    scheduler = SCHEDULERS.get(welcome.scheduler, welcome.scheduler)
    name = joined([(welcome.cluster[:24], "title"), scheduler, link], (" · ", "dim"))
    mode = " read-only" if caller.read_only else " (manager)" if caller.manager else ""
    who: Line = [(caller.user, "accent"), (f"{mode} ", "warn" if caller.read_only else "dim")]
    gauge = [(" ", "text"), *meter(totals.used / max(1, totals.slots), 10, "focus")]
    digits = 1 + (totals.slots > 9)  # so that the line holds still between 9 and 10
    items: list[tuple[int, Line]] = [
        (0, [(" ", "text"), *name]),
        (3, _figure(f"{totals.up}/{totals.hosts}", "hosts", totals.up < totals.hosts)),
        (4, _figure(f"{totals.used:{digits},}/{totals.slots:,}", "slots")),
        (5, gauge),
        (2, _figure(f"{len(cluster.jobs.running):{digits},}", "running")),
        (1, _figure(f"{cluster.jobs.waiting.total():,}", "waiting")),
        (6, [(f"   {shell.feed.farm.label}", "dim")]),
    ]
    for most in range(6, -1, -1):
        left = [span for spare, item in items if spare <= most for span in item]
        if length(left) + length(who) < width:
            break
    return spread(left, who, width)


def _figure(number: str, noun: str, amiss: bool = False) -> Line:
    return [(f"  {number}", "warn" if amiss else "title"), (f" {noun}", "dim")]


def footer(shell: Shell, notice: Span | None, width: int) -> Line:
    if notice:
        return fit([(" ", "text"), notice], width)
    hints = {
        id: (shell.keys[id][0], action.hint)
        for id, action in ACTIONS.items()
        if action.hint and shell.keys[id] and shell.offered(action)
    }
    if len(shell.stack) == 1 and not shell.page.focused.marked():
        hints.pop("back", None)
    last = [hints.pop(id) for id in LAST_IN_FOOTER if id in hints]
    shown = sorted(hints.values(), key=lambda hint: hint[1] == "pane")
    right = (_tabs(shell) if width >= WIDE else _views(shell)) + hinted(last)
    if width < WIDE and length(hinted(shown) + right) >= width:
        right = _views(shell) + hinted(hint for hint in last if hint[1] == "help")
    while shown and length(hinted(shown)) + length(right) >= width:
        shown.pop()
    return spread(hinted(shown), right, width)


def _views(shell: Shell) -> Line:
    keys = [key for view in VIEWS for key in shell.keys[view][:1]]
    return hinted([(f"{keys[0]}-{keys[-1]}", "views")] if keys else [])


def _tabs(shell: Shell) -> Line:
    """The keys of the views, with the name of the one that is open."""
    tabs: list[Cell] = [
        (f"[{key} {view}]", "key") if view == shell.view else (key, "dim")
        for view in VIEWS
        for key in shell.keys[view][:1]
    ]
    return [*joined(tabs), (" ", "text")]
