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
    members = {m.host: door.pid for door, m in found.members() if args.host in (None, m.host)}
    for host, pid in members.items():
        _stop_member(host, pid)
    stopped = bool(members)
    with suppress(NotRunning):
        stopped |= _stop_head(found.knock(), args.host)
    print(f"{found.label} {'is down' if stopped else 'was not running'}")
    return 0


def _stop_member(host: str, pid: int) -> None:
    if not pid:
        raise Refusal(f"the agent of {host} runs in another container; stop it there")
    try:
        os.kill(pid, signal.SIGTERM)
    except PermissionError:
        raise Refusal(f"only root or its own user may stop the agent of {host}") from None
    if not _ends_within(pid, STOP_SECONDS):
        raise Refusal(f"the agent of {host}, process {pid}, does not stop")


def _stop_head(client: Client, host: str | None) -> bool:
    head = next(daemon for daemon in client.read(Daemon) if daemon.role == "head")
    if host not in (None, head.host):
        return False
    client.call(Shutdown())
    with suppress(Disconnected):
        while True:
            client.pump()
    if head.pid:
        _ends_within(head.pid, EXIT_SECONDS)
    return True


def _ends_within(pid: int, seconds: float) -> bool:
    try:
        process = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    return bool(select.select([process], [], [], seconds)[0])
