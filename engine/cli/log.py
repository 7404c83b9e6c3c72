from __future__ import annotations

import argparse
import sys
import time

from engine.cli.waiting import Patient
from engine.model.job_requests import ReadLog
from engine.model.text import typed

SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", type=typed, metavar="ID")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the job ends")


def run(args: argparse.Namespace) -> int:
    offset, pause = 0, SHORTEST_PAUSE
    end: int | None = None  # without -f, what a busy job writes meanwhile is not waited for
    with Patient(args.farm) as head:
        while True:
            chunk = head.call(ReadLog(args.id, offset))
            if chunk.total < offset:  # the file was begun again, as after a requeue
                offset, end = 0, None
                continue
            sys.stdout.buffer.write(chunk.data)
            sys.stdout.buffer.flush()
            offset += len(chunk.data)
            if end is None and (chunk.ended or not args.follow):
                end = chunk.total
            if end is not None and (offset >= end or not chunk.data):
                return 0
            if chunk.data:
                pause = SHORTEST_PAUSE
            else:
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
