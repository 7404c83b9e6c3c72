"""Runs the roles that a cluster folder gives this machine."""

from __future__ import annotations

import os
from collections.abc import Callable

from engine import config
from engine.head.head import Head
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.runtime.clock import Clock
from engine.runtime.locks import try_lock


class AlreadyRunning(Refusal):
    pass


async def run(folder: Folder, host: str, ready: Callable[[Head], None]) -> None:
    settings = config.load(folder)
    folder.make_state()
    lock = try_lock(folder.head_lock)
    if lock is None:
        raise AlreadyRunning(f"the daemons of {folder.root} are already running")
    name = host or next(iter(settings.load_servers), os.uname().nodename)
    try:
        async with Head(folder, settings, name, Clock()) as head:
            ready(head)
            await head.stopping.wait()
    finally:
        os.close(lock)
