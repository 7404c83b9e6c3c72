"""From a link to its page. The rows that need only a list of facts are here too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from console.pages.hook import HookPage, run_page
from console.pages.host import HostPage
from console.pages.job import job_page
from console.pages.page import Page
from console.pages.partition import partition_page
from console.panes.dpus import memory_bar, memory_used, turn
from console.panes.events import EventPane
from console.panes.queue import jobs_on
from console.panes.resources import ResourcePane, sensor_state, value
from console.widgets.chart import Chart
from console.widgets.gauges import amount, moment
from console.widgets.part import Part
from console.widgets.sheet import Fact, Sheet, links, name_of, paragraph
from engine.model.base import Link
from engine.model.hostlist import compress
from engine.model.jobs import Dpu, Reservation
from engine.model.resources import Resource, Sensor
from engine.model.session import Event, Finding
from engine.model.units import format_size

if TYPE_CHECKING:
    from console.shell import Shell


def resource_facts(shell: Shell, resource: Resource) -> Iterator[Fact]:
    yield Fact("Value", value(resource))
    yield Fact("Description", resource.description)
    yield Fact("Type", resource.type)
    yield Fact("Locale", compress(resource.hosts))
    yield Fact("Updated", moment(resource.updated, shell.now))
    if resource.type == "number":
        flags = [name for name in ("release", "assign", "slotresource") if getattr(resource, name)]
        yield Fact("When used", ", ".join([f"{resource.direction}s", *flags]))
        yield Fact("Reserved", amount(resource.reserved))
    for number, holder in enumerate(resource.holders):
        units = f" (units {', '.join(map(str, holder.units))})" if holder.units else ""
        text = f"job {holder.job} of {holder.user}: {amount(holder.amount)}{units}"
        yield Fact("" if number else "Held by", text, Link("jobs", holder.job))
    sensed = resource.source in shell.cluster.sensors.rows
    yield Fact("Source", resource.source, Link(Sensor.table, resource.source) if sensed else None)


def sensor_facts(shell: Shell, sensor: Sensor) -> Iterator[Fact]:
    yield Fact("State", sensor_state(sensor))
    yield Fact("Last error", sensor.error and (sensor.error, "warn"))
    yield Fact("Reported", moment(sensor.updated, shell.now))
    yield Fact("Restarts", str(sensor.restarts))
    yield Fact("Process", str(sensor.pid or ""))
    yield Fact("Host", sensor.host, Link("hosts", sensor.host))
    yield from paragraph("Standard error", "\n".join(sensor.stderr))


def dpu_facts(shell: Shell, dpu: Dpu) -> Iterator[Fact]:
    yield Fact("Model", dpu.model)
    yield Fact("Memory", [*memory_bar(dpu, 32), (f" {memory_used(dpu)}", "text")])
    yield Fact("Slice", turn(dpu, shell.data_time))
    for number, loaded in enumerate(dpu.loaded):
        text = f"job {loaded.job}: {format_size(loaded.pmem)}"
        yield Fact("" if number else "Loaded", text, Link("jobs", loaded.job))
    yield Fact("Other processes", ", ".join(map(str, dpu.foreign_pids)))
    yield Fact("Host", dpu.host, Link("hosts", dpu.host))


def reservation_facts(shell: Shell, held: Reservation) -> Iterator[Fact]:
    yield Fact("Name", held.name)
    yield Fact("Owner", held.owner)
    yield Fact("Users", ", ".join(held.users))
    yield Fact("From", moment(held.start, shell.now))
    yield Fact("Until", moment(held.end, shell.now))
    for number, (host, slots) in enumerate(held.slots.items()):
        yield Fact("" if number else "Slots", f"{slots} on {host}", Link("hosts", host))


def event_facts(shell: Shell, event: Event) -> Iterator[Fact]:
    yield Fact("When", moment(event.time, shell.now))
    yield Fact("Who", event.user)
    yield Fact("What", event.text)
    if event.hook_run and "ReadRun" in shell.cluster.welcome.can:
        yield from links("Made by", [Link("hook_runs", event.hook_run)])
    yield from links("About", filter(None, [event.subject]))


def finding_facts(shell: Shell, finding: Finding) -> Iterator[Fact]:
    yield Fact("Place", f"{finding.file}:{finding.line}" if finding.line else finding.file)
    if finding.severity == "error":
        yield Fact("Error", (finding.text, "bad"))
        yield Fact("Meanwhile", "The last good settings stay in force.")
    else:
        yield Fact("Warning", (finding.text, "warn"))
    yield Fact(
        "To mend it", "Edit the file; `pse check` checks it, and it takes effect in seconds."
    )


FACTS: dict[str, Callable[[Shell, Any], Iterator[Fact]]] = {
    "resources": resource_facts,
    "sensors": sensor_facts,
    "dpus": dpu_facts,
    "reservations": reservation_facts,
    "events": event_facts,
    "findings": finding_facts,
}
PAGES: dict[str, Callable[[Shell, Any], Page]] = {
    "hosts": HostPage,
    "partitions": partition_page,
    "hooks": HookPage,
}


def page(shell: Shell, link: Link, known: Any) -> Page | None:
    """Jobs and runs outlive their tables' rows, so their pages ask the head."""
    if link.table == "jobs":
        return job_page(shell, link.key, known)
    if link.table == "hook_runs":
        return run_page(shell, link.key)
    table = shell.cluster.tables.get(link.table)
    row = table and table.rows.get(link.key, known)
    if not (table and row):
        return None
    if link.table in PAGES:
        return PAGES[link.table](shell, row)
    latest = table.follow(row)
    name = "database" if isinstance(row, Finding) else name_of(link)
    title = name[0].upper() + name[1:]
    sheet = Sheet(shell, title, lambda: FACTS[link.table](shell, latest()), latest)
    return Page(sheet, *_related(shell, latest))


def _related(shell: Shell, latest: Callable[[], Any]) -> list[Part]:
    cluster = shell.cluster
    match latest():
        case Resource(type="number"):
            return [Chart(shell, "Recent values", lambda: latest().history)]
        case Sensor() as sensor:
            title = "What it reports"
            pane = ResourcePane(
                shell, cluster.resources, title, lambda one: one.source == sensor.key
            )
            pane.empty = "Nothing."
            return [pane]
        case Dpu(host=host):
            return [jobs_on(shell, host)]
        case Event(subject=Link() as subject):
            title = f"Lately about {name_of(subject)}"
            return [EventPane(shell, cluster.events, title, lambda one: one.subject == subject)]
    return []
