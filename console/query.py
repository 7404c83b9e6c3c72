"""Filters, as `train user:user1,user2 !state:held`."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import translate
from typing import Any

Test = Callable[[Any], bool]
Text = Callable[[Any], str]

TERM = re.compile(r'([!-]?)((?:"[^"]*"?|[^\s"])*)')


class Fields:
    """What a table's filter looks at.

    A field in `whole` holds names, and matches only whole ones: `user:user1` must never pick
    the jobs of user10 for cancelling.
    """

    def __init__(self, whole: str = "", **named: Text) -> None:
        self.whole = whole.split()
        self.named = named


def parse(text: str, fields: Fields, scope: Test = bool) -> Test:
    """Any text is a filter: a term that is still being typed leaves every row in."""
    tests = [] if scope is bool else [scope]
    wanted, unwanted = list[str](), list[str]()
    for negation, term in TERM.findall(text.lower()):
        term = term.replace('"', "")
        name, colon, value = term.partition(":")
        if not colon or name not in fields.named:
            if term:
                (unwanted if negation else wanted).append(term)
        elif choices := list(filter(None, value.split(","))):
            tests.append(_field(fields.named[name], choices, name in fields.whole, bool(negation)))
    if wanted or unwanted:
        tests.append(_words(list(fields.named.values()), wanted, unwanted))
    if len(tests) > 1:
        return lambda row: all(test(row) for test in tests)
    return tests[0] if tests else bool


def _field(read: Text, choices: list[str], whole: bool, negated: bool) -> Test:
    # Only `*` is special: brackets are part of the ids of array tasks.
    globs = (re.sub(r"[\[?]", r"[\g<0>]", choice) for choice in choices)
    match = re.compile("|".join(translate(glob if whole else f"*{glob}*") for glob in globs)).match
    if whole:
        return lambda row: any(map(match, read(row).lower().split())) != negated
    return lambda row: bool(match(read(row).lower())) != negated


def _words(reads: list[Text], wanted: list[str], unwanted: list[str]) -> Test:
    def test(row: Any) -> bool:
        holds = "\n".join([read(row) for read in reads]).lower().__contains__
        return all(map(holds, wanted)) and not any(map(holds, unwanted))

    return test


def natural(name: str) -> str:
    """Sorts `n2` before `n10`."""
    if name.isdigit():
        return name.zfill(12)
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name.lower())
