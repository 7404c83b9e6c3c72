"""One line of typed text, with the shell's editing keys."""

from __future__ import annotations

import re

from console.widgets.lines import Line, crop, fit, length, spans


class LineEdit:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self._at = len(text)

    def press(self, key: str) -> bool:
        """Whether the text changed."""
        before, after = self.text[: self._at], self.text[self._at :]
        match key:
            case "left":
                before, after = before[:-1], before[-1:] + after
            case "right":
                before, after = before + after[:1], after[1:]
            case "home" | "ctrl+a":
                before, after = "", self.text
            case "end" | "ctrl+e":
                before, after = self.text, ""
            case "backspace":
                before = before[:-1]
            case "delete" | "ctrl+d":
                after = after[1:]
            case "ctrl+w":
                before = re.sub(r"\S*\s*$", "", before, count=1)
            case "ctrl+u":
                before = ""
            case "ctrl+k":
                after = ""
            case "space":
                before += " "
            case _ if len(key) == 1:
                before += key
        was, self.text, self._at = self.text, before + after, len(before)
        return self.text != was

    def draw(self, width: int, focused: bool = True, hint: str = "") -> Line:
        if not focused:
            return fit(self.text or (hint, "dim"), width)
        before, after = spans(self.text[: self._at]), self.text[self._at :]
        rest = (after[1:], "text") if self.text else (hint, "dim")
        line = before + spans([(after[:1] or " ", "match"), rest])
        start = max(0, length(before) + 3 - width)
        return fit(crop(line, start, length(line)), width)
