"""Every action that this user can take on this cluster, with its keys."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from console.actions import SECTIONS
from console.pages.page import Page, Place, beside
from console.widgets.lines import fit
from console.widgets.sheet import Fact, Sheet

if TYPE_CHECKING:
    from console.shell import Shell

FIRST = ("Everywhere", "Moving", "Tables", "Filters")
FILTERS = {
    "train big": "Rows with both words",
    "user:a,b*": "That field is a, or begins with b",
    "!state:held": "! or - leaves rows out",
}
KEYS_WIDTH = 18
LABEL_WIDTH = 41
COLUMN = 78


def _facts(shell: Shell, sections: list[str], ids: bool) -> Iterator[Fact]:
    for number, section in enumerate(sections):
        entries = [(keys, label, "") for keys, label in FILTERS.items()]
        if section in SECTIONS:
            entries = [
                (" ".join(shell.keys[action.id]), action.label, action.id)
                for action in SECTIONS[section]
                if not action.needs or action.needs in shell.cluster.welcome.can
            ]
        if entries:
            yield Fact(None, " " if number else "")
            yield Fact(None, (section, "heading"))
        for keys, label, id in entries:
            named = [(label.ljust(LABEL_WIDTH), "text"), (id, "dim")] if ids else [(label, "text")]
            yield Fact(None, [*fit((keys, "key"), max(KEYS_WIDTH, len(keys) + 1)), *named])


class HelpPage(Page):
    """In two columns where there is room; the keys for the row at hand come first."""

    def __init__(self, shell: Shell) -> None:
        def at_hand(section: str) -> bool:
            return any(shell.offered(action) for action in SECTIONS[section] if action.hint)

        rest = sorted((name for name in SECTIONS if name not in FIRST), key=at_hand, reverse=True)
        near = [name for name in rest if at_hand(name)]
        whole = [*near, *FIRST, *rest[len(near) :]]

        def sheet(title: str, sections: list[str], ids: bool = True) -> Sheet:
            return Sheet(shell, title, partial(_facts, shell, sections, ids), stamp=tuple)

        halves = sheet("Help", [*FIRST]), sheet("Actions", rest)
        super().__init__(sheet("Help", whole), sheet("Help", whole, ids=False), *halves)

    def arrange(self, width: int, height: int) -> list[Place]:
        whole, narrow, *halves = self.parts
        shown = halves if width >= 2 * COLUMN else [whole if width >= COLUMN else narrow]
        return beside(dict.fromkeys(shown, 1), 0, width, height)
