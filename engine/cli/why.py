from __future__ import annotations

import argparse

from engine.cli.common import connected
from engine.model.job_requests import Why
from engine.model.text import printable, typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", type=typed, metavar="ID")


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        explanation = client.call(Why(args.id))
    print("\n".join(map(printable, explanation.text.splitlines())))
    return 0
