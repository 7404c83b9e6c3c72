"""Partitions, as the tree of their nesting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from console.asked import Asked
from console.query import Fields, natural
from console.widgets.columns import Column
from console.widgets.lines import Cell, joined
from console.widgets.table import Pane
from engine.model.hostlist import compress
from engine.model.partitions import Access, Decision, Partition

DEEPEST_INDENT = 6


def tree(partitions: Mapping[str, Partition]) -> Iterator[tuple[str, str]]:
    """Each name with its branch. One that several contain is shown under the first."""
    contained = {child for partition in partitions.values() for child in partition.children}
    seen: set[str] = set()
    for root in sorted(
        partitions, key=lambda name: (name in contained, not partitions[name].default)
    ):
        stack = [] if root in seen else [(root, "", "")]
        seen.add(root)
        while stack:
            name, branch, stem = stack.pop()
            yield name, branch
            children = [c for c in partitions[name].children if c in partitions and c not in seen]
            seen.update(children)
            stem = stem[: 2 * DEEPEST_INDENT]
            for number, child in enumerate(reversed(children)):
                fork, below = ("├ ", "│ ") if number else ("└ ", "  ")
                stack.append((child, stem + fork, stem + below))


def rules(names: Sequence[str]) -> Cell:
    return joined((name, "warn" if name.startswith("!") else "text") for name in names[:40])


def condition(partition: Partition) -> str:
    stopped = "starts no job" if partition.stopped else ""
    return "; ".join(filter(None, (partition.closed, stopped, *partition.warnings)))


class PartitionPane(Pane[Partition]):
    title = "Partitions"
    empty = "No partitions. List them in cluster.db: configuration_data PSE_PARTITIONS NAME…"
    fields = Fields(
        "host user group",
        name=lambda partition: partition.name,
        host=lambda partition: " ".join(partition.members),
        user=lambda partition: " ".join(partition.users),
        group=lambda partition: " ".join(partition.groups),
        policy=lambda partition: partition.sched_policy,
    )

    def make_columns(self) -> Sequence[Column[Partition]]:
        self._version = -1
        self._places: dict[str, tuple[int, str]] = {}
        self._hosts: dict[str, str] = {}
        self._access: Asked[dict[str, Decision]] = Asked(self.shell.feed)
        waiting, running = self.cluster.jobs.waiting, self.cluster.jobs.running_in
        return [
            Column("NAME", self._name, lambda one: one.name.lower(), least=16),
            Column("ME", self._may, lambda one: str(self._may(one))),
            Column("HOSTS", self.members, lambda one: len(one.members), least=12),
            Column("UP", self._up, self._count_up, spare=3, right=True),
            Column(
                "RUN",
                lambda one: _count(running[one.name]),
                lambda one: running[one.name],
                spare=8,
                right=True,
            ),
            Column(
                "WAIT",
                lambda one: _count(waiting[one.name]),
                lambda one: waiting[one.name],
                spare=7,
                right=True,
            ),
            Column("USERS", lambda one: rules(one.users), lambda one: one.users, spare=1, least=10),
            Column(
                "GROUPS", lambda one: rules(one.groups), lambda one: one.groups, spare=2, least=12
            ),
            Column("POLICY", lambda one: one.sched_policy, spare=9),
            Column("NOTE", lambda one: (condition(one), "warn"), condition, spare=6, least=12),
        ]

    def rank(self, row: Partition) -> Any:
        return self._places.get(row.name, (0,))[0]

    def work(self, deadline: float) -> bool:
        if self._version != self.table.version:
            self._version, self._hosts = self.table.version, {}
            branches = enumerate(tree(self.table.rows))
            self._places = {name: (place, branch) for place, (name, branch) in branches}
            self.rows.touch(self.table.rows)
        if self.table.rows:
            self._access.get(Access(self.cluster.welcome.caller.user), self._version)
        return super().work(deadline)

    def decision(self, partition: Partition) -> Decision | None:
        """Whether the caller may use it."""
        return (self._access.reply or {}).get(partition.name)

    def _name(self, partition: Partition) -> Cell:
        nested = self.sorted_by is None and not (self.filter or self.rows.reverse)
        branch = self._places.get(partition.name, (0, ""))[1] if nested else ""
        return [(branch, "dim"), (partition.name, "text"), ("*" * partition.default, "accent")]

    def _may(self, partition: Partition) -> Cell:
        decision = self.decision(partition)
        return "" if decision is None else ("✓", "good") if decision.allowed else ("✗", "bad")

    def members(self, partition: Partition) -> str:
        if partition.name not in self._hosts:
            self._hosts[partition.name] = compress(sorted(partition.members, key=natural))
        return self._hosts[partition.name]

    def _count_up(self, partition: Partition) -> int:
        return len(self.shell.views.attention.up.intersection(partition.members))

    def _up(self, partition: Partition) -> Cell:
        up, count = self._count_up(partition), len(partition.members)
        return f"{up}/{count}", "text" if up == count else "warn"


def _count(count: int) -> Cell:
    return f"{count:,}", "text" if count else "dim"
