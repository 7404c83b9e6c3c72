from __future__ import annotations

import argparse

from engine.cli.common import add_json, print_json, word_list
from engine.cli.lspart import head_or_files, named
from engine.client import Client
from engine.clusterdb.access import decide
from engine.model.partitions import Access, Decision, Partition
from engine.model.text import printable, typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("user", type=typed, metavar="USER")
    parser.add_argument("partition", type=typed, metavar="PARTITION")
    parser.add_argument(
        "--groups",
        type=lambda text: tuple(word_list(text)),
        metavar="A,B",
        help="take these for the user's groups (default: the system's)",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with head_or_files(args) as source:
        if isinstance(source, Client):
            partition = named(source.read(Partition), args.partition)
            decision = source.call(Access(args.user, partition.name, args.groups))[partition.name]
        else:
            from engine.runtime.accounts import groups_of

            partition = named(source, args.partition)
            groups = groups_of(args.user) if args.groups is None else args.groups
            decision = decide(partition, args.user, groups)
    if decision.allowed and partition.closed:
        decision = Decision(False, f"{partition.name} takes no jobs: {partition.closed}")
    if args.json:
        print_json([decision])
    else:
        print(printable(f"{'allowed' if decision.allowed else 'denied'}: {decision.rule}"))
    return int(not decision.allowed)
