from __future__ import annotations

import argparse
from datetime import datetime

from engine.cli.common import add_json, connected, print_listing
from engine.cli.hook_run import print_report
from engine.model.hooks import HookHistory, ReadRun
from engine.model.text import typed

MESSAGE_WIDTH = 200


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hook", nargs="?", type=typed, default="", help="only this hook's")
    parser.add_argument("-n", "--last", type=int, metavar="N", help="only the last N")
    parser.add_argument(
        "--show", type=typed, metavar="ID", help="one run's messages, output, traceback and changes"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        if args.show:
            print_report(args, client.call(ReadRun(args.show)))
            return 0
        runs = client.call(HookHistory(args.hook, args.last))
    print_listing(
        args,
        runs,
        {
            ">ID": lambda run: run.id,
            "STARTED": lambda run: datetime.fromtimestamp(int(run.started)),
            "HOOK": lambda run: run.hook,
            "EVENT": lambda run: f"{run.event}@{run.host}" if run.host else run.event,
            "OUTCOME": lambda run: f"{run.outcome} (dry)" if run.dry else run.outcome,
            ">SECONDS": lambda run: f"{run.seconds:.3f}",
            ">CHANGES": lambda run: run.changes,
            "MESSAGE": lambda run: run.message[:MESSAGE_WIDTH],
        },
    )
    return 0
