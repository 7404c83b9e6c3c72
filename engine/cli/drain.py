from __future__ import annotations

import argparse

from engine.cli.common import argument, connected
from engine.client import Disconnected
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.hosts import Drain, Undrain
from engine.model.text import typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hosts",
        nargs="+",
        metavar="HOST",
        type=argument(_hosts),
        help="a name, or a range like n[01-16]",
    )
    if parser.get_default("command") == "drain":
        parser.add_argument("--reason", required=True, type=typed, help="why, for all to read")


def _hosts(text: str) -> list[str]:
    if hosts := hostlist.expand(typed(text)):
        return hosts
    raise Refusal(f"{text!r} names no host")


def run(args: argparse.Namespace) -> int:
    """A host that is refused does not stop the others."""
    refusals = []
    with connected(args) as client:
        for host in dict.fromkeys(host for hosts in args.hosts for host in hosts):
            try:
                client.call(Drain(host, args.reason) if args.command == "drain" else Undrain(host))
            except Disconnected:
                raise
            except Refusal as refusal:
                refusals.append(str(refusal))
    if refusals:
        raise Refusal("\n".join(dict.fromkeys(refusals)))
    return 0
