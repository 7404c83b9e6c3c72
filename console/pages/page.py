"""Parts, laid out on the screen. One of them has the keyboard."""

from __future__ import annotations

from typing import NamedTuple

from console.widgets.lines import Line
from console.widgets.part import Part

LEAST = 5  # lines, with the frame
WIDE = 120  # columns, from which parts go side by side


class Place(NamedTuple):
    part: Part
    x: int
    y: int
    width: int
    height: int


class Page:
    """Its parts go one above another. The last is left out where the others need its room."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        self.focused = parts[0]
        self._places: list[Place] = []
        self._height = 0

    def arrange(self, width: int, height: int) -> list[Place]:
        parts = list(self.parts)
        if not parts[-1].takes_focus:
            left = height - sum(part.wanted(width) for part in parts[:-1])
            parts = parts if left > LEAST else parts[:-1]
        return stacked(parts, 0, 0, width, height)

    def draw(self, width: int, height: int) -> list[Line]:
        before = {place.part for place in self._places}
        self._places, self._height = self.arrange(width, height), height
        for place in self._places:
            if place.part not in before:
                place.part.work(0)
        if all(place.part is not self.focused for place in self._places):
            self._turn(1)
        lines: list[Line] = [[] for _ in range(height)]
        for part, _, y, *size in sorted(self._places, key=lambda place: place.x):
            for number, line in enumerate(part.draw(size[0], size[1], part is self.focused), y):
                lines[number] += line
        return lines

    def work(self, deadline: float) -> bool:
        """Only for the parts in sight."""
        placed = [place.part for place in self._places] or self.parts
        return sum(part.work(deadline) for part in placed) > 0

    def _reachable(self) -> list[Part]:
        placed = [place.part for place in self._places] or self.parts
        return [part for part in self.parts if part.takes_focus and part in placed]

    def can_next_pane(self) -> bool:
        return len(self._reachable()) > 1

    def do_next_pane(self) -> None:
        self._turn(1)

    def do_previous_pane(self) -> None:
        self._turn(-1)

    def _turn(self, step: int) -> None:
        parts = self._reachable()
        at = parts.index(self.focused) + step if self.focused in parts else 0
        self.focused = parts[at % len(parts)]

    def click(self, x: int, from_bottom: int) -> None:
        y = self._height + from_bottom
        for part, left, top, width, height in self._places:
            if part.takes_focus and left <= x < left + width and top <= y < top + height:
                self.focused = part
                part.click(x - left - 1, y - top - 1)


def stacked(parts: list[Part], x: int, y: int, width: int, height: int) -> list[Place]:
    """Each gets what it wants, or an even share of what the modest leave; the last, the rest."""
    parts = parts[: max(1, height // 3)]
    wants = {part: part.wanted(width) for part in parts}
    heights, left = {}, height
    for number, part in enumerate(sorted(parts, key=wants.__getitem__)):
        heights[part] = min(wants[part], left // (len(parts) - number))
        left -= heights[part]
    heights[parts[-1]] += left
    places = []
    for part in parts:
        places.append(Place(part, x, y, width, heights[part]))
        y += heights[part]
    return places


def beside(shares: dict[Part, int], y: int, width: int, height: int) -> list[Place]:
    places, x, so_far = [], 0, 0
    for part, share in shares.items():
        so_far += share
        end = width * so_far // sum(shares.values())
        places.append(Place(part, x, y, end - x, height))
        x = end
    return places
