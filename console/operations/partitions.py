"""From a partition to its jobs and hosts, and who may use it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from console.asked import Asked
from console.dialogs.form import Field, Form, Values
from console.pages.page import Page
from console.panes.load import hosts_of
from console.panes.queue import jobs_in
from console.widgets.lines import Cell
from engine.model.base import Refusal
from engine.model.partitions import Access, Decision, Partition

if TYPE_CHECKING:
    from console.shell import Shell


def access(shell: Shell, partition: Partition) -> None:
    """Answers as the name is typed. Enter asks again."""
    me = shell.cluster.welcome.caller.user
    asked: Asked[dict[str, Decision]] = Asked(shell.feed)

    def answer(values: Values) -> Sequence[Cell]:
        user, groups = values["User"] or me, values["Groups"].replace(",", " ").split()
        decisions = asked.get(Access(user, partition.name, tuple(groups) or None))
        if asked.refusal:
            raise Refusal(asked.refusal)
        if asked.waiting or not decisions:
            return [("Asking…", "dim"), " "]
        (decision,) = decisions.values()
        if decision.allowed:
            return [(f"✓ allowed: {user} may use {partition.name}", "good"), decision.rule]
        return [(f"✗ denied: {user} may not use {partition.name}", "bad"), decision.rule]

    fields = [Field("User", hint=me), Field("Groups", hint="the user's own")]
    title = f"Who may use {partition.name}?"
    shell.dialog = Form(shell, title, fields, "ask", lambda values: asked.forget(), answer)


def jobs(shell: Shell, partition: Partition) -> None:
    shell.push(Page(jobs_in(shell, partition.name)))


def hosts(shell: Shell, partition: Partition) -> None:
    shell.push(Page(hosts_of(shell, partition)))
