"""Numbers as pictures, and the words for times and counts."""

from __future__ import annotations

import time
from collections.abc import Sequence

from console.widgets.lines import Line, Span

LEVELS = "▁▂▃▄▅▆▇█"


def tone(share: float) -> str:
    return "bad" if share >= 0.95 else "warn" if share >= 0.75 else "good"


def meter(share: float, width: int, role: str = "") -> Line:
    full = round(min(max(share, 0), 1) * width)
    return [("■" * full, role or tone(share)), ("·" * (width - full), "border")]


def level(share: float) -> str:
    return LEVELS[int(min(share * 8, 7))] if share > 0 else LEVELS[0]


def sparkline(values: Sequence[float], top: float = 0) -> Span:
    top = max(top, *values, 1e-9)
    return "".join([level(value / top) for value in values]), "focus"


def chart(values: Sequence[float | None], full: float, width: int, height: int) -> list[Line]:
    """Columns of `values`, stretched or thinned to the width by their peaks, with a scale."""
    top = max([full, 0.01, *filter(None, values)])
    labels = {height - 1: "0", 0: f"{top:.3g}" if top < 1000 else f"{top:.0f}"}
    margin = len(labels[0]) + 1
    columns = width - margin - 2
    peaks = []
    for x in range(columns):
        first = x * len(values) // columns
        part = values[first : max(first + 1, (x + 1) * len(values) // columns)]
        peak = max((value for value in part if value is not None), default=None)
        peaks.append(0 if peak is None else max(1, round(peak / top * height * 8)))
    lines = []
    for y in range(height):
        floor = (height - 1 - y) * 8
        bars = "".join([f" {LEVELS}"[min(max(peak - floor, 0), 8)] for peak in peaks])
        role = tone(floor / 8 / height * top / full) if full else "focus"
        scale = f"{labels.get(y, ''):>{margin}}{'┤' if y in labels else '│'}"
        lines.append([(scale, "dim"), (bars, role), (" ", "text")])
    return lines


def moment(when: float | None, now: float) -> str:
    """The time of day, with the date unless it is today."""
    if when is None:
        return ""
    then = time.localtime(when)
    today = then[:3] == time.localtime(now)[:3]
    return time.strftime("%H:%M:%S" if today else "%Y-%m-%d %H:%M:%S", then)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 0.1 else f"{value:.3g}"
