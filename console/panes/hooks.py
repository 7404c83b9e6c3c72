"""Hooks and their runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from console.query import Fields, natural
from console.widgets.columns import Column
from console.widgets.gauges import moment
from console.widgets.lines import Cell, Line, Span
from console.widgets.table import Pane
from engine.model.hooks import Hook, HookRun
from engine.model.units import format_age

SIGNS = {
    "accepted": ("✓", "good"),
    "rejected": ("–", "warn"),
    "error": ("✗", "bad"),
    "timeout": ("T", "bad"),
}
RECENT = 20


def switch(hook: Hook) -> Span:
    return ("● on", "good") if hook.enabled else ("○ off", "dim")


def recent(hook: Hook) -> Line:
    return [SIGNS[outcome] for outcome in hook.recent[-RECENT:]]


def next_run(hook: Hook, now: float) -> Cell:
    if hook.running:
        return "running", "accent"
    return "" if hook.next_run is None else f"in {format_age(hook.next_run - now)}"


def outcome(run: HookRun) -> Span:
    return f"{run.outcome}{' (dry)' * run.dry}", SIGNS[run.outcome][1]


def took(run: HookRun) -> str:
    return f"{run.seconds * 1000:.0f}ms" if run.seconds < 1 else f"{run.seconds:.1f}s"


def periodic(hook: Hook) -> bool:
    return any(event.endswith("periodic") for event in hook.events)


def warning(hook: Hook) -> str:
    return hook.warning or ("" if hook.imported else "has no script yet")


class HookPane(Pane[Hook]):
    title = "Hooks"
    fields = Fields(
        name=lambda hook: hook.name,
        state=lambda hook: "on enabled" if hook.enabled else "off disabled",
        event=lambda hook: " ".join(hook.events),
        outcome=lambda hook: "".join(hook.recent[-1:]),
    )

    def why_empty(self) -> str:
        if "ManageHook" in self.cluster.welcome.can:
            self.empty = 'No hooks. Make one: pse qmgr -c "create hook NAME event=periodic"'
        else:
            self.empty = "No hooks. A manager makes them, in a cluster folder, with pse qmgr."
        return super().why_empty()

    def make_columns(self) -> Sequence[Column[Hook]]:
        return [
            Column("HOOK", lambda hook: hook.name, lambda hook: natural(hook.name), least=12),
            Column("STATE", switch, lambda hook: hook.enabled),
            Column(
                "EVENTS",
                lambda hook: ",".join(hook.events),
                lambda hook: hook.events,
                spare=3,
                least=10,
            ),
            Column(
                "FREQ",
                lambda hook: f"{hook.freq}s" * periodic(hook),
                lambda hook: hook.freq,
                spare=5,
                right=True,
            ),
            Column(
                "NEXT",
                lambda hook: next_run(hook, self.shell.data_time),
                lambda hook: hook.next_run or 0,
                spare=2,
            ),
            Column("RECENT", recent, lambda hook: hook.recent[-1:], spare=1, least=6, tail=True),
            Column("NOTE", lambda hook: (warning(hook), "warn"), warning, spare=4, least=16),
        ]


class RunPane(Pane[HookRun]):
    title = "Runs"
    empty = "No runs yet."
    newest_first = True
    fields = Fields(
        "hook host",
        hook=lambda run: run.hook,
        outcome=lambda run: run.outcome,
        event=lambda run: run.event,
        host=lambda run: run.host,
        message=lambda run: run.message,
    )

    def make_columns(self) -> Sequence[Column[HookRun]]:
        return [
            Column(
                "STARTED",
                lambda run: (moment(run.started, self.shell.now), "dim"),
                lambda run: run.started,
            ),
            Column("HOOK", lambda run: run.hook, least=12),
            Column("EVENT", lambda run: run.event, spare=4),
            Column("HOST", lambda run: run.host, spare=5),
            Column("OUTCOME", outcome, lambda run: run.outcome),
            Column("TOOK", took, lambda run: run.seconds, spare=2, right=True),
            Column(
                "CHANGES",
                lambda run: str(run.changes or ""),
                lambda run: run.changes,
                spare=3,
                right=True,
            ),
            Column("MESSAGE", lambda run: run.message, spare=1, least=20),
        ]

    def rank(self, row: HookRun) -> Any:
        return -row.started
