"""A host: its state, its jobs, and its load over the last hour and day."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from console.attention import trouble
from console.feed import Asked
from console.pages.page import Page, Place, beside, stacked
from console.panes.load import memory_share, percentage, state
from console.panes.queue import jobs_on
from console.widgets.gauges import chart, sparkline
from console.widgets.lines import Line, centred, joined
from console.widgets.part import Part
from console.widgets.sheet import Fact, Sheet, links
from engine.model.base import Link
from engine.model.hosts import Host, LoadCurves, LoadHistory
from engine.model.units import format_age, format_size

if TYPE_CHECKING:
    from console.shell import Shell

ASK_EVERY = 30


def host_facts(shell: Shell, host: Host) -> Iterator[Fact]:
    cluster, now = shell.cluster, shell.data_time
    note = trouble(host, now)
    load = "" if host.load is None else f"{host.load:.2f}"
    cpu = percentage(None if host.cpu is None else host.cpu / 100, 12)
    memory = percentage(memory_share(host), 12)
    yield Fact(
        "State",
        (note[1], state(host)[1] if host.state != "up" else "warn") if note else state(host),
    )
    yield Fact("Missing", ", ".join(host.missing))
    yield Fact("Load", joined([load, sparkline(host.history[-24:], 1) if host.history else ""]))
    yield Fact("CPU", joined([cpu, f"of {host.cpus}" if host.cpus else ""]))
    yield Fact("Memory", joined([memory, f"of {format_size(host.memory)}" if host.memory else ""]))
    yield Fact("Slots", f"{host.slots_used} of {host.slots} in use")
    yield Fact("GPUs", f"{host.gpus_used} of {host.gpus} in use" if host.gpus else "")
    yield Fact("Reported", f"{format_age(now - host.reported)} ago" if host.reported else "")
    yield Fact("Properties", ", ".join(host.properties))
    yield Fact("Addresses", ", ".join(host.addresses))
    yield Fact("Made by", host.origin)
    related = [
        *(row for row in cluster.partitions.rows.values() if host.name in row.members),
        *(row for row in cluster.dpus.rows.values() if row.host == host.name),
        *(row for row in cluster.sensors.rows.values() if row.host == host.name),
        *(row for row in cluster.resources.rows.values() if host.name in row.hosts),
    ]
    yield from links("See", (Link(row.table, row.key) for row in related))


class Curve(Part):
    takes_focus = False

    def __init__(self, shell: Shell, host: Host, span: str, curves: Asked[LoadCurves]) -> None:
        super().__init__(shell)
        self.title = f"Load, last {span}"
        self._host = host
        self._span = span
        self._curves = curves

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        curves = self._curves.get(LoadHistory(self._host.name), self.shell.now // ASK_EVERY)
        values = getattr(curves, self._span, ())
        if all(value is None for value in values):
            return centred(self._curves.refusal or "No reports yet.", width, height)
        return chart(values, 0, width, height)


class HostPage(Page):
    def __init__(self, shell: Shell, host: Host) -> None:
        latest = shell.cluster.hosts.follow(host)
        sheet = Sheet(shell, f"Host {host.name}", lambda: host_facts(shell, latest()), latest)
        curves: Asked[LoadCurves] = Asked(shell.feed)
        spans = ("hour", "day") if "LoadHistory" in shell.cluster.welcome.can else ()
        plots = (Curve(shell, host, span, curves) for span in spans)
        super().__init__(sheet, jobs_on(shell, host.name), *plots)

    def arrange(self, width: int, height: int) -> list[Place]:
        sheet, jobs, *plots = self.parts
        lower = max(4, height * 2 // 7) if plots else 0
        upper = height - lower
        if width >= 120:
            places = beside({sheet: 2, jobs: 3}, 0, width, upper)
        else:
            places = stacked([sheet, jobs], 0, 0, width, upper)
        return places + beside(dict.fromkeys(plots, 1), upper, width, lower)
