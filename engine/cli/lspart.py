from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from engine import farm
from engine.cli.common import add_json, print_json, print_table
from engine.client import Client, Disconnected
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.partitions import Partition
from engine.model.text import printable, typed

COLUMNS: dict[str, Callable[[Partition], object]] = {
    "PARTITION": lambda row: row.name + "*" * row.default,
    ">HOSTS": lambda row: len(row.members),
    "MEMBERS": lambda row: hostlist.compress(row.members),
    "USERS": lambda row: ",".join(row.users),
    "GROUPS": lambda row: ",".join(row.groups),
    "POLICY": lambda row: row.sched_policy,
    ">PRIORITY": lambda row: row.default_priority,
    ">LIMIT": lambda row: row.priority_limit,
    "MEDIA": lambda row: ",".join(row.pref_comm),
    "FILESYSTEMS": lambda row: ",".join(row.filesystems),
    "NOTE": lambda row: f"takes no jobs: {row.closed}" if row.closed else "stopped" * row.stopped,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", type=typed, metavar="PARTITION", help="only these")
    parser.add_argument("-a", "--all", action="store_true", help="building blocks too")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each value's line")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with head_or_files(args) as source:
        rows = source.read(Partition) if isinstance(source, Client) else source
    if args.names:
        rows = [named(rows, name) for name in args.names]
    elif not args.all:
        rows = [row for row in rows if not row.building_block]
    if args.json:
        print_json(rows)
    elif args.verbose:
        for row in rows:
            _describe(row)
    else:
        cells = {heading: list(map(cell, rows)) for heading, cell in COLUMNS.items()}
        used = {head: column for head, column in cells.items() if set(column) - {None, ""}}
        print_table(used or cells)
    return 0


@contextmanager
def head_or_files(args: argparse.Namespace) -> Iterator[Client | Sequence[Partition]]:
    """A running head has qmgr's queues and the last good database. None is started for this."""
    with ExitStack() as stack:
        found = stack.enter_context(closing(farm.locate(args.farm)))
        source = (
            _folder_source(found, stack) if isinstance(found, farm.FolderFarm) else found.connect()
        )
        yield stack.enter_context(source) if isinstance(source, Client) else source


def named(rows: Sequence[Partition], name: str) -> Partition:
    for row in rows:
        if row.name == name:
            return row
    from engine.clusterdb.report import suggestion

    mend = suggestion(name, (row.name for row in rows), "`lspart` lists them")
    raise Refusal(f"there is no partition {name}; {mend}")


def _folder_source(found: farm.FolderFarm, stack: ExitStack) -> Client | Sequence[Partition]:
    try:
        return found.knock()
    except Disconnected:
        from engine import config

    settings = config.load(found.folder)
    if settings.site.scheduler == "builtin":
        return settings.partitions
    return stack.enter_context(closing(farm.locate(settings.site.scheduler))).connect()


def _describe(row: Partition) -> None:
    print(printable(f"{row.name}{'*' * row.default}: {hostlist.compress(row.members)}"))
    print_table(
        {
            "SETTING": (setting.name for setting in row.settings),
            "VALUE": (setting.value for setting in row.settings),
            "FROM": (setting.origin for setting in row.settings),
        }
    )
    for note in filter(None, [COLUMNS["NOTE"](row), *(f"warning: {w}" for w in row.warnings)]):
        print(printable(str(note)))
    print()
