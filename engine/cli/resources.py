from __future__ import annotations

import argparse
import os
import re
import shlex
import sys
import time
from collections.abc import Callable

from engine.cli.common import add_json, connected, folder_farm, print_listing
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.resources import EVERYWHERE, Resource, Sensor
from engine.model.text import printable
from engine.model.units import format_age

TROUBLES_SHOWN = 5


def _figure(value: float | str | None) -> str | None:
    return f"{value:.12g}" if isinstance(value, int | float) else value


def _age(row: Resource | Sensor) -> str:
    return format_age(time.time() - row.updated) if row.updated else ""


def _notes(row: Resource) -> str:
    flags = ("stale", "release", "assign", "slotresource")
    notes = [flag for flag in flags if getattr(row, flag)]
    return ",".join(notes + ["increase"] * (row.type == "number" and row.direction == "increase"))


COLUMNS: dict[str, Callable[[Resource], object]] = {
    "NAME": lambda row: row.name,
    "TYPE": lambda row: row.type,
    ">VALUE": lambda row: _figure(row.value),
    ">RESERVED": lambda row: _figure(row.reserved or None),
    "HOSTS": lambda row: hostlist.compress(row.hosts) if row.hosts[1:] else "".join(row.hosts),
    ">AGE": _age,
    "NOTES": _notes,
    "DESCRIPTION": lambda row: row.description,
}
SENSOR_COLUMNS: dict[str, Callable[[Sensor], object]] = {
    "SENSOR": lambda row: row.name,
    "HOST": lambda row: row.host,
    "STATE": lambda row: row.state,
    ">RESOURCES": lambda row: row.resources,
    ">AGE": _age,
    ">RESTARTS": lambda row: row.restarts,
    "ERROR": lambda row: row.error,
}


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--sensors", action="store_true", help="list the sensors and their health")
    what.add_argument(
        "--install",
        nargs="+",
        metavar="NAME",
        help="write sensors/ress.host, to run any of scratch[=FOLDER], temperatures and gpus",
    )
    parser.add_argument("--host", help="only this host's; with --install, write ress.HOST")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.install:
        return _install(args)
    with connected(args) as client:
        sensors = sorted(client.read(Sensor), key=lambda row: (row.name, row.host))
        resources = [] if args.sensors else client.read(Resource)
    if args.host:
        sensors = [row for row in sensors if row.host == args.host]
        resources = [
            row for row in resources if args.host in row.hosts or row.hosts == (EVERYWHERE,)
        ]
    if args.sensors:
        print_listing(args, sensors, SENSOR_COLUMNS)
        return 0
    print_listing(args, sorted(resources, key=lambda row: (row.name, row.hosts)), COLUMNS)
    if not args.json:
        _warn([row for row in sensors if row.error])
    return 0


def _warn(troubled: list[Sensor]) -> None:
    sys.stdout.flush()
    for row in troubled[:TROUBLES_SHOWN]:
        print(printable(f"{row.name} on {row.host}, {row.state}: {row.error}"), file=sys.stderr)
    if more := troubled[TROUBLES_SHOWN:]:
        print(f"and {len(more)} more: pse resources --sensors", file=sys.stderr)


def _install(args: argparse.Namespace) -> int:
    from engine.sensors import ready

    if unknown := [word for word in args.install if not ready.choose(word)]:
        raise Refusal(f"no sensor {unknown[0]!r}; there are scratch[=FOLDER], temperatures, gpus")
    if not re.fullmatch(r"\w[\w.-]*", host := args.host or "host"):
        raise Refusal(f"{host!r} is not a host's name")
    folder = folder_farm(args).folder.sensors
    folder.mkdir(0o755, exist_ok=True)
    path = folder / f"ress.{host}"
    python = '"$PSE_PYTHON" -EP -m engine.sensors.ready'
    words = shlex.join(args.install)
    if os.path.lexists(path):
        raise Refusal(
            f"{path} exists already, and was left as it is; in its loop, before the `---`, add\n"
            f"  {python} --once {words}"
        )
    path.touch(0o644, exist_ok=False)
    path.write_bytes(os.fsencode(f"#!/bin/sh\nexec {python} {words}\n"))
    path.chmod(0o755)
    print(f"wrote {path}")
    return 0
