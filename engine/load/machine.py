"""What is measured of this machine."""

from __future__ import annotations

import os
import socket
from pathlib import Path

import psutil

from engine.model.load import ADDRESS_LIMIT


def cpus() -> int:
    """Those that this process, and so its jobs, may run on."""
    return len(os.sched_getaffinity(0))


def cpus_online() -> int:
    return psutil.cpu_count() or 1


def cpu_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


def runnable() -> int:
    """Threads that run or wait for a CPU, besides this one. psutil has no call for it."""
    running = Path("/proc/loadavg").read_text().split()[3].partition("/")[0]
    return max(0, int(running) - 1)


def recent_load() -> float:
    return psutil.getloadavg()[0]


def memory() -> tuple[int, int]:
    """All of it, and what is not available to a new job."""
    found = psutil.virtual_memory()
    return found.total, max(0, found.total - found.available)


def addresses() -> tuple[str, ...]:
    found = (
        address.address
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family in (socket.AF_INET, socket.AF_INET6) and "%" not in address.address
    )
    return tuple(dict.fromkeys(found))[:ADDRESS_LIMIT]


def mounts() -> dict[str, str]:
    """Sources by mount point. Only the kernel's list is read, which a dead server cannot hang."""
    return {mount.mountpoint: mount.device for mount in psutil.disk_partitions(all=True)}
