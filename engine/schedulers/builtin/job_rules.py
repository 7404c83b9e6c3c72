"""What a job may ask for. The head checks every request itself, whoever made it."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable

from msgspec.structs import replace

from engine.clusterdb import media
from engine.clusterdb.access import decide
from engine.dpumanager import admission
from engine.dpumanager.entry import Demand
from engine.dpumanager.world import World
from engine.model.base import Caller, Refusal
from engine.model.job_requests import Submit
from engine.model.partitions import Partition
from engine.model.text import decode
from engine.model.units import DURATION_LIMIT, SIZE_LIMIT, format_duration
from engine.runtime.accounts import groups_of
from engine.runtime.door import UNAUTHORIZED
from engine.runtime.hub import Hub
from engine.schedulers.builtin.job_store import shared

NAME_LIMIT = 1_024
ARRAY_LIMIT = 100_000
INDEX_LIMIT = 999_999_999
DEPENDENCY_LIMIT = 10_000
ATTRIBUTES_LIMIT = 1 << 16  # characters in all
HIGHEST_PRIORITY = 63
GROUPS_FRESH = 1.0  # seconds for which a user's groups are not looked up again


def require_runnable(submit: Submit) -> None:
    if not (submit.script or (submit.command and submit.command[0])):
        raise Refusal("a job needs a command or a script")
    texts = (*submit.command, submit.folder, submit.output, submit.error)
    variables = submit.environment
    if b"\0" in b"".join((*texts, *variables, *variables.values())):
        raise Refusal("a job's command, paths and environment cannot hold a NUL character")
    if b"=" in b"".join(variables):
        raise Refusal("the name of an environment variable cannot hold =")
    if not submit.folder.startswith(b"/"):
        raise Refusal("a job's folder must be an absolute path")
    if not 0 <= submit.umask <= 0o777:
        raise Refusal(f"{submit.umask:o} is not a umask")
    if len(submit.after) > DEPENDENCY_LIMIT:
        raise Refusal(f"a job can follow at most {DEPENDENCY_LIMIT:,} others; follow an array")
    require_brief(submit.name, submit.attributes)


def require_brief(name: str, attributes: dict[str, str]) -> None:
    if len(name) > NAME_LIMIT:
        raise Refusal(f"a job's name can have at most {NAME_LIMIT:,} characters")
    if sum(len(key) + len(value) for key, value in attributes.items()) > ATTRIBUTES_LIMIT:
        raise Refusal(f"a job's attributes can have at most {ATTRIBUTES_LIMIT:,} characters")


def name_of(submit: Submit) -> str:
    default = "STDIN" if submit.script else decode(os.path.basename(submit.command[0]))
    return submit.name or default[:NAME_LIMIT]


def array_indices(text: str) -> Iterable[int]:
    if text.count(",") >= ARRAY_LIMIT:
        raise Refusal(f"array: the limit is {ARRAY_LIMIT:,} tasks")
    ranges = []
    for part in text.replace(" ", "").split(","):
        match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18})(?::([0-9]{1,18}))?)?", part)
        numbers = (match[1], match[2] or match[1], match[3] or "1") if match else ("0",) * 3
        first, last, step = map(int, numbers)
        if not step or first > last:
            raise Refusal(f"array: {part[:40]!r} is no range; write it like 1-100 or 1,5,10-50:10")
        if last > INDEX_LIMIT:
            raise Refusal(f"array: the highest index is {INDEX_LIMIT:,}")
        ranges.append(range(first, last + 1, step))
    if sum(map(len, ranges)) > ARRAY_LIMIT:
        raise Refusal(f"array: the limit is {ARRAY_LIMIT:,} tasks")
    return sorted(set().union(*ranges))


class Rules:
    def __init__(self, hub: Hub, world: World) -> None:
        self._hub = hub
        self._world = world
        self._groups: dict[str, tuple[float, tuple[str, ...]]] = {}
        world.denial = self.denial

    def denial(self, partition: Partition, user: str) -> str:
        if not (partition.users or partition.groups):
            return ""
        now = self._hub.clock.monotonic()
        if user not in self._groups or self._groups[user][0] + GROUPS_FRESH < now:
            known = self._groups.get(user, (now, ()))[1]  # a uid without an account keeps its own
            self._groups[user] = now, groups_of(user) or known
        decision = decide(partition, user, self._groups[user][1])
        if decision.allowed:
            return ""
        return f"{user} may not use partition {partition.name}: {decision.rule}"

    def demand(self, caller: Caller, submit: Submit) -> Demand:
        own = self._hub.caller
        if own.uid not in (0, caller.uid):
            raise Refusal(
                f"this cluster's daemons run as {own.user}, so they can run only that user's jobs; "
                "to share it, start them as root",
                UNAUTHORIZED,
            )
        self._groups[caller.user] = self._hub.clock.monotonic(), caller.groups
        if submit.pmem is not None and not 0 < submit.pmem <= SIZE_LIMIT:
            raise Refusal("pmem must be more than 0; leave it out for a job that needs no DPU")
        demand = Demand(
            caller.user,
            self._partition(submit.partition).name,
            submit.nodes.strip(),
            submit.requirement.strip(),
            submit.pmem or 0,
            submit.exclusive,
            submit.limit,
        )
        return self.checked(demand, submit.priority, submit.pref_comm)

    def checked(self, demand: Demand, priority: int | None, pref_comm: tuple[str, ...]) -> Demand:
        """With its partition's time limit, if it has none."""
        world, partition = self._world, self._partition(demand.partition)
        if partition.closed:
            raise Refusal(f"partition {partition.name} takes no jobs: {partition.closed}")
        if denial := self.denial(partition, demand.user):
            raise Refusal(denial, UNAUTHORIZED)
        self._require_priority(partition, priority)
        media.preference(partition.pref_comm, pref_comm)
        unknown = {host for host in partition.members if self._unheard(host)}
        admission.require_possible(world, demand, unknown)
        if demand.requirement:
            admission.require_resources(world, demand, self._sensors_heard(partition))
        return shared(replace(demand, limit=self._limit(partition, demand.limit)))

    def _unheard(self, host: str) -> bool:
        """Whether a host may have slots or GPUs that it has not yet reported."""
        settings, row = self._hub.host_settings.get(host), self._world.hosts.get(host)
        if settings is None or row is None:
            return False
        uncounted = settings.slots is None and not row.slots
        return uncounted or (host not in self._world.dpus and not settings.local)

    def _sensors_heard(self, partition: Partition) -> bool:
        sensors = self._hub.tables.sensors.rows.values()
        in_touch = all(host in self._world.ledgers for host in partition.members)
        return in_touch and all(sensor.state != "starting" for sensor in sensors)

    def _partition(self, name: str) -> Partition:
        partitions = self._world.partitions
        if not name:
            name = next((row.name for row in partitions.values() if row.default), "")
        if name not in partitions:
            lack = f"there is no partition {name[:80]}" if name else "no partition is the default"
            raise Refusal(f"{lack}; `lspart` lists them")
        return partitions[name]

    def _require_priority(self, partition: Partition, priority: int | None) -> None:
        if priority is not None and not 0 <= priority <= HIGHEST_PRIORITY:
            raise Refusal(f"priority {priority} is not from 0 to {HIGHEST_PRIORITY}")
        limit = partition.priority_limit
        if priority is not None and limit is not None and priority > limit:
            raise Refusal(
                f"priority {priority} is over the limit of partition {partition.name}, "
                f"{limit} (PSE_PRIORITY_LIMIT)"
            )

    def _limit(self, partition: Partition, limit: float | None) -> float | None:
        if limit is None:
            return partition.default_limit or partition.max_limit
        if not 0 < limit <= DURATION_LIMIT:
            raise Refusal("a time limit must be more than 0; leave it out for none")
        if limit > (most := partition.max_limit or math.inf):
            raise Refusal(
                f"the time limit {format_duration(limit)} is over that of partition "
                f"{partition.name}, {format_duration(most)}"
            )
        return limit
