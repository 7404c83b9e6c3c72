from __future__ import annotations

import argparse
from contextlib import closing

from engine import farm
from engine.cli.common import add_json, print_listing
from engine.farm.folder import NotRunning
from engine.model.session import Daemon
from engine.model.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with closing(farm.locate(args.farm)) as found:
        scheduler, daemons = _ask(found)
    if not args.json:
        print(printable(f"{found.label} ({scheduler})"))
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
    return 0 if any(daemon.role == "head" for daemon in daemons) else 1


def _ask(found: farm.Farm) -> tuple[str, list[Daemon]]:
    """A folder is asked on this machine alone, and the personal cluster is not started."""
    try:
        client = found.knock() if isinstance(found, farm.FolderFarm) else found.connect()
    except NotRunning:
        members = [m for _, m in found.members()] if isinstance(found, farm.FolderFarm) else []
        if not members:
            raise
        daemons = [Daemon("farmd", member.host, member.pid, member.state) for member in members]
        heads = {Daemon("head", m.head_host, None, "up") for m in members if m.head}
        return "a member", [*heads, *daemons]
    return client.welcome.scheduler, client.read(Daemon)
