"""What needs attention: as a table, and as the strip at the top of the overview."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from console.attention import Concern
from console.health import FAULT, NOTE, WARNING
from console.query import Fields
from console.widgets.columns import Column
from console.widgets.lines import Line, fit, length, restyled, spans
from console.widgets.table import Pane

LEVELS = {FAULT: ("fault", "bad"), WARNING: ("warning", "warn"), NOTE: ("note", "text")}
ITEM_WIDTH = 64


class AttentionPane(Pane[Concern]):
    title = "Attention"
    empty = "Nothing needs attention."
    fields = Fields(
        level=lambda concern: LEVELS[concern.severity][0],
        kind=lambda concern: concern.cause.table,
        text=lambda concern: concern.text,
    )

    def make_columns(self) -> Sequence[Column[Concern]]:
        return [
            Column(
                "LEVEL", lambda concern: LEVELS[concern.severity], lambda concern: concern.severity
            ),
            Column("WHAT", lambda concern: concern.text, least=20),
        ]

    def rank(self, row: Concern) -> Any:
        return row.severity, row.place

    def do_open(self) -> None:
        if concern := self.current():
            self.shell.go(concern.cause)


class AttentionStrip(AttentionPane):
    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        if not self.rows:
            calm = self.table.complete and not self.filter and not self.cluster.outage
            return [fit((" ✓ Nothing needs attention" if calm else "", "good"), width)]
        first = self.index if focused and self.index >= self.page_lines else 0
        line: Line = []
        room, shown = width - 10 * (len(self.rows) > 1), 0
        for index, key in enumerate(self.rows.between(first, first + 12), first):
            if (concern := self.table.rows.get(key)) is None:
                continue
            item = spans((f" ! {concern.text[:200]} ", LEVELS[concern.severity][1]))
            size = min(length(item), room, ITEM_WIDTH if len(self.rows) > 1 else room)
            if size < min(length(item), 24):
                break
            item = fit(item, size)
            line += restyled(item, "cursor") if focused and index == self.index else item
            room, shown = room - size, shown + 1
        if not first:
            self.page_lines = max(1, shown)
        rest = len(self.rows) - shown
        more = f"+{rest:,} ({''.join(self.shell.keys['attention'][:1])}) " if rest else ""
        return [fit(line, width - len(more)) + spans((more, "key"))]

    def click(self, x: int, y: int) -> None:
        pass

    do_left = AttentionPane.do_up
    do_right = AttentionPane.do_down
