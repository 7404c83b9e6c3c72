"""A line typed in the footer, which leaves the page in sight."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from console.dialogs.dialog import CLOSING, STEPS, Dialog
from console.widgets.line_edit import LineEdit
from console.widgets.lines import Line
from console.widgets.part import Scrolled

if TYPE_CHECKING:
    from console.shell import Shell


class Bar(Dialog):
    types = True

    def __init__(
        self, shell: Shell, text: str, hint: str, take: Callable[[str], None], live: bool = False
    ) -> None:
        """If `live`, the text is taken at each key, and not only on Enter."""
        super().__init__(shell)
        self._edit = LineEdit(text)
        self._hint = hint
        self._take = take
        self._live = live

    def press(self, key: str) -> None:
        if key in CLOSING:
            self.close()
            self._take("")
        elif key == "enter":
            self.close()
            if not self._live:
                self._take(self._edit.text)
        elif key in STEPS and isinstance(part := self.shell.page.focused, Scrolled):
            part.move(STEPS[key])
        elif self._edit.press(key) and self._live:
            self._take(self._edit.text)

    def over(self, page: list[Line], width: int) -> list[Line]:
        return [*page, [(" /", "key"), *self._edit.draw(width - 2, hint=self._hint)]]
