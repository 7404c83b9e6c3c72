"""A table's columns, and which of them a given width has room for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from console.widgets.lines import Cell, Line, crop, fit, length

R = TypeVar("R")

LESSER = 7  # a column this spare waits until the cut ones have twice their least width


class Column(NamedTuple, Generic[R]):
    title: str
    cell: Callable[[R], Cell]
    by: Callable[[R], Any] | None = None  # what it sorts by, if not the text of its cells
    spare: int = 0  # the higher, the sooner it is left out of a narrow pane
    least: int = 0  # set where the text may be cut, down to this width
    right: bool = False
    tail: bool = False  # cut at its start, as a history is

    @property
    def rank(self) -> Callable[[R], Any]:
        return self.by or self.cell


class Layout(NamedTuple):
    widths: dict[int, int]  # of the columns that are shown, by their index
    gap: int
    width: int

    def line(self, columns: Sequence[Column[Any]], cells: Sequence[Line]) -> Line:
        line: Line = []
        gap = (" " * self.gap, "text")
        for index, width in self.widths.items():
            cell, column = cells[index], columns[index]
            if column.tail:
                cell = crop(cell, max(0, length(cell) - width), length(cell))
            line += fit(cell, width, column.right)
            line.append(gap)
        rest = self.width - sum(self.widths.values()) - self.gap * (len(self.widths) - 1)
        return [*line[:-1], (" " * rest, "text")]


def lay_out(columns: Sequence[Column[Any]], content: Sequence[int], width: int) -> Layout:
    """`content` is the widest cell of each column. One with nothing in it is left out."""
    natural: dict[int, int] = {}
    widths: dict[int, int] = {}
    room = width + 1
    for index in sorted(range(len(columns)), key=lambda index: columns[index].spare):
        column = columns[index]
        natural[index] = max(content[index], len(column.title))
        least = min(natural[index], column.least or natural[index])
        if not widths:
            least = min(least, width)
        owed = sum(min(natural[cut], 2 * size) - size for cut, size in widths.items())
        if content[index] and least < room - owed * (column.spare >= LESSER):
            widths[index] = least
            room -= least + 1
    # The cut columns grow evenly, so that one long name does not starve the others.
    while room and (cut := [index for index in widths if widths[index] < natural[index]]):
        share = max(1, room // len(cut))
        for index in cut:
            more = min(share, room, natural[index] - widths[index])
            widths[index] += more
            room -= more
    gap = 1 + min(2, room // max(1, len(widths) - 1))
    return Layout(dict(sorted(widths.items())), gap, width)
