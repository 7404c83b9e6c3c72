"""Ends what sensors leave behind. The caller adopts orphans first, so that all stay below it."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress

from engine.sensors.process import MARK, Process


def reap(running: Collection[Process]) -> None:
    with suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if any(process.pid == ended.si_pid for process in running):
                return
            os.waitpid(ended.si_pid, 0)


def kill(running: Collection[Process]) -> None:
    """Every descendant of this process that belongs to none of these."""
    import psutil

    sessions, keys = {p.pid for p in running}, {p.key for p in running}
    killed: set[int] = set()
    while True:
        before = len(killed)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                if os.getsid(child.pid) not in sessions and child.environ().get(MARK) not in keys:
                    child.kill()
                    killed.add(child.pid)
        if len(killed) == before:
            return
