"""The daemons' process: `FOLDER HOST`. Its last line of output says whether it came up."""

from __future__ import annotations

import asyncio
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable

from engine.head.daemon import AlreadyRunning, Daemons
from engine.head.head import Head
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.runtime.service import log_loop_faults

# Jobs inherit it, and some programs close every descriptor that there could be.
OPEN_FILES = 65_536


async def serve(folder: Folder, host: str, announce: Callable[[], None]) -> None:
    def ready() -> None:
        gc.freeze()
        announce()

    async def ready_for_jobs(head: Head) -> None:
        # The DPUs are known once this machine's keeper has reported.
        if refresh := head.hub.tables.dpus.refresh:
            await refresh()
        ready()

    def as_head(head: Head) -> None:
        head.front.spawn(ready_for_jobs(head))

    _shed_inheritance(folder)
    log_loop_faults()
    daemons = Daemons(folder, host)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: daemons.stopping.set())
    await daemons.run(as_head, as_member=ready)


def _shed_inheritance(folder: Folder) -> None:
    """The daemons and their sensors behave alike, whoever started them and from wherever."""
    os.umask(0o022)
    os.environ.pop("PSE_JOB_ID", None)
    os.environ["PSE_FARM"] = str(folder.root)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, OPEN_FILES), most))


def _detach() -> None:
    print("ready", flush=True)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


if __name__ == "__main__":
    if os.fork():
        os._exit(0)  # so that the daemons are nobody's child
    try:
        asyncio.run(serve(Folder(sys.argv[1]), sys.argv[2], _detach))
    except AlreadyRunning:
        print("running")
    except (Refusal, OSError) as error:
        print(error)
