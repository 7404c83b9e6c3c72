from __future__ import annotations

import argparse
import os
import sys

from engine import config
from engine.cli.common import folder_farm
from engine.model.base import Refusal
from engine.model.text import printable
from engine.schedulers.slurm.export import Export

CHORES = "Slurm admits only by group. Make these groups; until then, their people are kept out:"
NOTES = "No equivalent in Slurm:"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", choices=["slurm"])
    parser.add_argument("-o", "--output", metavar="FILE", help="a new file (default: print it)")


def run(args: argparse.Namespace) -> int:
    folder = folder_farm(args).folder
    settings = config.load(folder)
    if settings.site.scheduler != "builtin":
        raise Refusal(f"this cluster's hosts and partitions are {settings.site.scheduler}'s own")
    machine = os.uname().nodename.partition(".")[0]
    export = Export(settings, settings.site.name or folder.root.name, machine, os.cpu_count() or 1)
    notes = [
        line
        for heading, items in {CHORES: export.chores, NOTES: export.notes}.items()
        if items
        for line in (heading, *(f"- {printable(item)}" for item in items))
    ]
    text = "\n".join([*export.lines, "", *(f"# {note}" for note in notes)])
    if args.output:
        with open(args.output, "x") as file:
            print(text, file=file)
    else:
        print(text)
    if args.output or not sys.stdout.isatty():
        print("\n".join(notes), file=sys.stderr)
    return 0
