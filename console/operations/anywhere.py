"""The actions that are about no row."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import themes
from console.actions import ACTIONS, SECTIONS
from console.dialogs.menu import Choice, Menu
from console.health import badness
from console.operations.submit import SubmitForm
from console.pages.help import HelpPage
from console.pages.host import HostsPage
from console.pages.page import Page
from console.panes.attention import AttentionPane
from console.panes.dpus import DpuPane, ReservationPane
from console.panes.host_map import HostMap
from console.panes.queue import jobs_from
from console.widgets.gauges import counted
from engine.model.base import Link, Refusal
from engine.model.job_requests import JobHistory

if TYPE_CHECKING:
    from console.shell import Shell

HISTORY_LIMIT = 10_000


class Anywhere:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._cluster = shell.cluster

    def do_back(self) -> None:
        shell = self._shell
        if shell.page.focused.dismiss():
            return
        if len(shell.stack) > 1:
            shell.stack.pop()
        else:
            shell.show("overview")

    def do_submit(self) -> None:
        self._shell.dialog = SubmitForm(self._shell)

    def can_history(self) -> bool:
        return self._cluster.can("JobHistory")

    def do_history(self) -> None:
        self._shell.push(Page(jobs_from(self._shell, "Ended jobs", JobHistory(HISTORY_LIMIT))))

    def can_dpus(self) -> bool:
        return bool(self._cluster.dpus.rows)

    def do_dpus(self) -> None:
        self._shell.push(Page(DpuPane(self._shell, self._cluster.dpus)))

    def can_reservations(self) -> bool:
        return bool(self._cluster.reservations.rows)

    def do_reservations(self) -> None:
        self._shell.push(Page(ReservationPane(self._shell, self._cluster.reservations)))

    def do_host_map(self) -> None:
        self._shell.push(
            HostsPage(HostMap(self._shell, self._cluster.hosts), self._shell.views.total_load)
        )

    def can_worst_host(self) -> bool:
        return bool(self._cluster.hosts.rows)

    def do_worst_host(self) -> None:
        worst = min(self._cluster.hosts.rows.values(), key=badness)
        self._shell.go(Link(worst.table, worst.key))

    def do_attention(self) -> None:
        self._shell.push(Page(AttentionPane(self._shell, self._shell.views.attention.table)))

    def do_theme(self) -> None:
        self._shell.dialog = ThemeMenu(self._shell)

    def do_redraw(self) -> None:
        self._shell.terminal.repaint()

    def do_palette(self) -> None:
        shell = self._shell
        choices = [
            Choice(action.label, perform, " ".join(shell.keys[id]))
            for id, action in ACTIONS.items()
            if action not in SECTIONS["Moving"] and id != "palette"
            if (perform := shell.offered(action))
        ]
        shell.dialog = Menu(shell, "Commands", choices, types=True)

    def do_help(self) -> None:
        shell = self._shell
        if isinstance(shell.page, HelpPage):
            shell.stack.pop()
        else:
            shell.push(HelpPage(shell))

    def do_quit(self) -> None:
        shell, waiting = self._shell, self._cluster.jobs.waiting.total()
        keep, stop = (partial(shell.terminal.leave, keep) for keep in (True, False))
        if not (waiting and shell.feed.farm.can_keep):
            stop()
            return
        intro = (
            f"The daemons run inside this console, with {counted(waiting, 'job')} waiting. "
            "Running jobs go on either way, but waiting ones start only while daemons run."
        )
        choices = [
            Choice("Quit, and keep the daemons in the background", keep, key="y"),
            Choice("Quit, and stop the daemons", stop, key="n"),
        ]
        shell.dialog = Menu(shell, "Keep the daemons?", choices, [intro])


class ThemeMenu(Menu):
    """Each theme is tried on as the cursor passes it."""

    width = 44

    def __init__(self, shell: Shell) -> None:
        self._before = shell.theme
        self._names = list(dict.fromkeys([*themes.available(), shell.theme]))
        choices = [Choice(name, partial(self._wear, name, True)) for name in self._names]
        super().__init__(shell, "Theme", choices)
        self.index = self._names.index(shell.theme)

    def _wear(self, name: str, remember: bool = False) -> None:
        self.intro = []
        try:
            if remember or name != self.shell.theme:
                self.shell.terminal.wear(name, remember)
        except Refusal as refusal:
            self.intro = [(str(refusal), "bad")]
            self.shell.complain(refusal)

    def press(self, key: str) -> None:
        super().press(key)
        if self.shell.dialog is self:
            self._wear(self._names[self.index])

    def cancel(self) -> None:
        self.close()
        self._wear(self._before)
