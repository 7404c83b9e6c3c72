"""A scheduler is a package here whose `services(hub)` fill the tables and take the requests.

What it has no handler for is absent from the screen and refused by name.
"""

from __future__ import annotations

from importlib import import_module

from engine.runtime.hub import Hub, Service


def services(hub: Hub) -> list[Service]:
    # By name, so that a console on Slurm does not wait for the built-in engine to load.
    found: list[Service] = import_module(f"{__name__}.{hub.config.site.scheduler}").services(hub)
    return found
