"""What the sample cluster costs while its console is open: daemons, sensors, hooks and jobs."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.result import Result
from benchmarks.tui_probe import Exited, Terminal

SETTLE, SECONDS = 10, 60
PR_SET_CHILD_SUBREAPER = 36


def run() -> Iterator[Result]:
    # Detached helpers then stay in this process's tree, where their time is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    terminal = Terminal([str(Path(sys.executable).with_name("pse-console")), "--sample"], 160, 48)
    try:
        terminal.wait(SETTLE)
        before = cpu_seconds()
        terminal.wait(SECONDS)
        used = 100 * (cpu_seconds() - before) / SECONDS
        terminal.send("q")
        with suppress(Exited):
            terminal.wait(SETTLE)
    finally:
        terminal.close()
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0)
    yield Result("The sample with its console: CPU", used, "%", "one core", 100, 0.1)


def cpu_seconds() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
