"""Partitions that list partitions, and the hosts that they pass up."""

from __future__ import annotations

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from engine.clusterdb.records import Section
from engine.clusterdb.report import Report, some
from engine.clusterdb.tokens import MEMBERS
from engine.model.hostlist import HOST_LIMIT

# Hosts summed over every place where they, or a partition that has them, are listed.
MEMBERSHIP_LIMIT = 20_000_000

Hosts = tuple[str, ...]


class Nesting:
    def __init__(self, sections: dict[str, Section], report: Report) -> None:
        self._report = report
        self.listed = {
            name: section[MEMBERS].entries if MEMBERS in section else {}
            for name, section in sections.items()
        }
        self.children = {
            name: tuple(entry for entry in entries if entry in sections)
            for name, entries in self.listed.items()
        }
        self.parents: dict[str, list[str]] = {name: [] for name in sections}
        for name, children in self.children.items():
            for child in children:
                self.parents[child].append(name)
        self.upward = self._order()
        self.members: dict[str, Hosts] = {}
        self._gather()

    def _order(self) -> list[str]:
        """Each partition after those that it lists. A cycle is reported, and then cut."""
        needs = {
            name: [needed for entry in entries if (needed := entry.lstrip("!")) in self.listed]
            for name, entries in self.listed.items()
        }
        while True:
            try:
                return list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                cycle = error.args[1][::-1]
            outer, inner = cycle[-2:]
            path = " -> ".join(cycle if len(cycle) < 20 else [*cycle[:9], "...", *cycle[-9:]])
            self._report.error(
                self.listed[outer].get(inner) or self.listed[outer][f"!{inner}"],
                f"a cycle of partitions, {path}; take {inner} out of the {MEMBERS} of {outer}",
            )
            needs[outer] = [name for name in needs[outer] if name != inner]

    def _gather(self) -> None:
        mentions = Counter(chain.from_iterable(self.listed.values()))
        repeated = {entry for entry, count in mentions.items() if count > 1}
        # Where nothing at or below a partition is listed twice, its hosts need no sifting.
        overlapping: set[str] = set()
        memberships = 0
        for name in self.upward:
            entries = self.listed[name]
            parts = [self._hosts(entry) for entry in entries]
            memberships += sum(map(len, parts))
            if memberships > MEMBERSHIP_LIMIT:
                self._report.give_up(
                    min(entries.values()),
                    f"the partitions' hosts add up to more than the limit of "
                    f"{MEMBERSHIP_LIMIT:,}; nest them less deeply",
                )
            hosts = _joined([p for entry, p in zip(entries, parts, strict=True) if entry[0] != "!"])
            if not (repeated.isdisjoint(entries) and overlapping.isdisjoint(entries)):
                overlapping.add(name)
                hosts = tuple(dict.fromkeys(hosts))
            self.members[name] = self._without_removed(name, hosts)
            if len(hosts) > HOST_LIMIT:
                text = f"{name} has more hosts than the limit of {HOST_LIMIT:,}"
                self._report.give_up(max(entries.values()), text)

    def _hosts(self, entry: str) -> Hosts:
        name = entry.lstrip("!")
        return self.members.get(name, ()) if name in self.listed else (name,)

    def _without_removed(self, name: str, hosts: Hosts) -> Hosts:
        removals = {entry: line for entry, line in self.listed[name].items() if entry[0] == "!"}
        if not removals:
            return hosts
        present = set(hosts)
        if idle := [entry for entry in removals if present.isdisjoint(self._hosts(entry))]:
            self._report.warn(
                removals[idle[0]],
                f"{some(idle)} removes no host from {name}; check the spelling, or leave it out",
            )
        removed = set(chain.from_iterable(map(self._hosts, removals)))
        return tuple(host for host in hosts if host not in removed)


def _joined(parts: list[Hosts]) -> Hosts:
    """The longest part, which in a deep nest is nearly all, is copied as a block."""
    if not parts:
        return ()
    longest = parts.index(max(parts, key=len))
    before, after = (tuple(chain(*side)) for side in (parts[:longest], parts[longest + 1 :]))
    return before + parts[longest] + after
