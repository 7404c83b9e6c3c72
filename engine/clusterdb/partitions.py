"""Makes each partition's row, from its records and those around it."""

from __future__ import annotations

from collections.abc import Iterator

from engine.clusterdb import cautions
from engine.clusterdb.access import GROUPS, USERS
from engine.clusterdb.inheritance import cluster_values, inherit
from engine.clusterdb.nesting import Nesting
from engine.clusterdb.records import Section, by_line, first_line
from engine.clusterdb.report import Report
from engine.clusterdb.tokens import (
    CONFIGURATION,
    DEFAULT_PRIORITY,
    FILESYSTEM,
    MEMBERS,
    PARTITIONS,
    PREF_COMM,
    PRIORITY_LIMIT,
    SCHED_POLICY,
)
from engine.model import hostlist
from engine.model.partitions import Partition, Setting

BUILDING_BLOCK = f"a building block that {PARTITIONS} does not list"
NO_HOSTS = "it has no hosts"


class Resolver:
    def __init__(self, configuration: Section, sections: dict[str, Section], report: Report):
        self._sections = sections
        self._report = report
        self._offered = configuration[PARTITIONS].entries if PARTITIONS in configuration else {}
        self.nesting = Nesting(sections, report)
        self._base = cluster_values(configuration, report.file)
        self._values = inherit(self._base, sections, self.nesting, report)

    def partitions(self, default: str) -> tuple[Partition, ...]:
        for line, text in cautions.contradictions(CONFIGURATION, self._base):
            self._report.warn(line, text)
        return tuple(self._row(name, name == default) for name in self._sections)

    def _row(self, name: str, default: bool) -> Partition:
        values, members = self._values[name], self.nesting.members[name]
        # After an error the values are incomplete, and remarks on them would mislead.
        warnings = {} if self._report.errors else dict.fromkeys(self._cautions(name))
        for line, text in warnings:
            self._report.warn(line, text)
        inherited = [setting for value in values.values() for setting in value.settings]
        return Partition(
            name,
            default=default,
            members=members,
            users=values[USERS].entries,
            groups=values[GROUPS].entries,
            sched_policy=values[SCHED_POLICY].entries[0],
            default_priority=int(values[DEFAULT_PRIORITY].entries[0]),
            priority_limit=int(values[PRIORITY_LIMIT].entries[0]),
            pref_comm=values[PREF_COMM].entries,
            filesystems=values[FILESYSTEM].entries,
            children=self.nesting.children[name],
            settings=(*self._member_settings(name), *inherited),
            warnings=tuple(text for _, text in warnings),
            closed=BUILDING_BLOCK if name not in self._offered else "" if members else NO_HOSTS,
            building_block=name not in self._offered,
        )

    def _member_settings(self, name: str) -> Iterator[Setting]:
        for line, entries in by_line(self.nesting.listed[name]).items():
            yield Setting(
                MEMBERS,
                " ".join(hostlist.split(hostlist.compress(entries))),
                f"{self._report.file}:{line} ({name})",
            )

    def _cautions(self, name: str) -> Iterator[cautions.Caution]:
        section, values = self._sections[name], self._values[name]
        parents = self.nesting.parents[name]
        if name not in self._offered:
            yield first_line(section), f"{name} is {BUILDING_BLOCK}; list it there to give it jobs"
        elif not section:
            yield self._offered[name], f"{name} has no record; add `{name} {MEMBERS} HOST...`"
        elif not self.nesting.members[name]:
            yield section[MEMBERS].line, f"{name} is left with no hosts; add some to its {MEMBERS}"
        yield from cautions.contradictions(name, values)
        for above in [self._values[parent] for parent in parents] or [self._base]:
            yield from cautions.dropped_denials(name, values, above)
        if name in self._offered or parents:
            for child in self.nesting.children[name]:
                yield from cautions.back_doors(name, values, child, self._values[child])
