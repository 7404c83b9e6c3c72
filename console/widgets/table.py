"""The one table of every pane. It draws only the rows in sight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec.structs import asdict

from console import query
from console.cluster import Table
from console.dialogs.bar import Bar
from console.operations.export import ask_to_export
from console.rows import Rows
from console.widgets.columns import Column, Layout, lay_out
from console.widgets.lines import Cell, Line, centred, filled, fit, joined, length, restyled, spans
from console.widgets.part import Scrolled, scrolled
from engine.model.base import Link, Row

if TYPE_CHECKING:
    from console.shell import Shell

R = TypeVar("R", bound=Row)

CELL_LIMIT = 300


class Pane(Scrolled, Generic[R]):
    empty = ""  # how to fill it
    fields: query.Fields
    newest_first = False  # then the cursor stays at the top until it is moved

    def __init__(
        self, shell: Shell, table: Table[R], title: str = "", scope: Callable[[R], bool] = bool
    ) -> None:
        """`scope` holds the pane to some of the table's rows, as the jobs of one host."""
        super().__init__(shell)
        self.title = title or self.title
        self.table = table
        self.columns = self.make_columns()
        self.rows = Rows(table, self.rank, scope, self.group)
        self.filter = ""
        self.marks: set[str] = set()
        self.sorted_by: int | None = None
        self._scope = scope
        self._key: str | None = None
        self._last_marked: str | None = None
        self.index = self._top = self._headings = self._pruned = 0
        self._moved = False
        self._content = [0] * len(self.columns)
        self._stamp: object = None
        self._cells: dict[str, list[Line]] = {}
        self._layout = Layout({}, 1, 0)
        self._lines: dict[str, Line] = {}

    def make_columns(self) -> Sequence[Column[R]]:
        raise NotImplementedError

    def rank(self, row: R) -> Any:
        """The order when no column is chosen."""
        return self.columns[0].rank(row)

    def group(self, row: R) -> str:
        return ""

    def role(self, row: R) -> str:
        return "text"

    def record(self, row: R) -> dict[str, Any]:
        """As it is exported."""
        return asdict(row)

    def work(self, deadline: float) -> bool:
        busy = self.rows.work(deadline)
        self._find_cursor()
        if self.marks and self.table.complete and self._pruned != self.table.version:
            self._pruned = self.table.version
            self.marks = set(filter(self.table.rows.__contains__, self.marks))
        return busy

    def _find_cursor(self) -> None:
        settled = self.table.complete and not self.rows.busy
        found = self.rows.index(self._key)
        # A cursor that was never moved does not drag the table away from its top.
        if (
            found is not None
            and not self._moved
            and (self.newest_first or found >= self.page_lines)
        ):
            found, self._key = 0, None
        self.index = max(0, min(self.index if found is None else found, len(self.rows) - 1))
        if settled and self.rows:
            self._key = self.rows[self.index]

    def current(self) -> R | None:
        return self.table.rows.get(self.rows[self.index]) if self.index < len(self.rows) else None

    def chosen(self) -> list[R]:
        """The marked rows, also those that a filter hides; else what the cursor is on."""
        rows = self.table.rows
        if self.marks:
            return sorted((rows[key] for key in self.marks if key in rows), key=self.rank)
        row = self.current()
        return [rows[key] for key in self.rows.behind(row.key) if key in rows] if row else []

    def candidates(self) -> list[R]:
        return [row] if (row := self.current()) else []

    def marked(self) -> type | None:
        return self.table.row if self.marks else None

    def unmark(self) -> None:
        self.marks.clear()

    def caption(self) -> Cell:
        return joined([(self.title, "title"), (f"/{self.filter}", "warn") if self.filter else ""])

    def note(self) -> Cell:
        shown, notes = len(self.rows), list[Cell]()
        if self.marks:
            notes.append((f"{len(self.marks):,} marked", "mark"))
        if self.sorted_by is not None or self.rows.reverse:
            title = "" if self.sorted_by is None else self.columns[self.sorted_by].title
            notes.append((f"{'▼' if self.rows.reverse else '▲'}{title}", "dim"))
        if self.filter:
            notes.append((f"{self.rows.matched:,} match", "dim"))
        if shown > self.page_lines:
            notes.append((f"{self.index + 1:,}/{shown:,}", "dim"))
        if shown and (self.rows.busy or not self.table.complete):
            notes.append(("…", "warn"))
        return joined(notes, ("  ", "text"))

    def wanted(self, width: int) -> int:
        return 3 + max(2, len(self.rows))

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        if not self.rows:
            return centred(self.why_empty(), width, height)
        self._headings = int(height > min(2, len(self.rows)))
        self.page_lines = height - self._headings
        self._top = scrolled(self._top, self.index, self.page_lines, len(self.rows))
        keys = self.rows.between(self._top, self._top + self.page_lines)
        self._measure(keys, width - 2)
        lines = [self._heading()] * self._headings
        for index, key in enumerate(keys, self._top):
            if key not in self._lines:
                self._lines[key] = self._layout.line(self.columns, self._cells[key])
            marked, here = key in self.marks, focused and index == self.index
            line = [("*" if marked else " ", "text"), *self._lines[key], (" ", "text")]
            lines.append(restyled(line, "cursor" if here else "mark") if here or marked else line)
        return filled(lines, width, height)

    def why_empty(self) -> str:
        if self.table.refusal:
            return self.table.refusal
        if self.rows.busy or not self.table.complete:
            return "Loading…"
        return f"Nothing matches {self.filter}" if self.filter else self.empty

    def _measure(self, keys: list[str], width: int) -> None:
        """Columns only ever widen, so that they hold still while rows come and go."""
        stamp = (self.shell.stamp, self.rows.version)
        if stamp != self._stamp:
            self._stamp, self._cells, self._lines = stamp, {}, {}
        for key in keys:
            if key not in self._cells:
                cells = self._cells[key] = self._cells_of(self.table.rows.get(key))
                self._content = list(map(max, self._content, map(length, cells)))
        layout = lay_out(self.columns, self._content, width)
        if layout != self._layout:
            self._layout, self._lines = layout, {}

    def _cells_of(self, row: R | None) -> list[Line]:
        if row is None:  # gone, and its place not yet given up
            return [[] for _ in self.columns]
        role = self.role(row)
        cells = (column.cell(row) for column in self.columns)
        return [spans(cell[:CELL_LIMIT] if isinstance(cell, str) else cell, role) for cell in cells]

    def _heading(self) -> Line:
        titles = [
            [(column.title, "warn" if index == self.sorted_by else "heading")]
            for index, column in enumerate(self.columns)
        ]
        return fit(
            [(" ", "text"), *self._layout.line(self.columns, titles)], self._layout.width + 2
        )

    def move(self, lines: int) -> None:
        if self.rows:
            self.index = max(0, min(self.index + lines, len(self.rows) - 1))
            self._key, self._moved = self.rows[self.index], True

    def click(self, x: int, y: int) -> None:
        self.move(self._top + y - self._headings - self.index)

    def dismiss(self) -> bool:
        if self.marks:
            self.marks.clear()
        elif self.filter:
            self.set_filter("")
        else:
            return False
        return True

    def set_filter(self, text: str) -> None:
        self.filter = text.strip()
        self.rows.keep = query.parse(text, self.fields, self._scope)
        self.rows.restart()
        self.index = 0

    def _sort(self, step: int) -> None:
        choices = [None, *(index for index, width in enumerate(self._content) if width)]
        self.sorted_by = choices[(choices.index(self.sorted_by) + step) % len(choices)]
        self.rows.by = None if self.sorted_by is None else self.columns[self.sorted_by].rank
        self.rows.restart()
        self._key, self.index = None, 0

    def can_open(self) -> bool:
        return self.current() is not None

    def do_open(self) -> None:
        if row := self.current():
            self.shell.go(Link(row.table, row.key), row)

    def do_filter(self) -> None:
        hint = f"words, !word, {', '.join(f'{name}:' for name in self.fields.named)}"
        self.shell.dialog = Bar(self.shell, self.filter, hint, self.set_filter, live=True)

    def do_sort_next(self) -> None:
        self._sort(1)

    def do_sort_previous(self) -> None:
        self._sort(-1)

    def do_reverse(self) -> None:
        self.rows.reverse = not self.rows.reverse
        self.rows.version += 1
        self._key, self.index = None, 0

    def do_mark(self) -> None:
        if row := self.current():
            change = self.marks.difference_update if row.key in self.marks else self.marks.update
            change(self.rows.behind(row.key))
            self._last_marked = row.key
            self.move(1)

    def do_mark_range(self) -> None:
        self.rows.work()
        first, last = sorted((self.rows.index(self._last_marked) or 0, self.index))
        for key in self.rows.between(first, last + 1):
            self.marks.update(self.rows.behind(key))

    def do_mark_all(self) -> None:
        self.rows.work()
        matching = set(self.rows.matching())
        self.marks = set() if matching == self.marks else matching

    def do_export(self) -> None:
        self.rows.work()
        rows = self.chosen() if self.marks else self.rows.in_order()
        ask_to_export(self.shell, self.table.row.table, rows, self.record)
