"""The seven views. They share their panes, so a filter or a cursor carries from one to another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from console.attention import Attention
from console.pages.host import HostsPage
from console.pages.page import LEAST, WIDE, Page, Place, beside
from console.pages.partition import partition_facts
from console.panes.attention import AttentionStrip
from console.panes.events import EventPane
from console.panes.hooks import HookPane, RunPane
from console.panes.load import LoadPane, total_load
from console.panes.partitions import PartitionPane
from console.panes.queue import QueuePane
from console.panes.resources import ResourcePane, SensorPane
from console.widgets.part import Part
from console.widgets.sheet import Sheet
from console.widgets.table import Pane

if TYPE_CHECKING:
    from console.shell import Shell

CHART = 8  # lines


class Views:
    def __init__(self, shell: Shell) -> None:
        cluster = shell.cluster
        self.attention = Attention(shell)
        self.strip = AttentionStrip(shell, self.attention.table)
        self.queue = QueuePane(shell, cluster.jobs)
        self.queue.whole = True
        self.load = LoadPane(shell, cluster.hosts)
        self.partitions = PartitionPane(shell, cluster.partitions)
        self.resources = ResourcePane(shell, cluster.resources)
        self.hooks = HookPane(shell, cluster.hooks)
        self.runs = RunPane(shell, cluster.hook_runs)
        self.events = EventPane(shell, cluster.events)
        self.sensors = SensorPane(shell, cluster.sensors)
        self.total_load = total_load(shell)
        settings = Sheet(
            shell,
            "Settings",
            lambda: partition_facts(shell, self.partitions.current()),
            stamp=lambda: (shell.stamp, self.partitions.current()),
        )
        settings.takes_focus = False
        self._pages = {
            "overview": Overview(self),
            "queue": Page(self.queue),
            "load": HostsPage(self.load, self.total_load),
            "partitions": Page(self.partitions, settings),
            "resources": Page(self.resources, self.sensors),
            "hooks": Page(self.hooks, self.runs),
            "events": Page(self.events),
        }

    def page(self, name: str) -> Page:
        return self._pages[name]


class Overview(Page):
    def __init__(self, views: Views) -> None:
        panes = (views.queue, views.load, views.partitions, views.resources, views.hooks)
        super().__init__(*panes, views.runs, views.sensors, views.events, views.strip)
        self._views = views

    def arrange(self, width: int, height: int) -> list[Place]:
        strip = Place(self._views.strip, 0, 0, width, 1)
        return [strip, *(self._wide if width >= WIDE else self._narrow)(width, height - 1)]

    def _wide(self, width: int, height: int) -> list[Place]:
        views = self._views
        lower = max(4, min(16, height * 3 // 10))
        upper = height - lower
        queue, load = beside({views.queue: 11, views.load: 8}, 1, width, upper)
        thirds: dict[Part, int] = dict.fromkeys((views.partitions, views.resources, views.hooks), 1)
        partitions, resources, hooks = beside(thirds, 1 + upper, width, lower)
        load, *events = _sharing(load, views.events)
        if events and events[0].height >= 2 * CHART:
            events = _split(events[0]._replace(part=views.total_load), CHART, views.events)
        full, roomy = (partitions, resources) if _spare(resources) else (resources, partitions)
        below = [full, *_sharing(roomy, views.sensors), *_sharing(hooks, views.runs)]
        return [queue, load, *events, *below]

    def _narrow(self, width: int, height: int) -> list[Place]:
        views = self._views
        lower = max(3, height * 2 // 7)
        middle = max(4, lower, height // 3 - 1)
        upper = height - middle - lower
        return [
            Place(views.queue, 0, 1, width, upper),
            *beside({views.load: 1, views.partitions: 1}, 1 + upper, width, middle),
            *beside({views.resources: 1, views.hooks: 1}, 1 + upper + middle, width, lower),
        ]


def _spare(place: Place) -> int:
    """The lines that its pane leaves, if they are enough for another."""
    left = place.height - max(6, place.part.wanted(place.width))
    return left if left >= LEAST else 0


def _sharing(place: Place, extra: Pane[Any]) -> list[Place]:
    spare = _spare(place) if extra.table.rows else 0
    return _split(place, place.height - spare, extra) if spare else [place]


def _split(place: Place, height: int, below: Part) -> list[Place]:
    rest = Place(below, place.x, place.y + height, place.width, place.height - height)
    return [place._replace(height=height), rest]
