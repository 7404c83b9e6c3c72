"""Who did what, and when."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from console.cluster import Table
from console.pages.page import Page
from console.query import Fields
from console.widgets.columns import Column
from console.widgets.gauges import moment
from console.widgets.table import Pane
from engine.model.session import Event, EventHistory

HISTORY_LIMIT = 100_000


class EventPane(Pane[Event]):
    title = "Events"
    empty = "Nothing has happened yet. Every change is listed here, with who made it."
    newest_first = True
    fields = Fields("user", user=lambda event: event.user, text=lambda event: event.text)

    def make_columns(self) -> Sequence[Column[Event]]:
        return [
            Column(
                "TIME",
                lambda event: (moment(event.time, self.shell.now), "dim"),
                lambda event: event.id,
            ),
            Column("WHO", lambda event: (event.user, "accent"), lambda event: event.user, least=10),
            Column("WHAT", lambda event: event.text, least=16),
        ]

    def rank(self, row: Event) -> Any:
        return -row.id

    def do_history(self) -> None:
        table = Table(Event)
        self.shell.feed.ask(EventHistory(HISTORY_LIMIT), table.replace, table.refuse)
        self.shell.push(Page(EventPane(self.shell, table, "Earlier events")))
