"""Slurm's nodes, through sinfo."""

from __future__ import annotations

from collections.abc import Mapping

from engine.model.base import Record
from engine.model.hosts import Host
from engine.model.text import decode
from engine.schedulers.site.commands import Commands, Words
from engine.schedulers.site.hosts import Hosts
from engine.schedulers.site.polling import Poller
from engine.schedulers.slurm import values
from engine.schedulers.slurm.commands import Layout

FIELDS = (
    *("NodeList", "StateComplete", "CPUsState", "CPUsLoad", "Memory", "FreeMem", "Features"),
    *("Gres", "GresUsed", "Reason", "NodeAddr"),
)
# The first of these that a node has is its condition.
CONDITIONS = (
    *("down", "fail", "invalid_reg", "future", "powered_down", "powering_up", "powering_down"),
    *("reboot_issued", "maint", "maintenance", "reserved", "unknown"),
)


class Node(Record, frozen=True):
    host: Host
    gres: dict[str, int]
    gres_used: dict[str, int]


class Nodes(Hosts):
    def __init__(self, commands: Commands, after: Poller | None) -> None:
        super().__init__(commands, after)
        self.nodes: dict[str, Node] = {}

    async def poll(self) -> bool:
        layout = Layout(FIELDS)
        listing = await self.commands.output(["sinfo", "--noheader", "--all", "-N", layout.option])
        # A node is listed once for each of its partitions.
        listed = {row["NodeList"]: row for row in layout.rows(listing)}
        nodes = (parse_node(row, self.hub.clock.time()) for row in listed.values())
        self.nodes = {node.host.name: node for node in nodes}
        self.publish(node.host for node in self.nodes.values())
        return False

    def draining(self, host: Host, reason: str) -> list[Words]:
        # scontrol takes one pair of quotes off.
        return [[*_update(host), "State=DRAIN", f'Reason="{reason}"']]

    def undraining(self, host: Host) -> list[Words]:
        state = "RESUME" if host.condition in ("down", "fail") else "UNDRAIN"
        return [[*_update(host), f"State={state}"]]


def _update(host: Host) -> list[str]:
    return ["scontrol", "update", f"NodeName={host.name}"]


def parse_node(row: Mapping[str, bytes], now: float) -> Node:
    name, state, cpus, load, memory, free, features, gres, used, reason, address = (
        decode(row[field]) for field in FIELDS
    )
    flags = state.lower().split("+")
    allocated, _, _, total = map(int, cpus.split("/"))
    megabytes, free_megabytes = int(values.number(memory) or 0), values.number(free)
    # Memory is what the site configured, which may be less than the machine has free.
    known = free_megabytes is not None and free_megabytes <= megabytes
    in_use = (megabytes - int(free_megabytes or 0)) << 20 if known else None
    has, uses, silent = values.amounts(gres), values.amounts(used), "not_responding" in flags
    host = Host(
        name,
        slots=total,
        properties=values.names(features),
        drained="drain" in flags,
        reason=values.given(reason),
        condition=next((word.replace("_", " ") for word in CONDITIONS if word in flags), ""),
        silent=silent,
        reported=None if silent or not values.given(load) else now,
        cpus=total,
        load=None if silent else values.number(load),
        memory=megabytes << 20,
        memory_used=None if silent else in_use,
        addresses=values.names(address),
        slots_used=allocated,
        gpus=has.get("gpu", 0),
        gpus_used=uses.get("gpu", 0),
    )
    return Node(host, has, uses)
