"""The rows whose detail is only a list of facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from console.panes.dpus import memory_bar, memory_used, turn
from console.panes.resources import sensor_state, value
from console.widgets.gauges import amount, moment
from console.widgets.sheet import Fact, links, paragraph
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
