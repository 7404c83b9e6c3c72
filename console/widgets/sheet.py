"""Labelled facts and running text, some of which lead elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from console.widgets.lines import Cell, Line, filled, fit, restyled, spans, width_of, wrap
from console.widgets.part import Scrolled, scrolled
from engine.model.base import Link
from engine.model.partitions import Setting

if TYPE_CHECKING:
    from console.shell import Shell

LABEL_LIMIT = 28
VALUE_WIDTH = 28


class Fact(NamedTuple):
    label: str | None  # None for text across the whole width
    value: Cell
    link: Link | None = None


def paragraph(heading: str, text: str, role: str = "text") -> Iterator[Fact]:
    if text:
        yield Fact(None, " ")
        yield Fact(None, (heading, "heading"))
        yield from (Fact(None, (line.expandtabs() or " ", role)) for line in text.splitlines())


def links(label: str, targets: Iterable[Link]) -> Iterator[Fact]:
    for number, link in enumerate(targets):
        yield Fact("" if number else label, name_of(link), link)


def settings(values: Iterable[Setting]) -> Iterator[Fact]:
    """Each with where it came from."""
    for one in values:
        gap = " " * max(2, VALUE_WIDTH - width_of(one.value))
        yield Fact(one.name, [(one.value, "text"), (f"{gap}{one.origin}", "dim")])


def name_of(link: Link) -> str:
    return f"{link.table.replace('_', ' ').removesuffix('s').replace('dpu', 'DPU')} {link.key}"


class Sheet(Scrolled):
    def __init__(
        self,
        shell: Shell,
        title: str,
        facts: Callable[[], Iterable[Fact]],
        subject: Callable[[], Any] = lambda: None,
        stamp: Callable[[], object] | None = None,
    ) -> None:
        """The facts are asked for again when `stamp` changes: by default, with data and time."""
        super().__init__(shell)
        self.title = title
        self._facts = facts
        self._subject = subject
        self._stamp = stamp or (lambda: shell.stamp)
        self._made: object = None
        self._lines: list[tuple[Line, Link | None]] = []
        self._cursor = self._top = 0
        self._moved = False

    def current(self) -> Any:
        return self._subject()

    def wanted(self, width: int) -> int:
        self._lay_out(width - 2)
        return 2 + max(1, len(self._lines))

    def note(self) -> Cell:
        below = len(self._lines) - self._top - self.page_lines
        return f"{below:,} more ↓" if below > 0 else ""

    def _lay_out(self, width: int) -> None:
        if self._made == (made := (self._stamp(), width)):
            return
        facts = [fact for fact in self._facts() if fact.value]
        margin = min(LABEL_LIMIT, max((width_of(fact.label or "") for fact in facts), default=0))
        self._made, self._lines = made, []
        for label, value, link in facts:
            text = [("→ ", "link"), *spans(value, "link")] if link else value
            indent = 1 if label is None else margin + 3
            for number, line in enumerate(wrap(text, width - indent - 1)):
                start = fit((f" {'' if number else label or ''}", "dim"), indent)
                self._lines.append((start + line, None if number else link))
        if not self._moved:
            self._cursor = next(iter(self._linked()), 0)

    def _linked(self) -> list[int]:
        return [index for index, (_, link) in enumerate(self._lines) if link]

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        self._lay_out(width)
        self.page_lines = height
        self._top = max(0, min(self._top, len(self._lines) - height))
        lines = []
        for index, (line, link) in enumerate(self._lines[self._top :][:height], self._top):
            here = focused and link and index == self._cursor
            lines.append(restyled(fit(line, width), "cursor") if here else fit(line, width))
        return filled(lines, width, height)

    def move(self, lines: int) -> None:
        """To the next link that is within reach; else the text scrolls."""
        self._moved = True
        near = range(self._top - 1, self._top + self.page_lines + 1)
        ahead = [i for i in self._linked() if i in near and (i - self._cursor) * lines > 0]
        if ahead:
            self._cursor = min(ahead, key=lambda index: abs(index - self._cursor - lines))
        if ahead and abs(lines) == 1:
            self._top = scrolled(self._top, self._cursor, self.page_lines, len(self._lines))
        else:
            self._top = max(0, min(self._top + lines, len(self._lines) - self.page_lines))

    def click(self, x: int, y: int) -> None:
        self._cursor, self._moved = self._top + y, True

    def can_open(self) -> bool:
        in_sight = self._top <= self._cursor < min(self._top + self.page_lines, len(self._lines))
        return in_sight and self._lines[self._cursor][1] is not None

    def do_open(self) -> None:
        if link := self._lines[self._cursor][1]:
            self.shell.go(link)
