"""A host: its state, its jobs, and its load over the last hour and day."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from console.asked import Asked
from console.health import trouble
from console.pages.page import LEAST, WIDE, Page, Place, beside, stacked
from console.panes.load import LoadPane, history, memory_share, percentage, state
from console.panes.queue import jobs_on, jobs_where
from console.widgets.chart import Chart, Series
from console.widgets.lines import joined
from console.widgets.sheet import Fact, Sheet, links, settings
from engine.model.base import Link
from engine.model.hosts import Host, LoadCurves, LoadHistory
from engine.model.jobs import RUNNING
from engine.model.units import format_age, format_size

if TYPE_CHECKING:
    from console.shell import Shell

ASK_EVERY = 30
CHART = 10  # lines


def host_facts(shell: Shell, host: Host) -> Iterator[Fact]:
    cluster, now = shell.cluster, shell.data_time
    note = trouble(host, now)
    load = "" if host.load is None else f"{host.load:.2f}"
    bars, role = history(host)
    cpu = percentage(None if host.cpu is None else host.cpu / 100, 12)
    memory = percentage(memory_share(host), 12)
    yield Fact(
        "State",
        (note[1], state(host)[1] if host.state != "up" else "warn") if note else state(host),
    )
    yield Fact("Comment", "" if note and host.state != "up" else host.reason)
    yield Fact("Missing", ", ".join(host.missing))
    yield Fact("Load", joined([load, (bars.lstrip(), role) if bars else ""]))
    yield Fact("CPU", joined([cpu, f"of {host.cpus}" if host.cpus else ""]))
    yield Fact("Memory", joined([memory, f"of {format_size(host.memory)}" if host.memory else ""]))
    yield Fact("Slots", f"{host.slots_used} of {host.slots} in use")
    yield Fact("GPUs", f"{host.gpus_used} of {host.gpus} in use" if host.gpus else "")
    yield Fact("Reported", f"{format_age(now - host.reported)} ago" if host.reported else "")
    yield Fact("Properties", ", ".join(host.properties))
    yield Fact("Addresses", ", ".join(host.addresses))
    yield Fact("Made by", host.origin)
    yield from settings(host.settings)
    related = [
        *(row for row in cluster.partitions.rows.values() if host.name in row.members),
        *(row for row in cluster.dpus.rows.values() if row.host == host.name),
        *(row for row in cluster.sensors.rows.values() if row.host == host.name),
        *(row for row in cluster.resources.rows.values() if host.name in row.hosts),
    ]
    yield from links("See", (Link(row.table, row.key) for row in related))


class HostPage(Page):
    def __init__(self, shell: Shell, host: Host) -> None:
        latest = shell.cluster.hosts.follow(host)
        sheet = Sheet(shell, f"Host {host.name}", lambda: host_facts(shell, latest()), latest)
        curves: Asked[LoadCurves] = Asked(shell.feed)

        def curve(span: str) -> Series:
            return getattr(curves.get(LoadHistory(host.name), shell.now // ASK_EVERY), span, ())

        spans = ("hour", "day") if "LoadHistory" in shell.cluster.welcome.can else ()
        plots = (Chart(shell, f"Load, last {span}", partial(curve, span)) for span in spans)
        super().__init__(sheet, jobs_on(shell, host.name), *plots)

    def arrange(self, width: int, height: int) -> list[Place]:
        sheet, jobs, *plots = self.parts
        lower = max(4, height * 2 // 7) if plots else 0
        if plots and width >= WIDE:
            lower = max(lower, height - max(sheet.wanted(width // 2), jobs.wanted(width)))
        upper = height - lower
        if width >= WIDE:
            places = beside({sheet: 1, jobs: 1}, 0, width, upper)
        else:
            places = stacked([sheet, jobs], 0, 0, width, upper)
        if lower >= 2 * CHART:
            return places + stacked(plots, 0, upper, width, lower)
        return places + beside(dict.fromkeys(plots, 1), upper, width, lower)


class HostsPage(Page):
    """Hosts and, in the room that they leave, their total load and what is running."""

    def __init__(self, hosts: LoadPane, total: Chart) -> None:
        running = jobs_where(hosts.shell, "Running", lambda job: job.state in RUNNING)
        super().__init__(hosts, total, running)

    def arrange(self, width: int, height: int) -> list[Place]:
        hosts, total, running = self.parts
        upper = hosts.wanted(width)
        if height - upper < CHART + LEAST:
            shown = [hosts, total] if height - upper > LEAST else [hosts]
            return stacked(shown, 0, 0, width, height)
        return [
            Place(hosts, 0, 0, width, upper),
            Place(total, 0, upper, width, CHART),
            Place(running, 0, upper + CHART, width, height - upper - CHART),
        ]
