"""A series of values, as columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from console.widgets.gauges import LEVELS
from console.widgets.lines import Line, centred
from console.widgets.part import Part

if TYPE_CHECKING:
    from console.shell import Shell

Series = Sequence[float | None]  # oldest first; None where nothing was reported


class Chart(Part):
    takes_focus = False

    def __init__(self, shell: Shell, title: str, series: Callable[[], Series]) -> None:
        super().__init__(shell)
        self.title = title
        self._series = series

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        values = tuple(self._series())
        if all(value is None for value in values):
            return centred("No reports yet.", width, height)
        return _columns(values, width, height)


@lru_cache(8)
def _columns(values: tuple[float | None, ...], width: int, height: int) -> list[Line]:
    """Stretched or thinned to the width by their peaks, with a scale."""
    top = max([0.01, *filter(None, values)])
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
        scale = f"{labels.get(y, ''):>{margin}}{'┤' if y in labels else '│'}"
        lines.append([(scale, "dim"), (bars, "focus"), (" ", "text")])
    return lines
