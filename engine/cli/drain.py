from __future__ import annotations

import argparse
from collections.abc import Iterator

from engine.cli.common import connected
from engine.client import Client, Disconnected
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.hosts import Drain, Host, Undrain
from engine.model.text import typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hosts",
        nargs="+",
        metavar="HOST",
        type=typed,
        help="a name, or a range like n[01-16]",
    )
    if parser.get_default("command") == "drain":
        parser.add_argument("--reason", required=True, type=typed, help="why, for all to read")
    parser.set_defaults(misuse=parser.error)


def _hosts(args: argparse.Namespace, client: Client) -> Iterator[str]:
    """A host's own name wins over a range: PBS has vnodes such as `head[2]`."""
    listed = {host.name for host in client.read(Host)} if "[" in "".join(args.hosts) else ()
    for text in args.hosts:
        try:
            hosts = [text] if text in listed else hostlist.expand(text)
        except Refusal as refusal:
            args.misuse(str(refusal))
        yield from hosts or args.misuse(f"{text!r} names no host")


def run(args: argparse.Namespace) -> int:
    """A host that is refused does not stop the others."""
    refusals = []
    with connected(args) as client:
        for host in dict.fromkeys(_hosts(args, client)):
            try:
                client.call(Drain(host, args.reason) if args.command == "drain" else Undrain(host))
            except Disconnected:
                raise
            except Refusal as refusal:
                refusals.append(str(refusal))
    if refusals:
        raise Refusal("\n".join(dict.fromkeys(refusals)))
    return 0
