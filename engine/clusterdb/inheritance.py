"""The tokens that come down from containing partitions and from configuration_data."""

from __future__ import annotations

from functools import cached_property

from engine.clusterdb.nesting import Nesting
from engine.clusterdb.records import Section, Value, by_line
from engine.clusterdb.report import Report
from engine.clusterdb.tokens import INHERITED, PREF_COMM, TOKENS
from engine.model.partitions import Setting


class Resolved:
    """A token's value in force. All partitions that inherit it share this one object."""

    def __init__(self, token: str, value: Value | None, file: str) -> None:
        self.token = token
        self.section = value.section if value else ""
        self.line = value.line if value else 0
        self.lines = value.entries if value else {}
        self.entries = tuple(self.lines) or TOKENS[token].default
        self.settings = settings(token, value, file)

    @cached_property
    def denied(self) -> frozenset[str]:
        return frozenset(entry[1:] for entry in self.entries if entry[0] == "!")

    @cached_property
    def named(self) -> frozenset[str]:
        return frozenset(entry for entry in self.entries if entry[0] != "!")

    def agrees(self, other: Resolved) -> bool:
        if self.token == PREF_COMM:
            return self.entries == other.entries
        return self is other or (self.named, self.denied) == (other.named, other.denied)


Values = dict[str, Resolved]  # by token


def settings(token: str, value: Value | None, file: str) -> tuple[Setting, ...]:
    """One for each record."""
    if value is None:
        default = TOKENS[token].default
        return (Setting(token, " ".join(default), "default"),) if default else ()
    return tuple(
        Setting(token, " ".join(entries), f"{file}:{line} ({value.section})")
        for line, entries in (by_line(value.entries) or {value.line: []}).items()
    )


def cluster_values(configuration: Section, file: str) -> Values:
    return {token: Resolved(token, configuration.get(token), file) for token in INHERITED}


def inherit(
    base: Values, sections: dict[str, Section], nesting: Nesting, report: Report
) -> dict[str, Values]:
    # For each partition, the tokens that it or a container sets, and how many levels up.
    nearest: dict[str, dict[str, tuple[int, Resolved]]] = {}
    for name in reversed(nesting.upward):
        found = {
            token: (0, Resolved(token, value, report.file))
            for token, value in sections[name].items()
            if token in base
        }
        rivals: dict[str, Resolved] = {}
        for parent in nesting.parents[name]:
            for token, (levels, value) in nearest.get(parent, {}).items():
                if token not in found or levels + 1 < found[token][0]:
                    found[token] = (levels + 1, value)
                    rivals.pop(token, None)
                elif levels + 1 == found[token][0] and not value.agrees(found[token][1]):
                    rivals[token] = value
        for token, rival in rivals.items():
            _report_tie(name, found[token][1], rival, report)
        nearest[name] = found
    return {
        name: base | {token: value for token, (_, value) in found.items()}
        for name, found in nearest.items()
    }


def _report_tie(name: str, one: Resolved, other: Resolved, report: Report) -> None:
    report.error(
        max(one.line, other.line),
        f"{name} is equally near to {one.section} (line {one.line}) and {other.section} "
        f"(line {other.line}), which disagree on {one.token}; give {name} its own {one.token}",
    )
