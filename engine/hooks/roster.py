"""Which hooks fire on which event, and which events cannot fire here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from engine.model.hooks import Hook
from engine.runtime.hub import Hub

NEVER = {
    "provision": "hosts are not provisioned here",
    "execjob_attach": "no process is attached to a job here",
}


class Roster:
    def __init__(self, hub: Hub) -> None:
        self._rows = hub.tables.hooks.rows
        self._scheduler = hub.config.site.scheduler
        self._names: dict[str, list[str]] = {}

    def update(self) -> None:
        names = defaultdict(list)
        for hook in sorted(self._rows.values(), key=lambda hook: hook.order):
            for event in self.firing(hook):
                names[event].append(hook.name)
        self._names = dict(names)

    def __contains__(self, event: str) -> bool:
        return event in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def hooks(self, event: str) -> Iterator[Hook]:
        """By `order`, each as it is when its turn comes."""
        for name in self._names.get(event, ()):
            if name in self._names.get(event, ()):
                yield self._rows[name]

    def firing(self, hook: Hook) -> list[str]:
        live = hook.enabled and hook.imported
        return [event for event in hook.events if live and not self.obstacle(event)]

    def obstacle(self, event: str) -> str:
        if self._scheduler != "builtin" and event != "periodic":
            return f"beside {self._scheduler} only periodic hooks run"
        return NEVER.get(event, "")

    def warning(self, hook: Hook) -> str:
        found = [f"{e} never fires: {why}" for e in hook.events if (why := self.obstacle(e))]
        if not hook.events:
            found.append("it has no event, so it never runs")
        if not hook.imported:
            found.append("it has no script yet, so it never runs")
        return "; ".join(found)
