from __future__ import annotations

import argparse
from contextlib import closing

from engine import farm
from engine.cli.common import add_json, print_listing
from engine.client import Client
from engine.farm.folder import NotRunning
from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.model.session import Daemon
from engine.model.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with closing(farm.locate(args.farm)) as found:
        scheduler, daemons, outage = _ask(found)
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
    if outage:
        raise Refusal(outage)
    return 0 if any(daemon.role == "head" for daemon in daemons) else 1


def _ask(found: farm.Farm) -> tuple[str, list[Daemon], str]:
    """A folder is asked on this machine alone, and the personal cluster is not started."""
    try:
        client = found.knock() if isinstance(found, farm.FolderFarm) else found.connect()
    except NotRunning:
        members = [m for _, m in found.members()] if isinstance(found, farm.FolderFarm) else []
        if not members:
            raise
        daemons = [Daemon("farmd", member.host, member.pid, member.state) for member in members]
        heads = {Daemon("head", m.head_host, None, "up") for m in members if m.head}
        return "a member", [*heads, *daemons], ""
    return client.welcome.scheduler, client.read(Daemon), _outage(client) if found.scheduler else ""


def _outage(client: Client) -> str:
    """On a site's own scheduler the head is this very process, so its being up says nothing."""
    try:
        client.read(Host)
    except Refusal as refusal:
        return str(refusal)
    return ""
