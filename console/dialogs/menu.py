"""A choice of one from a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from console.dialogs.dialog import CLOSING, STEPS, Dialog, wrapped
from console.widgets.line_edit import LineEdit
from console.widgets.lines import Cell, restyled, spans, spread
from console.widgets.part import scrolled

if TYPE_CHECKING:
    from console.shell import Shell

LISTED = 12


class Choice(NamedTuple):
    label: str
    choose: Callable[[], object]
    remark: str = ""
    key: str = ""  # chooses it at once


class Menu(Dialog):
    def __init__(
        self,
        shell: Shell,
        title: str,
        choices: Sequence[Choice],
        intro: Sequence[Cell] = (),
        types: bool = False,
    ) -> None:
        """If it `types`, the typed words narrow the list."""
        super().__init__(shell)
        self.title = title
        self.choices = choices
        self.intro = intro
        self.types = types
        self.index = self._top = 0
        self._edit = LineEdit()

    def matching(self) -> list[Choice]:
        typed = self._edit.text.lower()
        found = [
            choice
            for choice in self.choices
            if all(word in f"{choice.label} {choice.remark}".lower() for word in typed.split())
        ]
        return sorted(found, key=lambda choice: not choice.label.lower().startswith(typed))

    def press(self, key: str) -> None:
        choices = self.matching()
        step = STEPS.get(key) or (not self.types and {"k": -1, "j": 1}.get(key))
        if key in CLOSING:
            self.cancel()
        elif step:
            self.index = max(0, min(self.index + step, len(choices) - 1))
        elif key == "enter" or any(key == choice.key for choice in choices):
            self.close()
            for choice in [c for c in choices if c.key == key] or choices[self.index :][:1]:
                choice.choose()
        elif self.types:
            if self._edit.press(key):
                self.index = 0
        elif key in self.shell.keys["quit"]:
            self.cancel()
            self.shell.press(key)

    def cancel(self) -> None:
        self.close()

    def body(self, width: int, height: int) -> Sequence[Cell]:
        choices = self.matching()
        listed = min(LISTED, len(self.choices), height - self.types)
        lines = wrapped(self.intro, width)[: max(0, height - min(listed, 3) - 1)]
        if lines and choices:
            lines.append([])
        if self.types:
            lines.append([(": ", "key"), *self._edit.draw(width - 2, hint="type to narrow")])
        listed = min(listed, height - len(lines))
        self._top = scrolled(self._top, self.index, listed, len(choices))
        for index, choice in enumerate(choices[self._top :][:listed], self._top):
            remark = spans((f"{choice.remark or choice.key} ", "dim"))
            line = spread(spans(f" {choice.label}"), remark, width)
            lines.append(restyled(line, "cursor") if index == self.index else line)
        return [*lines, *[""] * (listed - len(choices))]

    def hints(self) -> list[tuple[str, str]]:
        return [*([("enter", "choose")] if self.choices else []), ("escape", "close")]
