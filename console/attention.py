"""What needs an operator, worst first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from console.cluster import Cluster, Table
from engine.model.base import Link, Row
from engine.model.hosts import Host
from engine.model.jobs import Job
from engine.model.units import format_age

if TYPE_CHECKING:
    from console.shell import Shell

OVERLOAD = 1.5  # load for each CPU
FULL_MEMORY = 0.95
IDLE_AFTER = 300
IDLE_SHARE = 0.01  # of one CPU
FAILED = ("error", "timeout")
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


class Concern(Row, frozen=True):
    table = "attention"

    severity: int
    place: int  # among those as severe
    text: str
    cause: Link

    @property
    def key(self) -> str:
        return f"{self.cause.table} {self.cause.key}"


class Totals(NamedTuple):
    hosts: int = 0
    up: int = 0
    slots: int = 0
    used: int = 0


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


def concerns(cluster: Cluster, now: float) -> Iterator[tuple[int, str, Row]]:
    troubled = [
        (host, found) for host in cluster.hosts.rows.values() if (found := trouble(host, now))
    ]
    for host, (severity, text) in sorted(troubled, key=lambda pair: badness(pair[0])):
        yield severity, f"{host.name} {text}", host
    for dpu in cluster.dpus.rows.values():
        if dpu.fault:
            yield FAULT, f"{dpu.key} is out of service: {dpu.fault}", dpu
    for sensor in cluster.sensors.rows.values():
        if sensor.state not in ("ok", "starting"):
            text = f"sensor {sensor.name} on {sensor.host}: {sensor.error or sensor.state}"
            yield FAULT if sensor.state == "failed" else WARNING, text, sensor
    for hook in cluster.hooks.rows.values():
        if hook.enabled and hook.recent and hook.recent[-1] in FAILED:
            fate = "timed out" if hook.recent[-1] == "timeout" else "failed"
            yield FAULT, f"hook {hook.name} {fate}", hook
        elif hook.enabled and hook.warning:
            yield WARNING, f"hook {hook.name}: {hook.warning}", hook
    for job in cluster.jobs.running.values():
        if idle(job, now):
            yield WARNING, f"job {job.id} ({job.name}) is allocated but idle", job
    for finding in cluster.findings.rows.values():
        yield FAULT if finding.severity == "error" else NOTE, str(finding), finding


class Attention:
    """Goes over every host, so at most twice a second unless the cluster is small."""

    def __init__(self, shell: Shell) -> None:
        self.table = Table(Concern)
        self.totals = Totals()
        self.up: set[str] = set()
        self._shell = shell
        self._stamp: object = None

    def update(self) -> None:
        shell, cluster = self._shell, self._shell.cluster
        large = len(cluster.hosts.rows) + len(cluster.jobs.running) > 500
        stamp = (shell.feed.clock() * 2 // 1, cluster.hosts.complete) if large else shell.stamp
        if stamp == self._stamp:
            return
        self._stamp = stamp
        found = [
            Concern(severity, place, text, Link(row.table, row.key))
            for place, (severity, text, row) in enumerate(concerns(cluster, shell.data_time))
        ]
        self.table.replace(found)
        hosts = cluster.hosts.rows.values()
        self.table.complete = cluster.hosts.complete
        self.up = {host.name for host in hosts if host.state == "up"}
        self.totals = Totals(
            len(hosts),
            len(self.up),
            sum([host.slots for host in hosts]),
            sum([host.slots_used for host in hosts]),
        )
