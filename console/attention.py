"""What needs an operator, worst first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from console.cluster import Cluster, Table
from console.health import FAULT, NOTE, WARNING, badness, idle, trouble
from engine.model.base import Link, Row
from engine.model.hooks import FAILED

if TYPE_CHECKING:
    from console.shell import Shell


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
