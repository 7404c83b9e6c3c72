from __future__ import annotations

import argparse

from engine.cli.common import folder_farm


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodaemon", action="store_true", help="stay in the foreground")
    parser.add_argument(
        "--host", default="", metavar="NAME", help="this machine's name in cluster.db"
    )


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args)
    announcement = f"{found.label} is up"
    if args.nodaemon:
        import asyncio

        from engine.head.__main__ import serve

        asyncio.run(serve(found.folder, args.host, lambda: print(announcement, flush=True)))
    else:
        found.up(args.host)
        print(announcement)
    return 0
