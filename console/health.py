"""Whether a host or a job is as it should be."""

from __future__ import annotations

from engine.model.hosts import Host
from engine.model.jobs import Job
from engine.model.units import format_age

OVERLOAD = 1.5  # load for each CPU
FULL_MEMORY = 0.95
IDLE_AFTER = 300  # seconds
IDLE_SHARE = 0.01  # of one CPU
FAULT, WARNING, NOTE = range(3)
# The states of a host that is not up, and yet is as it should be, or as somebody meant it to be.
RESTING = {
    "powered down",
    "powering up",
    "powering down",
    "provisioning",
    "sleep",
    "future",
    "reserved",
}
SET_ASIDE = {"drained", "maint", "maintenance", "reboot issued"}


def capacity(host: Host) -> int:
    """A local host is a share of its machine, as large as its slots."""
    return max(1, host.slots if host.local else host.cpus or host.slots)


def busyness(host: Host) -> float:
    return (host.load or 0) / capacity(host)


def trouble(host: Host, now: float) -> tuple[int, str] | None:
    reason = f": {host.reason}" if host.reason else ""
    if host.state == "silent":
        return FAULT, f"silent for {format_age(now - host.reported)}" if host.reported else "silent"
    if host.state in RESTING:
        return None
    if host.state != "up":
        return NOTE if host.state in SET_ASIDE else FAULT, f"{host.state}{reason}"
    if host.missing:
        return WARNING, f"lacks {', '.join(host.missing)}"
    if busyness(host) > OVERLOAD:
        return WARNING, f"overloaded: load {host.load:.1f}"
    if host.memory and (host.memory_used or 0) > FULL_MEMORY * host.memory:
        return WARNING, "is out of memory"
    return None


def badness(host: Host) -> tuple[int, float]:
    """Sorts the worst host first."""
    return (trouble(host, 0) or (NOTE + 1,))[0], -busyness(host)


def idle(job: Job, now: float) -> bool:
    if job.state != "active" or job.cpu_seconds is None or job.started is None:
        return False
    return now - job.started > IDLE_AFTER and job.cpu_seconds < IDLE_SHARE * (now - job.started)
