from __future__ import annotations

import argparse
from contextlib import closing

from engine import farm
from engine.cli.common import add_json, print_listing
from engine.model.session import Daemon
from engine.model.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with closing(farm.locate(args.farm)) as found:
        # Asking whether the personal cluster is running must not start it.
        client = found.knock() if isinstance(found, farm.FolderFarm) else found.connect()
        daemons, welcome = client.read(Daemon), client.welcome
    if not args.json:
        print(printable(f"{welcome.cluster} ({welcome.scheduler}): {found.label}"))
    print_listing(
        args,
        daemons,
        {
            "ROLE": lambda daemon: daemon.role,
            "HOST": lambda daemon: daemon.host,
            ">PID": lambda daemon: daemon.pid,
            "STATE": lambda daemon: daemon.state,
        },
    )
    return 0
