"""The built-in engine."""

from __future__ import annotations

from engine.hooks.runner import HookRunner
from engine.load.server import LoadServer
from engine.qmgr.hook_registry import HookRegistry
from engine.runtime.hub import Hub, Service
from engine.schedulers.builtin.inventory import Inventory
from engine.schedulers.builtin.job_manager import JobManager
from engine.schedulers.builtin.parts import PartStarter
from engine.sensors.server import SensorServer


def services(hub: Hub) -> list[Service]:
    kinds = (Inventory, LoadServer, SensorServer, HookRegistry, HookRunner, JobManager, PartStarter)
    return [kind(hub) for kind in kinds]
