"""What the head and a host say about sensors."""

from __future__ import annotations

from engine.model.base import Message
from engine.model.resources import Resource, Sensor


class RunSensors(Message, frozen=True):
    """The files that this host is to run, if they exist. It answers with all that it knows."""

    names: tuple[str, ...]


class SensorList(Message, frozen=True):
    """Those of the files that exist. The others' resources are gone."""

    names: tuple[str, ...]


class SensorReport(Message, frozen=True):
    sensor: Sensor
    stale: bool
    resources: tuple[Resource, ...] | None = None  # None: those of its last document still
