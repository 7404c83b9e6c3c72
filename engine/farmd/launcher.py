"""`python -m engine.farmd.launcher HOST COMMAND...`: rsh for the hosts of the calling job."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

from engine.client import Client, Disconnected, SocketTransport
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.links import Whereabouts
from engine.model.parts import PartEnd, RunOnHost
from engine.model.text import printable, typed
from engine.wire import unix

FAILED = 255  # as ssh has it
RETRY_SECONDS = 0.5


def run(folder: Folder, id: str, host: str, command: bytes) -> PartEnd:
    """Waits out a head that is away, since the job and its ranks go on meanwhile."""
    token, asked = os.urandom(8).hex(), False
    while folder.state.exists():
        if client := _connect(folder):
            request, asked = RunOnHost(id, host, command, token, asked), True
            with client, suppress(Disconnected):
                if end := client.call(request):
                    return end
        time.sleep(RETRY_SECONDS)
    raise Refusal(f"{folder.root} is not a cluster that has run on this host")


def _connect(folder: Folder) -> Client | None:
    """To the head on this machine, or else through the machine's agent."""
    for door in (folder.door, *folder.doors.glob("*.member")):
        with suppress(ConnectionError, FileNotFoundError, Disconnected):
            transport = SocketTransport(unix.connect(door))
            if door == folder.door or transport.notice(Whereabouts).head:
                return Client(transport)
            transport.close()
    return None


def main() -> int:
    farm, id = os.environ.get("PSE_FARM"), os.environ.get("PSE_JOB_ID")
    try:
        if len(sys.argv) < 3 or not farm or not id:
            raise Refusal("give a host and a command, inside a job of the built-in engine")
        # As for rsh, the words are joined for a shell on that host.
        end = run(Folder(farm), typed(id), typed(sys.argv[1]), os.fsencode(" ".join(sys.argv[2:])))
    except (Refusal, OSError) as error:
        print(f"pse launcher: {printable(str(error))}", file=sys.stderr)
        return FAILED
    sys.stderr.buffer.write(end.output)
    return FAILED if end.exit_code is None else end.exit_code


if __name__ == "__main__":
    sys.exit(main())
