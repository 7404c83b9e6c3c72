"""Characters and their roles as escape sequences, in few bytes."""

from __future__ import annotations

from rich.cells import split_graphemes
from rich.color import ColorSystem
from rich.style import Style
from textual.strip import Strip

from console.widgets.lines import Line
from themes import Palette

# What is in one column, and its role. After a wide character comes an empty one.
Glyph = tuple[str, str]

# ASCII, lines, blocks and our own signs, which every terminal gives one column.
NARROW = frozenset([*map(chr, [*range(0x20, 0x7F), *range(0x2500, 0x25FD)]), *"·…–✓✗→↑↓"])


class Pen:
    """Knows where the terminal's cursor is and in which role, and so writes only what changes."""

    def __init__(self, palette: Palette, colours: ColorSystem) -> None:
        self._palette = palette
        self._colours = colours
        self._role = ""
        self._at: tuple[int, int] | None = None
        self._changes: dict[tuple[str, str], str] = {}
        # A blank looks alike in all the roles of one ground, and needs no change between them.
        grounds: dict[object, str] = {}
        self._ground = {"": ""} | {
            role: grounds.setdefault(
                role if style.reverse or style.underline or style.strike else style.bgcolor, role
            )
            for role, style in palette.items()
        }

    def cells(self, line: Line) -> list[Glyph]:
        cells = []
        for text, role in line:
            blank = (" ", self._ground[role])
            if NARROW.issuperset(text):
                cells += [blank if character == " " else (character, role) for character in text]
                continue
            for start, end, width in split_graphemes(text)[0]:
                cells += [(text[start:end], role), *[("", role)] * (width - 1)][:width]
        return cells

    def lift(self) -> None:
        """The cursor may have been moved since."""
        self._at = None

    def write(self, cells: list[Glyph], y: int, run: range) -> str:
        output = []
        for x in run:
            text, role = cells[x]
            if not text:
                continue
            if self._at != (x, y):
                output.append(self._move(x, y))
            if role != self._role and (text != " " or role != self._ground[self._role]):
                output.append(self._changes.get((self._role, role)) or self._change(role))
                self._role = role
            if text in NARROW:
                self._at = (x + 1, y) if x + 1 < len(cells) else None
            else:  # terminals differ on its width, so it may not cover what was there
                self._at = None
                if cells[x + 1 : x + 2] == [("", role)]:
                    output.append(f"  {self._move(x, y)}")
            output.append(text)
        return "".join(output)

    def _move(self, x: int, y: int) -> str:
        direct = f"\x1b[{y + 1};{x + 1}H"
        if self._at is None:
            return direct
        right, down = x - self._at[0], y - self._at[1]
        across = f"\x1b[{right}C" if right > 0 else min("\b" * -right, f"\x1b[{-right}D", key=len)
        return min(direct, "\x1b[B" * down + across, key=len) if down >= 0 else direct

    def _change(self, role: str) -> str:
        """Most roles differ in colour and weight alone, and then the ground is not sent again."""
        style, was = self._palette[role], self._palette.get(self._role)
        step, light = Style(color=style.color, bold=bool(style.bold)), Style(bold=False)
        if was is not None and style.color and not was.dim and was + step == light + style:
            codes = "22;" * (bool(was.bold) and not style.bold)
            codes += Strip.render_ansi(step, self._colours)
        else:
            codes = f"0;{Strip.render_ansi(style, self._colours)}".rstrip(";")
        self._changes[self._role, role] = f"\x1b[{codes}m"
        return self._changes[self._role, role]
