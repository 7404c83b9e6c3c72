"""The prompt, with line editing and a history that lasts between sessions."""

from __future__ import annotations

import readline
import sys
from contextlib import suppress

from platformdirs import user_state_path

KEPT = 500


class Prompt:
    def __init__(self) -> None:
        self._file = user_state_path("pse-console") / "qmgr_history"
        readline.set_auto_history(False)
        readline.set_history_length(KEPT)
        with suppress(OSError):
            readline.read_history_file(self._file)

    def read(self, prompt: str) -> str | None:
        """`!N` stands for line N of the history."""
        try:
            line = input(prompt)
        except EOFError:
            print()
            return None
        except KeyboardInterrupt:
            print()
            return ""
        if line.startswith("!"):
            lines, number = self.history(), line[1:].strip()
            if number not in lines:
                print(f"No item {number} in history", file=sys.stderr)
            line = lines.get(number, "")
        if line.strip():
            self._remember(line)
        return line

    def history(self) -> dict[str, str]:
        numbers = range(1, readline.get_current_history_length() + 1)
        return {str(number): readline.get_history_item(number) or "" for number in numbers}

    def _remember(self, line: str) -> None:
        if line != readline.get_history_item(readline.get_current_history_length()):
            readline.add_history(line)
            with suppress(OSError):  # a home that cannot be written costs only the history
                self._file.parent.mkdir(parents=True, exist_ok=True)
                readline.write_history_file(self._file)
