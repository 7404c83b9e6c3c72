from __future__ import annotations

import argparse
from pathlib import Path

from engine.cli.common import folder_farm
from engine.farm import SYSTEM_FOLDER
from engine.model.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--nodaemon", action="store_true", help="stay in the foreground")
    add("--host", default="", metavar="NAME", help="this machine's name in cluster.db")
    add(
        "--key",
        type=Path,
        metavar="FILE",
        help=f"join a cluster with a file from `pse host-key`, making the folder ({SYSTEM_FOLDER})",
    )


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args, default=SYSTEM_FOLDER if args.key else None)
    if args.key:
        from engine.remote import mirror

        mirror.install(found.folder, args.key)
    announcement = f"{found.label} is up"
    if args.nodaemon:
        import asyncio

        from engine.head.__main__ import serve

        asyncio.run(serve(found.folder, args.host, lambda: print(announcement, flush=True)))
        return 0
    found.up(args.host)
    print(announcement)
    for _, member in found.members():
        if not member.head and args.host in ("", member.host):
            print(printable(f"{member.host} keeps trying, but has {member.state}"))
    return 0
