"""Collects what is wrong with one file, so that it is all said at once."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice
from typing import NoReturn

from engine.model.session import Finding
from engine.model.text import printable

ERROR_LIMIT = 100
SHOWN_CHARACTERS = 70
SHOWN_NAMES = 6
CANDIDATE_LIMIT = 500  # among more names, a guess would take too long


class GivenUp(Exception):
    """Reading on would say nothing useful. The report has the reason."""


class Report:
    def __init__(self, file: str) -> None:
        self.file = file
        self.errors = 0
        self._findings: dict[Finding, None] = {}

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings, key=lambda finding: finding.line)

    def warn(self, line: int, text: str) -> None:
        self._findings[Finding(self.file, line, "warning", printable(text))] = None

    def error(self, line: int, text: str) -> None:
        if self.errors == ERROR_LIMIT:
            self.give_up(line, f"more than {ERROR_LIMIT} errors; mend these and check again")
        self._add_error(line, text)

    def give_up(self, line: int, text: str) -> NoReturn:
        self._add_error(line, text)
        raise GivenUp

    def _add_error(self, line: int, text: str) -> None:
        self.errors += 1
        self._findings[Finding(self.file, line, "error", printable(text))] = None


def quoted(text: str) -> str:
    return f"`{text[:SHOWN_CHARACTERS]}{'...' if text[SHOWN_CHARACTERS:] else ''}`"


def some(names: Collection[str]) -> str:
    """The first few, and a count of the rest."""
    shown = list(islice(names, SHOWN_NAMES))
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def closest(word: str, known: Iterable[str]) -> str | None:
    """What a slip may have meant."""
    from difflib import get_close_matches

    folded = {name.lower(): name for name in islice(known, CANDIDATE_LIMIT + 1)}
    if len(folded) > CANDIDATE_LIMIT:
        return None
    close = get_close_matches(word[:SHOWN_CHARACTERS].lower(), folded, 1)
    return folded[close[0]] if close else None


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    meant = closest(word, known)
    return f"did you mean {meant}?" if meant else otherwise
