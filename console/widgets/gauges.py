"""Numbers as pictures, and the words for times and counts."""

from __future__ import annotations

import time
from collections.abc import Sequence

from console.widgets.lines import Line, Span

LEVELS = "▁▂▃▄▅▆▇█"
HISTORY = 30  # values in a sparkline
HALF_YEAR = 182 * 86_400


def tone(share: float) -> str:
    return "bad" if share >= 0.95 else "warn" if share >= 0.75 else "good"


def meter(share: float, width: int, role: str = "") -> Line:
    full = round(min(max(share, 0), 1) * width)
    return [("■" * full, role or tone(share)), ("·" * (width - full), "border")]


def level(share: float) -> str:
    return LEVELS[int(min(share * 8, 7))] if share > 0 else LEVELS[0]


def sparkline(values: Sequence[float], top: float = 0) -> Span:
    """Its full width from the first value on, so that the columns after it hold still."""
    values = values[-HISTORY:]
    top = max(top, *values, 1e-9) / 0.8  # a full block would run into the line above
    bars = "".join([level(value / top) for value in values])
    return bars and bars.rjust(HISTORY), "focus"


def moment(when: float | None, now: float) -> str:
    """As `ls` has it: the further from now, the coarser."""
    if when is None:
        return ""
    then = time.localtime(when)
    if then[:3] == time.localtime(now)[:3]:
        return time.strftime("%H:%M:%S", then)
    return time.strftime("%b %d %H:%M" if abs(now - when) < HALF_YEAR else "%b %d %Y", then)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 0.1 else f"{value:.3g}"
