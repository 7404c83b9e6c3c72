from __future__ import annotations

import argparse
import os
import select
import sys
import time
from pathlib import Path

from engine.cli.common import add_json, argument, print_listing
from engine.cli.resources import COLUMNS
from engine.model.base import Refusal
from engine.model.machine import this_host
from engine.model.text import printable
from engine.model.units import parse_duration
from engine.runtime import kernel
from engine.sensors import document, process, strays, stream, trust
from engine.sensors.life import LAST_READS
from engine.sensors.output import PATIENCE, Output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the sensor, which is run as you")
    parser.add_argument("--host", help="its PSE_HOST (default: this machine)")
    parser.add_argument(
        "--timeout",
        type=argument(parse_duration),
        default=PATIENCE,
        metavar="TIME",
        help=f"how long to wait for the document (default: {PATIENCE:g} s)",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    path, host = args.file.absolute(), args.host or this_host()
    if not path.is_file():
        raise Refusal(f"{args.file} is not a file")
    if not os.access(path, os.X_OK):
        raise Refusal(f"{args.file} is not executable; chmod +x {args.file}")
    reading = document.read(_run_once(path, host, args), host)
    columns = {k: cell for k, cell in COLUMNS.items() if k not in (">RESERVED", ">AGE")}
    print_listing(args, reading.resources, columns)
    sys.stdout.flush()
    notes = [f"error: {problem}" for problem in reading.problems]
    if objection := trust.objection(path):
        notes.append(f"warning: a daemon of yours would not run it here: {objection}")
    for note in notes:
        print(printable(f"{args.file}: {note}"), file=sys.stderr)
    return int(bool(reading.problems))


def _run_once(path: Path, host: str, args: argparse.Namespace) -> bytes:
    kernel.adopt_orphans()
    try:
        sensor = process.Process(path, host)
    except OSError as error:
        raise Refusal(f"{args.file}: {process.start_failure(error)}") from error
    try:
        return _first_document(sensor, args.timeout)
    except Refusal as refusal:
        raise Refusal(f"{args.file}: {refusal}") from refusal
    finally:
        sensor.close()
        strays.kill(())
        for line in sensor.stderr:
            print(printable(f"stderr: {line}"), file=sys.stderr)


def _first_document(sensor: process.Process, timeout: float) -> bytes:
    output = Output(start := time.monotonic())
    while (now := time.monotonic()) < start + timeout:
        select.select(sensor.pipes, [], [], 0.05)
        exited = sensor.exited
        for _ in range(LAST_READS if exited else 1):
            output.feed(*sensor.read(), now)
        if (found := output.take(now, exited)) is not None:
            return found
        if output.documents.too_long:
            raise Refusal(stream.TOO_LONG)
        if exited:
            raise Refusal(f"it ended no document with a line `---`, and {sensor.ending}")
    raise Refusal(f"no line `---` in {timeout:g} s; does it hang, or buffer its output?")
