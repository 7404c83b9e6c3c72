"""From the text of cluster.db to what it means."""

from __future__ import annotations

from itertools import chain

from engine.clusterdb import media, records
from engine.clusterdb.nesting import Nesting
from engine.clusterdb.partitions import Resolver
from engine.clusterdb.records import SECTION_LIMIT, Section, first_line
from engine.clusterdb.report import Report, closest, some, suggestion
from engine.clusterdb.tokens import (
    CONFIGURATION,
    DEFAULT_PARTITION,
    LOADSERVERS,
    MEMBERS,
    PARTITIONS,
    PREF_COMM,
    SERVICEPORT,
    TOKENS,
    UPDATE_PERIOD,
    WHICH_LOADAVG,
)
from engine.model.config import Config, HostSettings
from engine.model.hostlist import HOST_LIMIT


def resolve(text: str, report: Report) -> Config:
    """The result is of use only if the report has no errors. May raise `GivenUp`."""
    written = records.read(text, report)
    _look_up_media(written, report)
    configuration = written.pop(CONFIGURATION)
    _require_tokens(configuration, report)
    offered: dict[str, Section] = {name: {} for name in _entries(configuration, PARTITIONS)}
    sections = offered | written
    if len(sections) > SECTION_LIMIT:
        text = f"more partitions than the limit of {SECTION_LIMIT:,}"
        report.give_up(configuration[PARTITIONS].line, text)
    _require_members(sections, report)
    resolver = Resolver(configuration, sections, report)
    partitions = resolver.partitions(_default_partition(configuration, sections, report))
    hosts = _hosts(resolver.nesting, configuration, report)
    if report.errors:
        return Config()
    servers = _entries(configuration, LOADSERVERS)
    return Config(
        hosts=hosts,
        partitions=partitions,
        load_servers=servers,
        servers={server: HostSettings() for server in servers if server not in hosts},
        service_port=int(_entries(configuration, SERVICEPORT)[0]),
        update_period=int(_entries(configuration, UPDATE_PERIOD)[0]),
        loadavg=int(_entries(configuration, WHICH_LOADAVG)[0]),
    )


def _entries(section: Section, token: str) -> tuple[str, ...]:
    return tuple(section[token].entries) if token in section else TOKENS[token].default


def _require_tokens(configuration: Section, report: Report) -> None:
    for name, token in TOKENS.items():
        if token.required and name not in configuration:
            record = f"{CONFIGURATION} {name} {token.example}"
            report.error(
                first_line(configuration), f"{name} is missing; add a line like `{record}`"
            )


def _require_members(sections: dict[str, Section], report: Report) -> None:
    """This is also what catches a misspelt section, whose records would else be lost."""
    whole = [CONFIGURATION, *(name for name, section in sections.items() if MEMBERS in section)]
    for name, section in sections.items():
        if section and MEMBERS not in section:
            meant = closest(name, whole)
            report.error(
                first_line(section),
                f"partition {name} has no {MEMBERS}; add `{name} {MEMBERS} HOST...`"
                + (f", or did you mean {meant}?" if meant else ""),
            )


def _default_partition(configuration: Section, sections: dict[str, Section], report: Report) -> str:
    offered = _entries(configuration, PARTITIONS)
    if not offered:
        return ""
    name = (*_entries(configuration, DEFAULT_PARTITION), *offered)[0]
    if name not in offered:
        report.error(
            configuration[DEFAULT_PARTITION].line,
            f"{DEFAULT_PARTITION} {name} is not in {PARTITIONS}; "
            + suggestion(name, offered, f"add it there, or choose from {some(offered)}"),
        )
    elif not sections[name]:
        report.error(
            configuration[PARTITIONS].entries[name],
            f"the default partition {name} has no record; add `{name} {MEMBERS} HOST...`",
        )
    return name


def _look_up_media(sections: dict[str, Section], report: Report) -> None:
    """A bare name gets its definition: the section's own, or else the first in the file."""
    lists = [section[PREF_COMM] for section in sections.values() if PREF_COMM in section]
    known = {name: name for name in media.STANDARD}
    for entry in chain.from_iterable(value.entries for value in lists):
        if "=" in entry:
            known.setdefault(entry.partition("=")[0].lower(), entry)
    for value in lists:
        own = {e.partition("=")[0].lower(): e for e in reversed(value.entries) if "=" in e}
        written, value.entries = value.entries, {}
        for entry, line in written.items():
            name = entry.partition("=")[0]
            medium = own.get(name.lower()) or known.get(name.lower())
            if not medium:
                mend = suggestion(name, known, f"define it, as {name}=10.1.2.0")
                report.error(line, f"{PREF_COMM}: unknown medium {name}; {mend}")
            elif "=" in entry and entry != medium:
                report.error(line, f"{PREF_COMM} defines both {medium} and {entry}; keep one")
            else:
                value.entries.setdefault(medium, line)


def _hosts(nesting: Nesting, configuration: Section, report: Report) -> dict[str, HostSettings]:
    """Every member, in the order of the largest partition."""
    lines = {
        entry: line
        for entries in nesting.listed.values()
        for entry, line in entries.items()
        if entry[0] != "!" and entry not in nesting.listed
    }
    kept = {
        host
        for name, entries in nesting.listed.items()
        for host in (nesting.members[name] if any(e[0] == "!" for e in entries) else entries)
    }
    largest = max(nesting.members.values(), key=len, default=())
    hosts = dict.fromkeys(chain(largest, filter(kept.__contains__, lines)), HostSettings())
    if len(hosts) > HOST_LIMIT:
        report.give_up(max(lines.values()), f"more hosts than the limit of {HOST_LIMIT:,}")
    if len(largest) < len(hosts) and not report.errors:
        report.warn(
            configuration[PARTITIONS].line,
            f"no partition has all the hosts; add one whose {MEMBERS} are the other partitions",
        )
    spellings = {name.lower(): name for name in nesting.listed}
    for host, line in lines.items():
        if (other := spellings.setdefault(host.lower(), host)) != host:
            text = (
                f"{host} is taken for a host of its own, since case counts; did you mean {other}?"
            )
            report.warn(line, text)
    return hosts
