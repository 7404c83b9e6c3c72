"""From a link to its page."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from console.pages.facts import FACTS
from console.pages.hook import HookPage, run_page
from console.pages.host import HostPage
from console.pages.job import job_page
from console.pages.page import Page
from console.pages.partition import partition_page
from console.panes.events import EventPane
from console.panes.queue import jobs_on
from console.panes.resources import ResourcePane
from console.widgets.chart import Chart
from console.widgets.part import Part
from console.widgets.sheet import Sheet, name_of
from engine.model.base import Link
from engine.model.jobs import Dpu
from engine.model.resources import Resource, Sensor
from engine.model.session import Event, Finding

if TYPE_CHECKING:
    from console.shell import Shell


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
