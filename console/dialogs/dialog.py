"""A box over the page."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from console.widgets.lines import Cell, Line, fit, framed, hinted, overlaid, wrap

if TYPE_CHECKING:
    from console.shell import Shell

STEPS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}
CLOSING = ("escape", "ctrl+c")
PASTE_LIMIT = 10_000


class Dialog:
    title = ""
    width = 76
    types = False  # whether it takes text

    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Pasted text never acts as keys."""
        if self.types:
            for character in " ".join(text[:PASTE_LIMIT].splitlines()):
                self.press(character)

    def body(self, width: int, height: int) -> Sequence[Cell]:
        """At most `height` lines."""
        raise NotImplementedError

    def hints(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def close(self) -> None:
        if self.shell.dialog is self:
            self.shell.dialog = None

    def over(self, page: list[Line], width: int) -> list[Line]:
        """The whole screen, given all of it but the footer."""
        outer = min(self.width, width)
        inner, room = outer - 4, len(page) - (6 if len(page) > 20 else 4)
        lines = [*self.body(inner, room)][:room]
        margin = (" ", "text")
        body = [[margin, *fit(line, inner), margin] for line in [*lines, ""]]
        body.append(fit(hinted(self.hints()), outer - 2))
        box = framed(body, outer, self.title, "", focused=True)
        return [*overlaid(page, box, width), fit("", width)]


def wrapped(cells: Iterable[Cell], width: int) -> list[Line]:
    return [line for cell in cells for line in wrap(cell, width)]
