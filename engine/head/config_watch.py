"""Notices edits of cluster.db and site.yaml."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from engine import config
from engine.model.session import Finding
from engine.runtime.hub import Hub, Service

PERIOD = 0.5


class ConfigWatch(Service):
    def __init__(self, hub: Hub, changed: Callable[[], None]) -> None:
        super().__init__(hub)
        self._changed = changed

    async def start(self) -> None:
        self.hub.tables.findings.replace_all(self.hub.config.warnings)
        self.spawn(self._watch(self._stamps()))

    async def _watch(self, loaded: object) -> None:
        seen = loaded
        while True:
            await self.hub.clock.sleep(PERIOD)
            before, seen = seen, self._stamps()
            # A file that is still being written may lack the line that denies someone.
            if seen != loaded and seen == before:
                loaded = seen
                await self._load()

    def _stamps(self) -> object:
        return _stamp(self.hub.folder.database), _stamp(self.hub.folder.site)

    async def _load(self) -> None:
        hub = self.hub
        try:
            edited = await asyncio.to_thread(config.load, hub.folder)
            if edited.site.scheduler != hub.config.site.scheduler:
                text = "another scheduler takes a restart: pse down, then pse up"
                raise config.BrokenConfig([Finding(hub.folder.site.name, 0, "error", text)])
        except config.BrokenConfig as broken:
            hub.tables.findings.replace_all(broken.findings)
            hub.events.record(None, "kept the last good configuration: the edit has errors")
            return
        hub.tables.findings.replace_all(edited.warnings)
        if edited != hub.config:
            hub.config = edited
            self._changed()
            hub.events.record(None, "loaded the edited configuration")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
