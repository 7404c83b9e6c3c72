from __future__ import annotations

import argparse
from datetime import datetime

from engine.cli.common import add_json, connected, print_listing
from engine.model.session import EventHistory


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--last", type=int, metavar="N", help="only the last N")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        events = client.call(EventHistory(args.last))
    print_listing(
        args,
        events,
        {
            "TIME": lambda event: datetime.fromtimestamp(int(event.time)),
            "WHO": lambda event: event.user,
            "WHAT": lambda event: event.text,
        },
    )
    return 0
