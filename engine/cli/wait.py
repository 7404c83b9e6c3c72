from __future__ import annotations

import argparse
import time

from engine.cli.waiting import Patient, complain
from engine.model.job_requests import Wait
from engine.model.text import typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", type=typed, metavar="ID", help="default: all your jobs")
    parser.epilog = "The exit status is 1 if any of them failed or was cancelled."


def run(args: argparse.Namespace) -> int:
    with Patient(args.farm) as head:
        return 1 if complain(head.call(Wait(tuple(args.ids), since=time.time()))) else 0
