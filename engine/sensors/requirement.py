"""A job's resource requirement: `select[ssd && scratch>10] rusage[gpu=2:matlab=1] order[scratch]`.

requirement = parse(text)            # hashable; raises Refusal, naming the column
requirement.select[0].holds(get)     # false too where the host lacks the resource
requirement.rusage                   # (("gpu", 2.0), ("matlab", 1.0))
requirement.order                    # (("scratch", False),)
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Literal, NoReturn, TypeVar

from engine.model.base import Record, Refusal
from engine.sensors.values import NAME_LIMIT, NOT_IN_NAMES, number

T = TypeVar("T")

TEXT_LIMIT = 4_096
DEPTH_LIMIT = 32

# A host's value of a resource: a number, a text, True for a tag, or None if it has none.
Lookup = Callable[[str], float | str | bool | None]

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_COMPARISON = "|".join(COMPARISONS)
_NAME = rf"[^\W\d_][^\s()<>,{re.escape(NOT_IN_NAMES)}]*"
_VALUE = r"""'[^']*'|"[^"]*"|[^\s()<>=!&|\[\]'"]+"""
_SECTION = r"(?i:select|rusage|order)(?=\s*\[)"


class Test(Record, frozen=True):
    """A comparison or, without one, that the resource is there and neither 0 nor empty."""

    name: str
    comparison: str = ""
    text: str = ""
    number: float | None = None  # `text` as a number, if it is one

    def holds(self, lookup: Lookup) -> bool:
        value = lookup(self.name)
        if not self.comparison:
            return bool(value)
        compare = COMPARISONS[self.comparison]
        if isinstance(value, str) and compare in (operator.eq, operator.ne):
            return compare(value, self.text)
        value = number(value) if isinstance(value, str) else value
        return value is not None and self.number is not None and compare(value, self.number)

    def tests(self) -> Iterator[Test]:
        yield self

    def __str__(self) -> str:
        plain = not self.comparison or re.fullmatch(r"[\w.+-]+", self.text)
        quote = "" if plain else '"' if "'" in self.text else "'"
        return f"{self.name}{self.comparison}{quote}{self.text}{quote}"


class Logic(Record, frozen=True):
    operator: Literal["&&", "||", "!"]
    terms: tuple[Test | Logic, ...]

    def holds(self, lookup: Lookup) -> bool:
        results = (term.holds(lookup) for term in self.terms)
        return all(results) if self.operator == "&&" else any(results) != (self.operator == "!")

    def tests(self) -> Iterator[Test]:
        for term in self.terms:
            yield from term.tests()

    def __str__(self) -> str:
        terms = [f"({term})" if isinstance(term, Logic) else str(term) for term in self.terms]
        return f"!{terms[0]}" if self.operator == "!" else f" {self.operator} ".join(terms)


class Requirement(Record, frozen=True):
    select: tuple[Test | Logic, ...] = ()  # all must hold
    rusage: tuple[tuple[str, float], ...] = ()  # each name, once, and the amount to reserve
    order: tuple[tuple[str, bool], ...] = ()  # each name, and whether `-` puts the worst first

    @property
    def selected_names(self) -> frozenset[str]:
        return frozenset(test.name for term in self.select for test in term.tests())

    @property
    def names(self) -> frozenset[str]:
        """Of every resource in any section."""
        return self.selected_names.union(dict(self.rusage), dict(self.order))


@lru_cache(maxsize=256)
def parse(text: str) -> Requirement:
    """Sections come in any order and may be repeated. A bare condition is a `select`."""
    if len(text) > TEXT_LIMIT:
        raise Refusal(f"the requirement is longer than {TEXT_LIMIT:,} characters")
    return _Parser(text).requirement()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._select: list[Test | Logic] = []
        self._rusage: dict[str, float] = {}
        self._order: list[tuple[str, bool]] = []

    def requirement(self) -> Requirement:
        if not self._sees(rf"{_SECTION}|\Z|\w+\s*\["):
            self._condition()
        while not self._sees(r"\Z"):
            section = self._need(_SECTION, "select[...], rusage[...] or order[...]").lower()
            self._need(r"\[", "[")
            if section == "select":
                self._condition()
                self._need(r"\]", "&&, || or ]")
            else:
                self._list(self._usage if section == "rusage" else self._ordering, "[:,]")
                self._need(r"\]", ": or ]")
        return Requirement(tuple(self._select), tuple(self._rusage.items()), tuple(self._order))

    def _condition(self) -> None:
        term = self._either(0)
        self._select += term.terms if isinstance(term, Logic) and term.operator == "&&" else [term]

    def _either(self, depth: int) -> Test | Logic:
        terms = self._list(lambda: self._both(depth), r"\|\|")
        return Logic("||", terms) if len(terms) > 1 else terms[0]

    def _both(self, depth: int) -> Test | Logic:
        terms = self._list(lambda: self._term(depth), "&&")
        return Logic("&&", terms) if len(terms) > 1 else terms[0]

    def _term(self, depth: int) -> Test | Logic:
        if depth > DEPTH_LIMIT:
            self._fail(f"at most {DEPTH_LIMIT} levels of ( and !")
        if self._take("!"):
            return Logic("!", (self._term(depth + 1),))
        if self._take(r"\("):
            term = self._either(depth + 1)
            self._need(r"\)", "&&, || or )")
            return term
        name = self._name()
        if not (comparison := self._take(_COMPARISON)):
            return Test(name)
        if comparison[0] in "<>":
            return Test(name, comparison, *self._number())
        text = self._need(_VALUE, "a number, a word or a quoted text")
        text = text[1:-1] if text[0] in "'\"" else text
        return Test(name, comparison, text, number(text))

    def _usage(self) -> None:
        start = self._at
        name = self._name()
        if name in self._rusage:
            self._at = start
            self._fail("each resource only once in rusage")
        self._need("=", f"= and an amount, as in {name}=1")
        if self._sees("-"):
            self._fail("an amount of 0 or more")
        self._rusage[name] = self._number()[1]

    def _ordering(self) -> None:
        worst_first = bool(self._take("-"))
        self._order.append((self._name(), worst_first))

    def _name(self) -> str:
        if (found := self._sees(_NAME)) and len(found[1]) > NAME_LIMIT:
            self._fail(f"a name of at most {NAME_LIMIT} characters")
        return self._need(_NAME, "a resource's name")

    def _number(self) -> tuple[str, float]:
        found = self._sees(r"[\w.+-]+")
        if not found or (value := number(found[1])) is None:
            self._fail("a plain number, in the resource's own unit")
        self._at = found.end()
        return found[1], value

    def _list(self, item: Callable[[], T], separator: str) -> tuple[T, ...]:
        items = [item()]
        while self._take(separator):
            items.append(item())
        return tuple(items)

    def _sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(rf"\s*+({pattern})").match(self._text, self._at)

    def _take(self, pattern: str) -> str:
        if not (found := self._sees(pattern)):
            return ""
        self._at = found.end()
        return found[1]

    def _need(self, pattern: str, what: str) -> str:
        return self._take(pattern) or self._fail(what)

    def _fail(self, expected: str) -> NoReturn:
        rest = self._text[self._at :].lstrip()
        column = len(self._text) - len(rest) + 1
        found = repr(rest[:20]) if rest else "the end"
        raise Refusal(f"requirement, column {column}: expected {expected}, but found {found}")
