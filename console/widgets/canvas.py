"""The one Textual widget: it holds the screen's lines, and says which characters changed.

Textual repaints from a widget's left edge and at most 60 times a second. Over SSH a ticking clock
would then cost its whole line, so between Textual's own repaints only the differences are written.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from rich.color import ColorSystem
from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from console.widgets.lines import Line, width_of
from themes import Palette

# Over a few characters that stay as they are, writing on is cheaper than moving.
CHANGED_RUN = re.compile(rb"\x01(?:\x00{0,4}\x01)*")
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
        self.lines: list[Line] = []
        self._spell = str if unicode else in_ascii
        self._palette: Palette = {}
        self._codes: dict[str, str] = {}

    def set_palette(self, palette: Palette, colours: ColorSystem) -> None:
        self._palette = palette
        self._codes = {
            role: f"\x1b[0;{Strip.render_ansi(style, colours)}".rstrip(";") + "m"
            for role, style in palette.items()
        }
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        segments = [Segment(self._spell(text), self._palette[role]) for text, role in line]
        return Strip(segments).simplify()

    def show(self, lines: list[Line]) -> str:
        """Returns what to write to the terminal."""
        before, self.lines = self.lines, lines
        output, current = [], ""
        for y, line in enumerate(lines):
            old = before[y] if y < len(before) else []
            at = -1
            for x, text, role in _differences(old, line) if line != old else ():
                if x != at:
                    output.append(f"\x1b[{y + 1};{x + 1}H")
                if role != current:
                    output.append(self._codes[current := role])
                output.append(self._spell(text))
                # Terminals differ on the width of some characters: do not count on it.
                at = x + len(text) if width_of(text) == len(text) else -1
        return "".join(output) + "\x1b[0m" if output else ""


def _differences(old: Line, new: Line) -> Iterator[tuple[int, str, str]]:
    shown = {(x, role): text for x, text, role in _placed(old)}
    for x, text, role in _placed(new):
        was = shown.get((x, role), "")
        if was == text:
            continue
        if len(was) == len(text) == width_of(was) == width_of(text):
            differs = bytes(map(str.__ne__, was, text))
            for run in CHANGED_RUN.finditer(differs):
                yield x + run.start(), text[run.start() : run.end()], role
        else:
            yield x, text, role


def _placed(line: Line) -> Iterator[tuple[int, str, str]]:
    x = 0
    for text, role in line:
        if text:
            yield x, text, role
            x += width_of(text)
