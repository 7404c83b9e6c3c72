from __future__ import annotations

import argparse
import sys
from datetime import datetime

from engine.cli.common import add_json, connected, print_listing
from engine.client import Client
from engine.model.session import Event, EventHistory


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--last", type=_count, default=sys.maxsize, metavar="N", help="only the last N"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        events = _last(client, args.last)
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


def _last(client: Client, count: int) -> list[Event]:
    events: list[Event] = []
    while limit := min(count - len(events), EventHistory.MOST):
        page = client.call(EventHistory(limit, events[0].id if events else None))
        events[:0] = page
        if len(page) < limit:
            break
    return events


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of events")
    return int(text)
