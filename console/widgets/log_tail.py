"""A job's output, of any size: follows its end, scrolls and searches."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rich.cells import chop_cells

from console.dialogs.bar import Bar
from console.log import LogWindow, trimmed
from console.widgets.lines import Cell, Line, centred, filled, fit, joined
from console.widgets.part import Scrolled
from engine.model.text import decode, printable
from engine.model.units import format_size

if TYPE_CHECKING:
    from console.shell import Shell

# A line's offset in the log, and one of the screen lines that it is wrapped into.
Position = tuple[int, int]


@lru_cache(256)
def _wrapped(line: bytes, width: int) -> list[str]:
    return chop_cells(printable(decode(line).expandtabs()), max(2, width)) or [""]


class LogTail(Scrolled):
    def __init__(self, shell: Shell, id: str, subject: Callable[[], Any]) -> None:
        super().__init__(shell)
        self.title = f"Output of job {id}"
        self._subject = subject
        self._log = LogWindow(shell.feed, id)
        self._top: Position | None = None  # None while following the end
        self._width = 80
        self._sought = ""
        self._found: int | None = None

    def current(self) -> Any:
        return self._subject()

    def wanted(self, width: int) -> int:
        return super().wanted(width) if self._log.data else 3

    def note(self) -> Cell:
        log, notes = self._log, list[Cell]()
        if self._sought:
            notes.append((f"/{self._sought}{'…' if log.searching else ''}", "warn"))
        if log.refusal and log.data:
            notes.append((log.refusal, "bad"))
        if self._top:
            notes.append((f"{100 * self._top[0] // max(1, log.total)}%", "dim"))
        else:
            notes.append(("ended", "dim") if log.ended else ("following", "good"))
        return joined([*notes, (f"{format_size(log.total)}B", "dim")], ("  ", "text"))

    def work(self, deadline: float) -> bool:
        self._log.keep_near(self._top[0] if self._top else None)
        if not self._log.ended:
            self.shell.hurry()
        return False

    def _rows(self, offset: int) -> list[str]:
        return _wrapped(trimmed(self._log.line(offset)), self._width)

    def _step(self, position: Position, lines: int) -> Position:
        log, (offset, row) = self._log, position
        row += lines
        while row < 0 and offset > log.start:
            offset = log.line_start(offset - 1)
            row += len(self._rows(offset))
        while row >= len(self._rows(offset)) and log.next_line(offset) < log.end:
            row -= len(self._rows(offset))
            offset = log.next_line(offset)
        return offset, max(0, min(row, len(self._rows(offset)) - 1))

    def _last_page(self) -> Position:
        last = self._log.line_start(self._log.end - 1)
        return self._step((last, 0), len(self._rows(last)) - self.page_lines)

    def _first_in_sight(self) -> Position:
        if self._top is None:
            return self._last_page()
        return min((self._log.line_start(self._top[0]), self._top[1]), self._last_page())

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        log, self._width, self.page_lines = self._log, width - 2, height
        if not log.data:
            nothing = "It wrote nothing." if log.ended else "No output yet."
            return centred(log.refusal or (nothing if log.opened else "Loading…"), width, height)
        offset, skip = self._first_in_sight()
        rows: list[str] = []
        while len(rows) < skip + height and offset < log.end:
            rows += self._rows(offset)
            offset = log.next_line(offset)
        shown = rows[skip : skip + height]
        return filled([fit(self._marked(f" {row}"), width) for row in shown], width, height)

    def _marked(self, row: str) -> Cell:
        if not self._sought:
            return row
        pieces = re.split(f"({re.escape(self._sought)})", row, flags=re.IGNORECASE)
        return [(piece, "match" if number % 2 else "text") for number, piece in enumerate(pieces)]

    def move(self, lines: int) -> None:
        self._top = self._step(self._first_in_sight(), lines)
        if lines > 0 and self._log.end >= self._log.total and self._top >= self._last_page():
            self._top = None

    def do_first(self) -> None:
        self._top, self._found = (0, 0), None

    def do_last(self) -> None:
        self._top = self._found = None

    def do_follow(self) -> None:
        self._top = None if self._top else self._last_page()

    def dismiss(self) -> bool:
        sought, self._sought = self._sought, ""
        self._log.stop_search()
        return bool(sought)

    def do_search(self) -> None:
        self.shell.dialog = Bar(self.shell, "", "text to find", self._begin_search)

    def _begin_search(self, text: str) -> None:
        self._sought, self._found = text, None
        if text:
            self._search(backwards=self._top is None)

    def can_next_match(self) -> bool:
        return bool(self._sought)

    can_previous_match = can_next_match

    def do_next_match(self) -> None:
        self._search(backwards=False)

    def do_previous_match(self) -> None:
        self._search(backwards=True)

    def _search(self, backwards: bool) -> None:
        def show(found: int | None) -> None:
            if found is None:
                self.shell.say(f"no {self._sought} {'above' if backwards else 'below'}", "warn")
            else:
                self._found, self._top = found, (found, 0)

        if self._found is not None:
            start = self._found + (not backwards)
        else:
            start = self._top[0] if self._top else self._log.total
        self._log.search(self._sought, start, backwards, show)
