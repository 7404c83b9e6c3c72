"""The daemons' process: `FOLDER HOST`. It says on standard output whether it came up."""

from __future__ import annotations

import asyncio
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable

from engine.head import daemon
from engine.head.head import Head
from engine.model.base import Refusal
from engine.model.folder import Folder

READY = "ready"


async def serve(folder: Folder, host: str, announce: Callable[[], None]) -> None:
    def ready(head: Head) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, head.stopping.set)
        gc.freeze()
        announce()

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    await daemon.run(folder, host, ready)


def _detach() -> None:
    print(READY, flush=True)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


if __name__ == "__main__":
    if os.fork():
        os._exit(0)  # so that the daemons are nobody's child
    try:
        asyncio.run(serve(Folder(sys.argv[1]), sys.argv[2], _detach))
    except daemon.AlreadyRunning:
        print(READY)
    except (Refusal, OSError) as error:
        print(error)
