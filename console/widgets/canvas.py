"""The one Textual widget: it holds the screen's lines, and says which characters changed.

A terminal is sent only those. Textual renders the same lines in full for snapshots and screenshots.
"""

from __future__ import annotations

import re
from collections import defaultdict
from operator import ne

from rich.color import ColorSystem
from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from console.widgets.lines import Line, width_of
from console.widgets.pen import Glyph, Pen
from themes import Palette

# Over two characters that stay as they are, writing on is cheaper than moving.
CHANGED_RUN = re.compile(rb"\x01(?:\x00{0,2}\x01)*")
WORTH_SCROLLING = 5  # lines
ASCII = str.maketrans(
    "╭╮╰╯┏┓┗┛─━│┃├└┤▁▂▃▄▅▆▇█■·…–✓✗●○▸▾›▲▼▓░×→↑↓",
    "++++####-=||+`+_.,:-=*##.~-+x*o>v>^v#:x>^v",
)


def in_ascii(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c if c.isascii() else "?" * width_of(c) for c in text.translate(ASCII))


class Canvas(Widget):
    def __init__(self, unicode: bool) -> None:
        super().__init__()
        self._spell = str if unicode else in_ascii
        self._palette: Palette = {}
        self._colours = ColorSystem.STANDARD
        self.forget()

    def set_palette(self, palette: Palette, colours: ColorSystem) -> None:
        self._palette, self._colours = palette, colours
        self.forget()

    def render_lines(self, crop: Region) -> list[Strip]:
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        segments = [Segment(self._spell(text), self._palette[role]) for text, role in line]
        return Strip(segments).simplify()

    def forget(self) -> None:
        """What the terminal shows is unknown, so the next screen is written in full."""
        self._lines: list[Line] = []
        self._cells: dict[int, list[Glyph]] = {}  # of the lines, where worked out already
        self._pen = Pen(self._palette, self._colours)

    def show(self, lines: list[Line]) -> str:
        """Returns what to write to the terminal."""
        before, self._lines = [*self._lines], lines
        output, pen = list[str](), self._pen
        pen.lift()
        if slide := _slide(before, lines):
            output.append(self._scroll(before, *slide))
        for y, line in enumerate(lines):
            old = before[y] if y < len(before) else []
            if line == old:
                continue
            shown = self._cells.get(y) or pen.cells(old)
            cells = self._cells[y] = pen.cells(line)
            differs = bytes(map(ne, cells, shown)).ljust(len(cells), b"\x01")
            for run in CHANGED_RUN.finditer(differs):
                output.append(pen.write(cells, y, range(*run.span())))
        return self._spell("".join(output))

    def _scroll(self, shown: list[Line], top: int, end: int, by: int) -> str:
        """Has the terminal move the lines from `top` to `end`, and does the same in `shown`."""
        blank: list[Line] = [[]] * abs(by)
        shown[top:end] = blank + shown[top : end - by] if by > 0 else shown[top - by : end] + blank
        self._cells = {y: cells for y, cells in self._cells.items() if not top <= y < end}
        move = f"{by}L" if by > 0 else f"{-by}M"
        return f"\x1b[{top + 1};{end}r\x1b[{top + 1};1H\x1b[{move}\x1b[r"


def _slide(old: list[Line], new: list[Line]) -> tuple[int, int, int] | None:
    """If many lines have moved by one amount: the range that this touches, and the amount."""
    changed = [y for y, (was, line) in enumerate(zip(old, new, strict=False)) if was != line]
    if len(changed) < WORTH_SCROLLING:
        return None
    places = {tuple(old[y]): y for y in changed}
    moved = defaultdict(list)
    for y in changed:
        moved[y - places.get(tuple(new[y]), y)].append(y)
    moved.pop(0, None)
    by, lines = max(moved.items(), key=lambda item: len(item[1]), default=(0, []))
    if len(lines) < WORTH_SCROLLING:
        return None
    return lines[0] - max(by, 0), lines[-1] + 1 - min(by, 0), by
