"""A site's own Slurm or PBS, through a head of the caller's own that stores nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from engine.client import Transport
from engine.farm.base import Farm
from engine.head.embedded import Embedded
from engine.head.head import Head
from engine.model.config import Config, Site
from engine.model.machine import this_host
from engine.runtime.clock import Clock


class SiteFarm(Farm):
    def __init__(self, scheduler: Literal["slurm", "pbs"]) -> None:
        self.label = f"this machine's {'Slurm' if scheduler == 'slurm' else 'PBS'}"
        self.scheduler = scheduler
        self._config = Config(Site(scheduler=scheduler))
        self._embedded: Embedded | None = None

    def open(self) -> Transport:
        self._embedded = self._embedded or Embedded(self._run)
        return self._embedded.transport()

    async def _run(self, ready: Callable[[Head], None]) -> None:
        async with Head(None, self._config, this_host(), Clock()) as head:
            ready(head)
            await head.stopping.wait()

    def close(self, keep: bool = False) -> None:
        if self._embedded:
            self._embedded.stop()
            self._embedded = None
