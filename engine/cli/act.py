"""`pse cancel`, `hold`, `release`, `suspend`, `resume`, `requeue` and `move`."""

from __future__ import annotations

import argparse

from engine.cli.common import connected
from engine.model.base import Refusal
from engine.model.job_requests import (
    Cancel,
    Hold,
    JobAction,
    Move,
    Release,
    Requeue,
    Resume,
    Suspend,
)
from engine.model.text import typed

ACTIONS: dict[str, type[JobAction]] = {
    kind.__name__.lower(): kind for kind in (Cancel, Hold, Release, Suspend, Resume, Requeue)
}


def configure(parser: argparse.ArgumentParser) -> None:
    if parser.get_default("command") == "move":
        parser.add_argument("partition", type=typed, metavar="PARTITION")
    parser.add_argument("ids", nargs="+", type=typed, metavar="ID", help="a job, array or task")


def run(args: argparse.Namespace) -> int:
    ids = tuple(args.ids)
    action = Move(ids, args.partition) if args.command == "move" else ACTIONS[args.command](ids)
    with connected(args) as client:
        outcomes = client.call(action)
    errors = [
        outcome.error if outcome.id in outcome.error else f"job {outcome.id}: {outcome.error}"
        for outcome in outcomes
        if outcome.error
    ]
    if errors:
        raise Refusal("\n".join(errors))
    return 0
