"""PBS's vnodes, through pbsnodes and qmgr."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.schedulers.pbs.commands import is_true, size, whole, words
from engine.schedulers.pbs.server import Server, custom_resources
from engine.schedulers.site.commands import Words
from engine.schedulers.site.hosts import Hosts
from engine.schedulers.site.resources import publish

SOURCE = "PBS"
CONDITIONS = ("down", "unresolvable", "stale", "provisioning", "maintenance", "sleep")


class Nodes(Hosts):
    def __init__(self, server: Server) -> None:
        super().__init__(server.commands, None)
        self.queues: dict[str, str] = {}  # by vnode: the queue that it is kept for, or ""
        self._server = server
        self.hub.tables.resources.refresh = self._refresh_resources

    async def poll(self) -> bool:
        done = await self.commands.run(["pbsnodes", "-av", "-F", "json"])
        listing = b"{}" if "no node list" in done.err else done.checked()
        nodes = json.loads(listing.decode(errors="replace"), strict=False).get("nodes", {})
        self.queues = {name: str(node.get("queue", "")) for name, node in nodes.items()}
        self.publish(parse_node(name, node, self.hub.clock.time()) for name, node in nodes.items())
        resources = (
            row
            for name, node in nodes.items()
            for row in custom_resources(
                node.get("resources_available", {}),
                node.get("resources_assigned", {}),
                name,
                SOURCE,
            )
        )
        publish(self.hub.tables.resources, SOURCE, resources)
        return False

    async def _refresh_resources(self) -> None:
        await asyncio.gather(self.refresh(), self._server.refresh())

    # pbsnodes would refuse a vnode's name, and clear every vnode of a host.
    def draining(self, host: Host, reason: str) -> list[Words]:
        return [["qmgr", "-c", f"set node {host.name} state=offline,comment={_quoted(reason)}"]]

    def undraining(self, host: Host) -> list[Words]:
        directives = [f"set node {host.name} state-=offline"]
        if host.drained and host.reason:
            directives.append(f"unset node {host.name} comment")
        return [["qmgr", "-c", directive] for directive in directives]


def _quoted(text: str) -> str:
    """qmgr has no escapes, so a value can hold only one kind of quote."""
    if not text.isprintable() or ('"' in text and "'" in text):
        raise Refusal("PBS takes a reason of one line, with single or double quotes but not both")
    return f"'{text}'" if '"' in text else f'"{text}"'


def parse_node(name: str, node: dict[str, Any], now: float) -> Host:
    states = words(node.get("state", ""))
    available, assigned = node.get("resources_available", {}), node.get("resources_assigned", {})
    silent = "state-unknown" in states or "down" in states
    return Host(
        name,
        slots=whole(available.get("ncpus")) or 0,
        properties=tuple(key for key, value in available.items() if is_true(value)),
        drained=any(state.startswith("offline") for state in states),
        reason=str(node.get("comment", "")),
        condition=next((state for state in CONDITIONS if state in map(str.lower, states)), ""),
        silent=silent,
        reported=None if silent else now,
        cpus=whole(node.get("pcpus")) or whole(available.get("ncpus")) or 0,
        memory=size(available.get("mem")) or 0,
        slots_used=whole(assigned.get("ncpus")) or 0,
        gpus=whole(available.get("ngpus")) or 0,
        gpus_used=whole(assigned.get("ngpus")) or 0,
    )
