"""A line is spans of text, each with a theme's role. No text is ever read as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from engine.model.text import printable

Span = tuple[str, str]
Line = list[Span]
Cell = str | Span | Line


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def length(line: Line) -> int:
    return sum([width_of(text) for text, _ in line])


def spans(cell: Cell, role: str = "text") -> Line:
    """The cell as a line in which no character acts on a terminal."""
    if isinstance(cell, str):
        return [(printable(cell), role)]
    return [(printable(text), role) for text, role in ([cell] if isinstance(cell, tuple) else cell)]


def fit(cell: Cell, width: int, right: bool = False) -> Line:
    """Exactly `width` wide: padded, or cut with an ellipsis."""
    line = spans(cell)
    room = width - length(line)
    if room < 0:
        return [*crop(line, 0, width - 1), ("…", "dim")] if width > 0 else []
    if not room:
        return line
    return [(" " * room, "text"), *line] if right else [*line, (" " * room, "text")]


def crop(line: Line, start: int, end: int) -> Line:
    """The columns from `start` to `end`. Half of a wide character becomes a blank."""
    kept, x = [], 0
    for text, role in line:
        width = width_of(text)
        first, last = max(start - x, 0), min(end - x, width)
        x += width
        if first >= last:
            continue
        if width == len(text):
            text = text[first:last]
        elif last - first < width:
            text = set_cell_size(text, last)
            text = text[len(set_cell_size(text, first)) :]
            text = " " * (last - first - width_of(text)) + text
        kept.append((text, role))
    return kept


def wrap(cell: Cell, width: int) -> list[Line]:
    """Broken after blanks and commas where it can be."""
    line, width = spans(cell), max(width, 2)
    if length(line) <= width:
        return [line]
    lines: list[Line] = [[]]
    used = 0
    for text, role in line:
        for word in re.findall(r"[^ ,]+,?|[ ,]", text):
            for piece in chop_cells(word, width) if width_of(word) > width else [word]:
                if used + width_of(piece) > width:
                    lines.append([])
                    used = 0
                    if piece == " ":
                        continue
                lines[-1].append((piece, role))
                used += width_of(piece)
    return lines


def restyled(line: Line, role: str) -> Line:
    return [("".join([text for text, _ in line]), role)]


def joined(cells: Iterable[Cell], separator: Span = (" ", "text")) -> Line:
    return [span for cell in cells if cell for span in (separator, *spans(cell))][1:]


def spread(left: Line, right: Line, width: int) -> Line:
    """One at each end. The right one gives way."""
    room = width - length(spans(right))
    return fit(left, room) + spans(right) if room > length(left) else fit(left, width)


def tabulated(rows: Sequence[Sequence[str]], widest: int = 24) -> list[Line]:
    widths = [min(widest, max(map(width_of, column))) for column in zip(*rows, strict=True)]
    return [joined(map(fit, row, widths), ("  ", "text")) for row in rows]


def filled(lines: Sequence[Line], width: int, height: int) -> list[Line]:
    return [*lines[:height], *[[(" " * width, "text")]] * (height - len(lines))]


def centred(text: str, width: int, height: int, role: str = "dim") -> list[Line]:
    lines = wrap((text, role), min(width - 2, 76))
    if 0 < height < len(lines):
        lines[height - 1].append(("…", role))
    above: list[Line] = [[]] * max(0, (height - len(lines)) // 2)
    indented = [[(" " * ((width - length(line)) // 2), "text"), *line] for line in lines]
    return filled([fit(line, width) for line in above + indented], width, height)


def framed(body: list[Line], width: int, title: Cell, note: Cell, focused: bool) -> list[Line]:
    """`body` is two narrower than `width`. Focus shows in the border's weight too."""
    role = "focus" if focused else "border"
    corners, rule, side = ("┏┓┗┛", "━", "┃") if focused else ("╭╮╰╯", "─", "│")
    label = _padded(spans(title, "title"), width - 3)
    remark = _padded(spans(note, "dim"), width - 4 - length(label))
    gap = rule * (width - 3 - length(label) - length(remark))
    edge = (side, role)
    return [
        [(corners[0], role), *label, (gap, role), *remark, (rule + corners[1], role)],
        *[[edge, *line, edge] for line in body],
        [(corners[2] + rule * (width - 2) + corners[3], role)],
    ]


def _padded(line: Line, room: int) -> Line:
    size = min(length(line), room - 2)
    if size < min(8, length(line)) or not size:
        return []
    return [(" ", "text"), *fit(line, size), (" ", "text")]


def overlaid(lines: list[Line], box: list[Line], width: int) -> list[Line]:
    """`box` in the middle, over the faded screen."""
    box_width = length(box[0])
    left, top = (width - box_width) // 2, max(0, (len(lines) - len(box)) // 2)
    faded = [[(text, "border") for text, _ in line] for line in lines]
    for y, line in enumerate(box[: len(lines)], top):
        faded[y] = crop(faded[y], 0, left) + line + crop(faded[y], left + box_width, width)
    return faded


def hinted(hints: Iterable[tuple[str, str]]) -> Line:
    """Keys, each with its word."""
    return [
        span
        for key, word in hints
        for span in ((f" {'esc' if key == 'escape' else key}", "key"), (f" {word} ", "dim"))
    ]
