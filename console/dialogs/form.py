"""Fields to fill in, with what follows from them shown underneath."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from console.dialogs.dialog import CLOSING, Dialog, wrapped
from console.widgets.line_edit import LineEdit
from console.widgets.lines import Cell, fit
from console.widgets.part import scrolled
from engine.model.base import Refusal

if TYPE_CHECKING:
    from console.shell import Shell

Values = dict[str, str]  # by label

MOVES = {"tab": 1, "down": 1, "shift+tab": -1, "up": -1}


class Field(NamedTuple):
    label: str
    text: str = ""
    hint: str = ""


class Form(Dialog):
    types = True

    def __init__(
        self,
        shell: Shell,
        title: str,
        fields: Sequence[Field],
        verb: str,
        accept: Callable[[Values], None],
        notes: Callable[[Values], Sequence[Cell]] = lambda values: (),
    ) -> None:
        """`accept` closes the form, or raises `Refusal`. So may `notes`, as the user types."""
        super().__init__(shell)
        self.title = title
        self.error = ""
        self._fields = fields
        self._edits = [LineEdit(field.text) for field in fields]
        self._verb = verb
        self._accept = accept
        self._notes = notes
        self._index = self._top = self._skipped = 0

    @property
    def values(self) -> Values:
        pairs = zip(self._fields, self._edits, strict=True)
        return {field.label: edit.text.strip() for field, edit in pairs}

    def press(self, key: str) -> None:
        if key in CLOSING:
            self.close()
        elif key in MOVES:
            self._index = (self._index + MOVES[key]) % len(self._fields)
        elif key in ("pageup", "pagedown"):
            self._skipped = max(0, self._skipped + (3 if key == "pagedown" else -3))
        elif key == "enter":
            try:
                self._accept(self.values)
            except Refusal as refusal:
                self.refuse(refusal)
        elif self._edits[self._index].press(key):
            self.error = ""

    def refuse(self, refusal: Refusal) -> None:
        self.error = str(refusal)
        if self.shell.dialog is not self:
            self.shell.complain(refusal)

    def body(self, width: int, height: int) -> Sequence[Cell]:
        try:
            cells = [(f"✗ {self.error}", "bad")] if self.error else self._notes(self.values)
        except Refusal as refusal:
            cells = [(f"✗ {refusal}", "bad")]
        notes = wrapped(cells, width)
        shown = min(len(self._fields), height - 1 - min(len(notes), 2))
        self._top = scrolled(self._top, self._index, shown, len(self._fields))
        margin = max(len(field.label) for field in self._fields) + 2
        lines: list[Cell] = []
        for index in range(self._top, self._top + shown):
            field, here = self._fields[index], index == self._index
            label = fit((field.label, "key" if here else "heading"), margin)
            hint = field.hint and f"({field.hint})"  # not told from a value by colour alone
            lines.append(label + self._edits[index].draw(width - margin, here, hint))
        room = height - shown - 1
        self._skipped = max(0, min(self._skipped, len(notes) - room))
        notes = notes[self._skipped :]
        if len(notes) > room:
            notes[room - 1 :] = [[(f"{len(notes) - room + 1:,} more: pagedown", "dim")]]
        return [*lines, "", *notes] if notes else lines

    def hints(self) -> list[tuple[str, str]]:
        more = [("tab", "next field")] if len(self._fields) > 1 else []
        return [("enter", self._verb), *more, ("escape", "close")]
