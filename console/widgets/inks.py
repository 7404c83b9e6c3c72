"""Characters and their roles as escape sequences, in few bytes."""

from __future__ import annotations

from rich.cells import split_graphemes
from rich.color import ColorSystem
from rich.style import Style
from textual.strip import Strip

from console.widgets.lines import Line
from themes import Palette

# What is in one column, and its role. After a wide character comes an empty one.
Place = tuple[str, str]

# Lines, blocks and signs, which every terminal gives one column.
NARROW = frozenset(map(chr, [*range(0x20, 0x7F), *range(0x2500, 0x25FD), 0xB7, 0x2026, 0x2713]))


class Inks:
    def __init__(self, palette: Palette, colours: ColorSystem) -> None:
        self._palette = palette
        self._colours = colours
        self._changes: dict[tuple[str, str], str] = {}
        # A blank looks alike in all the roles of one ground, and needs no change between them.
        grounds: dict[object, str] = {}
        self._ground = {"": ""} | {
            role: grounds.setdefault(
                role if style.reverse or style.underline else style.bgcolor, role
            )
            for role, style in palette.items()
        }

    def cells(self, line: Line) -> list[Place]:
        cells = []
        for text, role in line:
            blank = (" ", self._ground[role])
            if NARROW.issuperset(text):
                cells += [blank if character == " " else (character, role) for character in text]
                continue
            for start, end, width in split_graphemes(text)[0]:
                cells += [(text[start:end], role), ("", role)][:width]
        return cells

    def write(self, output: list[str], cells: list[Place], y: int, run: range, pen: str) -> str:
        """`pen` is the role that the terminal is set to; returns the one that it is left in."""
        placed = False
        for x in run:
            text, role = cells[x]
            if not text:
                continue
            if not placed:
                output.append(f"\x1b[{y + 1};{x + 1}H")
            if role != pen and (text != " " or role != self._ground[pen]):
                output.append(self._changes.get((pen, role)) or self._change(pen, role))
                pen = role
            output.append(text)
            placed = text in NARROW  # terminals differ on the width of the others
        return pen

    def _change(self, old: str, new: str) -> str:
        style, was = self._palette[new], self._palette.get(old)
        colour = Style(color=style.color)
        if was is not None and style.color and was + colour == style:
            codes = Strip.render_ansi(colour, self._colours)
        else:
            codes = f"0;{Strip.render_ansi(style, self._colours)}".rstrip(";")
        self._changes[old, new] = f"\x1b[{codes}m"
        return self._changes[old, new]
