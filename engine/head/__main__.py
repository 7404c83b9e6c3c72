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


async def serve(folder: Folder, host: str, announce: Callable[[], None]) -> None:
    def ready(head: Head | None = None) -> None:
        gc.freeze()
        announce()

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    log_loop_faults()
    daemons = Daemons(folder, host)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: daemons.stopping.set())
    await daemons.run(ready, ready)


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
