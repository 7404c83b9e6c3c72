from __future__ import annotations

import argparse
import os
import select
import signal
from contextlib import suppress

from engine.cli.common import folder_farm
from engine.client import Client, Disconnected
from engine.farm.folder import NotRunning
from engine.model.base import Refusal
from engine.model.session import Daemon, Shutdown

STOP_SECONDS = 60
# A head that runs inside a console leaves its process running.
EXIT_SECONDS = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", metavar="NAME", help="only this host's, of several here")


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args)
    # Members first, so that a standby here does not take over.
    members = [member for _, member in found.members() if args.host in (None, member.host)]
    for member in members:
        try:
            os.kill(member.pid, signal.SIGTERM)
        except PermissionError:
            raise Refusal(
                f"only root or its own user may stop the agent of {member.host}"
            ) from None
        if not _ends_within(member.pid, STOP_SECONDS):
            raise Refusal(f"the agent of {member.host}, process {member.pid}, does not stop")
    stopped = bool(members)
    with suppress(NotRunning):
        stopped |= _stop_head(found.knock(), args.host)
    print(f"{found.label} {'is down' if stopped else 'was not running'}")
    return 0


def _stop_head(client: Client, host: str | None) -> bool:
    head = next(daemon for daemon in client.read(Daemon) if daemon.role == "head")
    if host not in (None, head.host):
        return False
    client.call(Shutdown())
    with suppress(Disconnected):
        client.pump()
    _ends_within(head.pid or 0, EXIT_SECONDS)
    return True


def _ends_within(pid: int, seconds: float) -> bool:
    try:
        process = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    return bool(select.select([process], [], [], seconds)[0])
