"""Reads the text of cluster.db into sections, with the line of every value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from engine.clusterdb import names
from engine.clusterdb.access import GROUPS, USERS
from engine.clusterdb.report import Report, quoted
from engine.clusterdb.tokens import (
    CONFIGURATION,
    PREF_COMM,
    PRIORITY_LIMIT,
    SAFE_PRIORITY,
    SPELLINGS,
    TOKENS,
    token_named,
)
from engine.model import hostlist
from engine.model.base import Refusal

VALUE_LIMIT = 1_000_000  # in the whole file, once ranges are written out
SECTION_LIMIT = 10_000


class Value:
    """What one section says for one token. It has no entries if they were all refused."""

    __slots__ = ("entries", "line", "section")

    def __init__(self, section: str, line: int) -> None:
        self.section = section
        self.line = line  # of its first record
        self.entries: dict[str, int] = {}  # in order, each with its line


Section = dict[str, Value]  # by token


def first_line(section: Section) -> int:
    return min((value.line for value in section.values()), default=0)


def by_line(entries: dict[str, int]) -> dict[int, list[str]]:
    """A value's entries, as its records gave them."""
    records: dict[int, list[str]] = {}
    for entry, line in entries.items():
        records.setdefault(line, []).append(entry)
    return records


def read(text: str, report: Report) -> dict[str, Section]:
    reader = _Reader(report)
    for number, line in enumerate(text.split("\n"), 1):
        if words := line.partition("#")[0].partition(";")[0].split(maxsplit=2):
            try:
                reader.record(number, *words)
            except Refusal as refusal:
                report.error(number, str(refusal))
    return reader.sections


class _Reader:
    def __init__(self, report: Report) -> None:
        self.sections: dict[str, Section] = {CONFIGURATION: {}}
        self._report = report
        self._values = 0

    def record(self, line: int, first: str, second: str = "", rest: str = "") -> None:
        section = _section_named(first, second)
        token = token_named(second, rest)
        if not self._belongs(line, section, token):
            return
        if section not in self.sections and len(self.sections) > SECTION_LIMIT:
            self._report.give_up(line, f"more partitions than the limit of {SECTION_LIMIT:,}")
        value = self.sections.setdefault(section, {}).setdefault(token, Value(section, line))
        if token == PREF_COMM:
            rest = "=".join(part.strip() for part in rest.split("="))
        words = hostlist.split(rest)
        # An empty access list has a meaning: it is open to all.
        if not words and (example := TOKENS[token].example):
            raise Refusal(f"{token} has no value; write it like `{section} {token} {example}`")
        for entry in self._entries(line, token, words):
            if TOKENS[token].single:
                self._check_single(line, token, entry, value)
            elif token in (USERS, GROUPS) and entry.lstrip("!").isdigit():
                text = f"{token} goes by name, and {entry} looks like an id; write the name"
                self._report.warn(line, text)
            value.entries.setdefault(entry, line)

    def _belongs(self, line: int, section: str, token: str) -> bool:
        scope = TOKENS[token].scope
        if scope == "partition" and section == CONFIGURATION:
            raise Refusal(f"{token} belongs to a partition; start the record with its name")
        if scope == "cluster" and section != CONFIGURATION:
            mend = f"start the record with {CONFIGURATION} instead of {section}"
            if TOKENS[token].required:
                raise Refusal(f"{token} is for the whole cluster; {mend}")
            self._report.warn(line, f"{token} has no effect in a partition; {mend}")
            return False
        return True

    def _entries(self, line: int, token: str, words: list[str]) -> Iterator[str]:
        for word in words:
            try:
                if word.upper() in SPELLINGS:
                    raise Refusal(f"{word} stands among its values; give each record its own line")
                entries = TOKENS[token].read(word)
            except Refusal as refusal:
                self._report.error(line, f"{token}: {refusal}")
                continue
            self._values += len(entries)
            if self._values > VALUE_LIMIT:
                self._report.give_up(
                    line,
                    f"more values than the limit of {VALUE_LIMIT:,}; "
                    "list a range once, as a partition, and name that elsewhere",
                )
            yield from entries

    def _check_single(self, line: int, token: str, entry: str, value: Value) -> None:
        for earlier, earlier_line in value.entries.items():
            if earlier != entry:
                raise Refusal(
                    f"{token} takes one value, but {value.section} has {earlier} "
                    f"(line {earlier_line}) and {entry}; keep one"
                )
        if token == PRIORITY_LIMIT and int(entry) > SAFE_PRIORITY:
            self._report.warn(
                line,
                f"{token} {entry} lets jobs hold up the operating system; "
                f"keep it at {SAFE_PRIORITY} or less",
            )


def _section_named(first: str, second: str) -> str:
    if first.upper() in SPELLINGS:
        raise Refusal(f"the record has no section; put {CONFIGURATION} or a partition before it")
    if not second:
        raise Refusal(f"{quoted(first)} is not a record; write `section TOKEN value...` on a line")
    if first.lower() == CONFIGURATION:
        return CONFIGURATION
    if re.fullmatch(r"configuration_? _?data", f"{first} {second}".lower()):
        raise Refusal(f"the section has a space in it; write {CONFIGURATION}")
    return names.checked(first, "partition")
