"""The PBS server's own attributes: who manages it, what it hides, and its resources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from engine.model.base import Caller
from engine.model.resources import EVERYWHERE, Resource
from engine.schedulers.pbs.commands import (
    Attributes,
    PbsCommands,
    is_true,
    parse_listing,
    size,
    words,
)
from engine.schedulers.site.polling import Poller
from engine.schedulers.site.privacy import restrict_jobs
from engine.schedulers.site.resources import publish

SOURCE = "PBS server"
PATIENCE = 0.5  # seconds for which a console's start waits to learn what to offer
# The hosts table has these.
STANDARD = frozenset({"arch", "host", "mem", "ncpus", "vmem", "vnode"})


class Server(Poller):
    busy_pause = quiet_pause = 60.0

    def __init__(self, commands: PbsCommands) -> None:
        super().__init__(commands, [commands.hub.tables.resources])
        self.attributes: Attributes = {}
        self.resources: set[str] = set()
        if self.hub.has_folder:
            restrict_jobs(self.hub.tables, self._hides_jobs)
        else:
            self.hub.may_manage = lambda caller, _: self._manages(caller)

    async def start(self) -> None:
        await super().start()
        if not self.hub.has_folder and self.hub.caller.uid != 0:
            await self.glance(PATIENCE)

    async def poll(self) -> bool:
        # If this alone is refused the rest still works, and nobody is shown others' jobs.
        listing = (await self.commands.run(["qstat", "-Bf", "-w"])).out
        self.attributes = next(iter(parse_listing(listing, "Server: ").values()), {})
        available, assigned = (
            {k.removeprefix(prefix): v for k, v in self.attributes.items() if k.startswith(prefix)}
            for prefix in ("resources_available.", "resources_assigned.")
        )
        self.resources = set(available)
        publish(
            self.hub.tables.resources,
            SOURCE,
            custom_resources(available, assigned, EVERYWHERE, SOURCE),
        )
        return False

    def _manages(self, caller: Caller) -> bool:
        named = words(
            f"{self.attributes.get('managers', '')},{self.attributes.get('operators', '')}"
        )
        return caller.uid == 0 or any(admits(entry, caller.user) for entry in named)

    def _hides_jobs(self, caller: Caller) -> bool:
        exempt = caller.uid == self.hub.caller.uid or self._manages(caller)
        return not exempt and not is_true(self.attributes.get("query_other_jobs"))


def admits(entry: str, user: str) -> bool:
    """Whether `user`, `user@host` or `user@*.domain` names this user, here."""
    name, _, host = entry.partition("@")
    if name != user or not host:
        return name == user
    here = os.uname().nodename.lower()
    if host.startswith("*"):
        # This machine may know itself by its short name only.
        return "." not in here or here.endswith(host[1:].lower())
    return host.lower().partition(".")[0] == here.partition(".")[0]


def custom_resources(
    available: Mapping[str, object], assigned: Mapping[str, object], host: str, source: str
) -> Iterator[Resource]:
    for name, given in available.items():
        if name in STANDARD or str(given).lower() == "false":
            continue
        if is_true(given):
            yield Resource(name, "tag", None, (host,), source=source)
        elif (amount := _amount(given)) is None:
            yield Resource(name, "text", str(given), (host,), source=source)
        else:
            used = _amount(assigned.get(name, 0)) or 0.0
            yield Resource(name, "number", amount, (host,), source=source, reserved=used)


def _amount(value: object) -> float | None:
    """A size is in bytes."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text := str(value)):
        return float(text)
    return size(text) if text.lower().endswith("b") else None
