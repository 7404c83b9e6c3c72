"""Resources, and the sensors that report them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from console.query import Fields, natural
from console.widgets.columns import Column
from console.widgets.gauges import amount, sparkline
from console.widgets.lines import Cell, Span
from console.widgets.table import Pane
from engine.model.hostlist import compress
from engine.model.resources import Resource, Sensor
from engine.model.units import format_age

if TYPE_CHECKING:
    from console.shell import Shell

SENSOR_ROLES = {"ok": "good", "starting": "dim", "failed": "bad"}


def value(resource: Resource) -> Cell:
    given = resource.value
    text = amount(given) if isinstance(given, int | float) else "✓" if given is None else given
    return [(text[:200], "dim"), (" stale", "warn")] if resource.stale else (text[:200], "title")


def _by_value(resource: Resource) -> tuple[float, str]:
    given = resource.value
    return (given, "") if isinstance(given, int | float) else (0, given or "")


def _reserved(resource: Resource) -> Cell:
    return (amount(resource.reserved), "accent") if resource.reserved else ""


def _holders(resource: Resource) -> str:
    return ", ".join(f"{holder.job} {holder.user}" for holder in resource.holders[:20])


def sensor_state(sensor: Sensor) -> Span:
    return sensor.state, SENSOR_ROLES.get(sensor.state, "warn")


def _age_column(shell: Shell, spare: int) -> Column[Any]:
    def age(row: Resource | Sensor) -> Cell:
        if row.updated is None:
            return ""
        return "<1m" if shell.now - row.updated < 60 else format_age(shell.now - row.updated), "dim"

    return Column("AGE", age, lambda row: -(row.updated or 0), spare=spare, right=True)


class ResourcePane(Pane[Resource]):
    title = "Resources"
    fields = Fields(
        "host",
        name=lambda resource: resource.name,
        value=lambda resource: f"{resource.value}{' stale' * resource.stale}",
        type=lambda resource: resource.type,
        host=lambda resource: " ".join(resource.hosts),
        holder=_holders,
        description=lambda resource: resource.description,
    )

    def make_columns(self) -> Sequence[Column[Resource]]:
        folder = self.shell.feed.farm.folder
        where = folder.sensors if folder else "a cluster folder's sensors/"
        self.empty = f"No resources. Put a program named ress.master or ress.host in {where}"
        return [
            Column("NAME", lambda one: one.name, lambda one: natural(one.key), least=12),
            Column("VALUE", value, _by_value, least=11, right=True),
            Column(
                "HISTORY",
                lambda one: sparkline(one.history),
                lambda one: one.history[-1:],
                spare=2,
                least=7,
                tail=True,
            ),
            Column("HELD", _reserved, lambda one: one.reserved, spare=3, right=True),
            Column("BY", _holders, spare=4, least=12),
            Column(
                "LOCALE", lambda one: compress(one.hosts), lambda one: one.hosts, spare=1, least=8
            ),
            _age_column(self.shell, 6),
            Column(
                "DESCRIPTION",
                lambda one: (one.description[:200], "dim"),
                lambda one: one.description,
                spare=5,
                least=16,
            ),
        ]


class SensorPane(Pane[Sensor]):
    title = "Sensors"
    empty = "No sensor runs. `pse sensor-test FILE` tries one out."
    fields = Fields(
        "host",
        name=lambda sensor: sensor.name,
        host=lambda sensor: sensor.host,
        state=lambda sensor: sensor.state,
        error=lambda sensor: sensor.error,
    )

    def make_columns(self) -> Sequence[Column[Sensor]]:
        return [
            Column("SENSOR", lambda one: one.name, lambda one: natural(one.key), least=12),
            Column("HOST", lambda one: one.host, lambda one: natural(one.host), least=10),
            Column("STATE", sensor_state, lambda one: one.state),
            Column(
                "RESOURCES",
                lambda one: str(one.resources),
                lambda one: one.resources,
                spare=3,
                right=True,
            ),
            Column(
                "RESTARTS",
                lambda one: str(one.restarts),
                lambda one: one.restarts,
                spare=4,
                right=True,
            ),
            _age_column(self.shell, 2),
            Column(
                "LAST ERROR",
                lambda one: (one.error[:300], "warn"),
                lambda one: one.error,
                spare=1,
                least=16,
            ),
        ]

    def rank(self, row: Sensor) -> Any:
        return row.state == "ok", natural(row.key)
