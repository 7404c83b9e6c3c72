"""A partition: each value with the line that it came from, its hosts and its queue."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from console.pages.page import Page
from console.panes.load import hosts_of
from console.panes.queue import jobs_in
from console.widgets.sheet import Fact, Sheet, links, settings
from engine.model.base import Link
from engine.model.partitions import Partition
from engine.model.units import format_duration

if TYPE_CHECKING:
    from console.shell import Shell


def partition_facts(shell: Shell, partition: Partition | None) -> Iterator[Fact]:
    if partition is None:
        return
    if decision := shell.views.partitions.decision(partition):
        verdict = ("✓ yes", "good") if decision.allowed else ("✗ no", "bad")
        yield Fact("May I use it", [verdict, (f": {decision.rule}", "text")])
    yield Fact("Closed", partition.closed and (partition.closed, "warn"))
    yield Fact("Stopped", ("it starts no job", "warn") if partition.stopped else "")
    yield from (Fact("Warning", (warning, "warn")) for warning in partition.warnings)
    yield Fact("Hosts", shell.views.partitions.members(partition))
    yield from settings(partition.settings)
    for label, limit in (
        ("Default limit", partition.default_limit),
        ("Longest limit", partition.max_limit),
    ):
        yield Fact(label, "" if limit is None else format_duration(limit))
    yield Fact("Made by", partition.origin)
    every = shell.cluster.partitions.rows
    parents = (name for name, other in every.items() if partition.name in other.children)
    yield from links("Within", (Link(Partition.table, name) for name in parents))
    yield from links("Contains", (Link(Partition.table, name) for name in partition.children))


def partition_page(shell: Shell, partition: Partition) -> Page:
    name = partition.name
    latest = shell.cluster.partitions.follow(partition)
    sheet = Sheet(shell, f"Partition {name}", lambda: partition_facts(shell, latest()), latest)
    return Page(sheet, hosts_of(shell, partition), jobs_in(shell, name))
