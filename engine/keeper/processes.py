"""The machine's processes, from /proc. psutil would double the keeper's start and size."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")


class Process(Struct, gc=False):
    pid: int
    parent: int
    session: int
    state: bytes
    born: int  # in ticks since boot
    cpu_seconds: float  # with that of the children that it has reaped
    reaped_seconds: float
    memory: int
    threads: int

    @property
    def dead(self) -> bool:
        return self.state in b"ZX" and self.threads <= 1


def ticks_now() -> int:
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * TICKS)


def read(pid: int) -> Process | None:
    try:
        descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            stat = os.read(descriptor, 2048).rpartition(b")")[2].split()
        finally:
            os.close(descriptor)
    except OSError:
        return None
    reaped = (int(stat[13]) + int(stat[14])) / TICKS
    return Process(
        pid=pid,
        parent=int(stat[1]),
        session=int(stat[3]),
        state=stat[0],
        born=int(stat[19]),
        cpu_seconds=(int(stat[11]) + int(stat[12])) / TICKS + reaped,
        reaped_seconds=reaped,
        memory=int(stat[21]) * PAGE,
        threads=int(stat[17]),
    )


def find(pid: int, seen: int) -> Process | None:
    """The process that had this pid at the tick `seen`, and never a later one."""
    process = read(pid)
    return process if process and process.born <= seen else None


def send(processes: Iterable[Process], *signals: int) -> None:
    for process in processes:
        if find(process.pid, process.born):
            with suppress(ProcessLookupError, PermissionError):
                for signal in signals:
                    os.kill(process.pid, signal)


class Census:
    """One pass over /proc."""

    def __init__(self) -> None:
        self.by_pid: dict[int, Process] = {}
        self.children: dict[int, list[Process]] = defaultdict(list)
        for name in os.listdir("/proc"):
            if name.isdigit() and (process := read(int(name))):
                self.by_pid[process.pid] = process
                self.children[process.parent].append(process)

    def trees(self, roots: Iterable[Process]) -> list[Process]:
        """The roots and all below them, each once, parents first."""
        found, seen = list(roots), set()
        trees = []
        for process in found:
            if process.pid not in seen:
                seen.add(process.pid)
                trees.append(process)
                found += self.children[process.pid]
        return trees

    def below(self, pid: int) -> list[Process]:
        return self.trees(self.children[pid])


def close_files(keep: tuple[int, ...] = ()) -> None:
    """All but the standard streams. `os.closerange` may try a million numbers, one by one."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor not in keep:
            with suppress(OSError):  # the listing's own
                os.close(descriptor)


def adopt_orphans(name: bytes) -> None:
    """Makes this process the parent of its descendants' orphans, and names it for `ps`."""
    from engine.runtime import kernel  # loads ctypes, which the agent need not wait for

    kernel.adopt_orphans()
    kernel.rename(name)
