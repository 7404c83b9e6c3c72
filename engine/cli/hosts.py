from __future__ import annotations

import argparse
import time
from collections.abc import Callable

from msgspec.structs import asdict

from engine.cli.common import add_json, argument, connected, print_listing
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.model.units import format_age, format_size


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hosts", nargs="*", type=argument(hostlist.expand), metavar="HOST", help="only these"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        hosts = client.read(Host)
    if names := [name for names in args.hosts for name in names]:
        known = {host.name: host for host in hosts}
        if unknown := [name for name in names if name not in known]:
            raise Refusal(f"there is no host {hostlist.compress(unknown)}; `pse hosts` lists them")
        hosts = [known[name] for name in names]
    print_listing(args, hosts, _columns(hosts), lambda host: asdict(host) | {"state": host.state})
    return 0


def _columns(hosts: list[Host]) -> dict[str, Callable[[Host], object]]:
    now = time.time()
    columns: dict[str, Callable[[Host], object]] = {
        "HOST": lambda host: host.name,
        "STATE": lambda host: host.state,
        ">LOAD": lambda host: "-" if host.load is None else f"{host.load:.2f}",
        ">CPU": lambda host: "-" if host.cpu is None else f"{host.cpu:.0f}%",
        ">MEMORY": _memory,
        ">SLOTS": lambda host: f"{host.slots_used}/{host.slots}",
        ">GPUS": lambda host: f"{host.gpus_used}/{host.gpus}" if host.gpus else "",
        ">AGE": lambda host: "-" if host.reported is None else format_age(now - host.reported),
        "PROPERTIES": lambda host: ",".join(host.properties),
        "NOTE": _note,
    }
    for heading in (">GPUS", "PROPERTIES", "NOTE"):
        if not any(map(columns[heading], hosts)):
            del columns[heading]
    return columns


def _memory(host: Host) -> str:
    used = "-" if host.memory_used is None else format_size(host.memory_used)
    return f"{used}/{format_size(host.memory)}" if host.memory else "-"


def _note(host: Host) -> str:
    lacks = f"lacks {' '.join(host.missing)}" if host.missing else ""
    return "; ".join(filter(None, (host.reason, lacks)))
