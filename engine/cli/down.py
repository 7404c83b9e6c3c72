from __future__ import annotations

import argparse
from contextlib import suppress

from engine.cli.common import folder_farm
from engine.client import Disconnected
from engine.farm.folder import NotRunning
from engine.model.session import Shutdown


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args)
    try:
        client = found.knock()
    except NotRunning:
        print(f"{found.label} was not running")
        return 0
    client.call(Shutdown())
    with suppress(Disconnected):
        client.pump()
    print(f"{found.label} is down")
    return 0
