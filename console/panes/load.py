"""Hosts and their load."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from console.health import FAULT, OVERLOAD, RESTING, SET_ASIDE, busyness, capacity, trouble
from console.query import Fields, natural
from console.widgets.chart import Chart, Series
from console.widgets.columns import Column
from console.widgets.gauges import HISTORY, meter, sparkline
from console.widgets.lines import Cell, Line, Span
from console.widgets.table import Pane
from engine.model.hosts import Host
from engine.model.partitions import Partition
from engine.model.units import format_age

if TYPE_CHECKING:
    from console.shell import Shell

SLIGHT = 0.1  # load for each CPU
LEAST_PEAK = 0.02  # so that an idle host's noise does not fill its history
CHART_SECONDS = 10  # between redrawings of the total, each of which costs a few kB
HISTORY_SECONDS = 5  # likewise for the hosts' histories, which shift as a whole
AGE_STEP = 10  # seconds: a report's age is not worth a ticking figure
ROLES = {"up": "good"} | dict.fromkeys(RESTING, "dim") | dict.fromkeys(SET_ASIDE, "warn")


def state(host: Host) -> Span:
    return host.state, ROLES.get(host.state, "bad")


def memory_share(host: Host) -> float | None:
    return None if host.memory_used is None or not host.memory else host.memory_used / host.memory


def percentage(share: float | None, width: int) -> Line:
    return [] if share is None else [*meter(share, width), (f"{share:5.0%}", "text")]


def used(taken: int, total: int) -> Cell:
    return (f"{taken}/{total}", "text" if taken else "dim") if total else ""


def _load(host: Host) -> Cell:
    if host.load is None or host.silent:
        return "–", "dim"
    return f"{host.load:.2f}", "bad" if busyness(host) > OVERLOAD else "text"


def history(host: Host) -> Span:
    """To the scale of its own peak, and so faded where that peak is slight."""
    recent = host.history[-HISTORY:]
    slight = max(recent, default=0) < SLIGHT * capacity(host)
    return sparkline(recent, LEAST_PEAK)[0], "dim" if slight else "focus"


def _cpu(host: Host) -> Cell:
    return percentage(None if host.cpu is None or host.silent else host.cpu / 100, 6)


class LoadPane(Pane[Host]):
    title = "Load"
    empty = "No hosts. Name them in cluster.db: PARTITION PSE_MEMBERS HOST…"
    fields = Fields(
        "host property",
        host=lambda host: host.name,
        state=lambda host: host.state,
        property=lambda host: " ".join(host.properties),
        note=lambda host: (trouble(host, 0) or (0, ""))[1],
    )

    def make_columns(self) -> Sequence[Column[Host]]:
        self._histories: dict[str, tuple[float, Span]] = {}
        return [
            Column("HOST", lambda host: host.name, lambda host: natural(host.name), least=14),
            Column("STATE", state, lambda host: host.state),
            Column("LOAD", _load, lambda host: host.load or 0, right=True),
            Column(
                "HISTORY",
                self._history,
                lambda host: sum(host.history),
                spare=2,
                least=7,
                tail=True,
            ),
            Column("CPU", _cpu, lambda host: host.cpu or 0, spare=3),
            Column("MEM", self._memory, lambda host: memory_share(host) or 0, spare=4, right=True),
            Column(
                "SLOTS",
                lambda host: used(host.slots_used, host.slots),
                lambda host: host.slots_used,
                spare=1,
                right=True,
            ),
            Column(
                "GPUS",
                lambda host: used(host.gpus_used, host.gpus),
                lambda host: host.gpus_used,
                spare=5,
                right=True,
            ),
            Column("AGE", self._age, lambda host: -(host.reported or 0), spare=7, right=True),
            Column(
                "PROPERTIES",
                lambda host: ",".join(host.properties),
                lambda host: host.properties,
                spare=8,
                least=10,
            ),
            Column("NOTE", self._note, lambda host: host.reason, spare=6, least=12),
        ]

    def _history(self, host: Host) -> Span:
        step = self.shell.now // HISTORY_SECONDS
        drawn, bars = self._histories.get(host.name, (None, ("", "")))
        if drawn != step or len(host.history) <= HISTORY_SECONDS:
            _, bars = self._histories[host.name] = step, history(host)
        return bars

    def _memory(self, host: Host) -> Cell:
        share = memory_share(host)
        return (
            ""
            if share is None or host.silent
            else (f"{share:.0%}", "text" if share < 0.9 else "bad")
        )

    def _age(self, host: Host) -> Cell:
        if host.reported is None:
            return ""
        age = (self.shell.now - host.reported) // AGE_STEP * AGE_STEP
        return format_age(age) if age > 0 else "now", "bad" if host.silent else "dim"

    def _note(self, host: Host) -> Cell:
        if host.state != "up":
            return host.reason, "warn"
        severity, text = trouble(host, self.shell.data_time) or (None, host.reason)
        return text, "bad" if severity == FAULT else "warn"

    def record(self, row: Host) -> dict[str, Any]:
        return {"name": row.name, "state": row.state} | super().record(row)


def hosts_of(shell: Shell, partition: Partition) -> LoadPane:
    members = set(partition.members)
    title = f"Hosts of {partition.name}"
    return LoadPane(shell, shell.cluster.hosts, title, lambda host: host.name in members)


def total_load(shell: Shell) -> Chart:
    hosts = shell.cluster.hosts

    @lru_cache(1)
    def sums(stamp: object) -> Series:
        histories = (host.history[::-1] for host in hosts.rows.values() if not host.silent)
        newest_first = [sum(loads) for loads in zip_longest(*histories, fillvalue=0.0)]
        return [*[None] * (HISTORY - len(newest_first)), *newest_first[::-1]]

    def stamped() -> Series:
        return sums((shell.now // CHART_SECONDS, len(shell.views.attention.up)))

    return Chart(shell, "Load of all hosts, lately", stamped)
