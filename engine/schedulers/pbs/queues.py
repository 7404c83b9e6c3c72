"""PBS's queues as partitions, who may use them, and its reservations."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Sequence

from engine.model.base import Caller, Refusal
from engine.model.jobs import Reservation
from engine.model.partitions import Access, Decision, Partition, Setting
from engine.runtime.accounts import groups_of
from engine.runtime.service import handles
from engine.schedulers.pbs.commands import (
    Attributes,
    PbsCommands,
    duration,
    is_true,
    moment,
    parse_listing,
    words,
)
from engine.schedulers.pbs.nodes import Nodes
from engine.schedulers.pbs.server import Server, admits
from engine.schedulers.site.polling import Poller

COUNTERS = ("total_jobs", "state_count", "resources_assigned.")


class Queues(Poller):
    busy_pause = quiet_pause = 120.0

    def __init__(self, server: Server, nodes: Nodes) -> None:
        super().__init__(server.commands, [server.hub.tables.partitions])
        self._server, self._nodes = server, nodes
        self._queues: dict[str, Attributes] = {}
        server.on_poll.append(self._publish)
        nodes.on_poll.append(self._publish)

    async def poll(self) -> bool:
        await asyncio.gather(self._server.current(), self._nodes.current())
        self._queues = parse_listing(await self.commands.output(["qstat", "-Qf", "-w"]), "Queue: ")
        self._publish()
        return False

    def _publish(self) -> None:
        self.hub.tables.partitions.replace_all(map(self._partition, self._queues))

    def _partition(self, name: str) -> Partition:
        queue, kept_for = self._queues[name], self._nodes.queues
        own = name if name in kept_for.values() else ""
        routes = words(queue.get("route_destinations", ""))
        return Partition(
            name,
            default=name == self._server.attributes.get("default_queue"),
            members=() if routes else tuple(host for host in kept_for if kept_for[host] == own),
            users=_shown(_acl(queue, "user")),
            groups=_shown(_acl(queue, "group")),
            settings=tuple(
                Setting(key, value, "PBS")
                for key, value in queue.items()
                if not key.startswith(COUNTERS)
            ),
            closed=_closed(queue),
            stopped=not is_true(queue.get("started")),
            default_limit=duration(queue.get("resources_default.walltime", "")),
            max_limit=duration(queue.get("resources_max.walltime", "")),
        )

    @handles(Access)
    async def access(self, caller: Caller, request: Access) -> dict[str, Decision]:
        await self.current()
        if request.partition and request.partition not in self._queues:
            raise Refusal(f"there is no queue {request.partition}")
        if (groups := request.groups) is None:
            groups = await asyncio.to_thread(groups_of, request.user)
        return {
            name: decide(self._server.attributes, queue, request.user, groups)
            for name, queue in self._queues.items()
            if request.partition in ("", name)
        }


def decide(server: Attributes, queue: Attributes, user: str, groups: Sequence[str]) -> Decision:
    """Every list that is enabled must admit the user."""
    if closed := _closed(queue):
        return Decision(False, f"it takes no jobs: {closed}")
    checks: dict[str, tuple[Sequence[str] | None, Callable[[str], bool]]] = {
        "the server's acl_users": (_acl(server, "user"), lambda entry: admits(entry, user)),
        "acl_users": (_acl(queue, "user"), lambda entry: admits(entry, user)),
        "acl_groups": (_acl(queue, "group"), groups.__contains__),
    }
    passed = []
    for label, (entries, names) in checks.items():
        if entries is not None:
            rule = f"{label} = {','.join(entries)}"
            if not _passes(entries, names):
                return Decision(False, f"{rule} does not admit {user}")
            passed.append(f"{rule} admits {user}")
    return Decision(True, "; ".join(passed) or "it has no access list")


def _passes(entries: Sequence[str], names: Callable[[str], bool]) -> bool:
    """The first entry that fits decides. A lone `+` admits those whom none fits."""
    default = False
    for entry in entries:
        if entry in ("+", "-"):
            default = entry == "+"
        elif names(entry.lstrip("+-")):
            return not entry.startswith("-")
    return default


def _acl(attributes: Attributes, kind: str) -> tuple[str, ...] | None:
    enabled = is_true(attributes.get(f"acl_{kind}_enable"))
    return words(attributes.get(f"acl_{kind}s", "")) if enabled else None


def _shown(entries: Sequence[str] | None) -> tuple[str, ...]:
    """In our terms, where a list of denials alone admits everyone else."""
    if entries is None:
        return ()
    named = [re.sub(r"^-", "!", entry.lstrip("+")) for entry in entries if entry not in ("+", "-")]
    positive = any(not entry.startswith("!") for entry in named)
    if _passes(entries, lambda entry: False):
        return (*named, "*") if positive else tuple(named)
    return tuple(named) if positive else (*named, "!*")


def _closed(queue: Attributes) -> str:
    if not is_true(queue.get("enabled")):
        return "it is not enabled"
    return "only a routing queue may feed it" if is_true(queue.get("from_route_only")) else ""


class Reservations(Poller):
    busy_pause = quiet_pause = 300.0
    essential = False

    def __init__(self, commands: PbsCommands) -> None:
        super().__init__(commands, [commands.hub.tables.reservations])

    async def poll(self) -> bool:
        listing = await self.commands.output(["pbs_rstat", "-f"])
        listed = parse_listing(listing, "Resv ID: ")
        self.hub.tables.reservations.replace_all(map(_reservation, listed, listed.values()))
        return False


def _reservation(id: str, values: Attributes) -> Reservation:
    slots: Counter[str] = Counter()
    for host, cpus in re.findall(
        r"[(+]([^:()+]+):[^+)]*?ncpus=(\d{1,12})\b", values.get("resv_nodes", "")
    ):
        slots[host] += int(cpus)
    return Reservation(
        id,
        values.get("Reserve_Name", ""),
        values.get("Reserve_Owner", "").partition("@")[0],
        tuple(user.partition("@")[0] for user in words(values.get("Authorized_Users", ""))),
        moment(values.get("reserve_start", "")) or 0.0,
        moment(values.get("reserve_end", "")) or 0.0,
        dict(slots),
    )
