"""Whether a job could ever start, and its number in the order."""

from __future__ import annotations

from collections.abc import Collection

from engine.dpumanager.entry import Demand
from engine.dpumanager.placement import fit
from engine.dpumanager.world import World
from engine.model.base import Record, Refusal
from engine.model.units import format_size
from engine.nodes import spec
from engine.sensors import requirement

SHORT_JOB = 60  # seconds
SHORT_JOB_BOOST = 5


class Size(Record, frozen=True):
    priority: int
    slots: int
    pmem: int


def size(world: World, demand: Demand) -> Size:
    partition = world.partitions.get(demand.partition)
    members = world.members(partition) if partition else []
    slots, pmem = spec.slots(spec.parse(demand.nodes)), demand.pmem
    if demand.needs_dpu:
        whole = world.largest_dpu(members)
        part = pmem = pmem or whole
    else:
        part, whole = slots, sum(world.hosts[host].slots for host in members)
    share = min(100, -(-100 * part // whole)) if whole else 100
    short = demand.limit is not None and demand.limit <= SHORT_JOB
    return Size(max(0, share - SHORT_JOB_BOOST * short), slots, pmem)


def require_possible(world: World, demand: Demand, unknown: Collection[str]) -> None:
    """A host in `unknown` has not yet said what it has, so it may have anything."""
    members = world.members(world.partitions[demand.partition])
    where = f"partition {demand.partition}"

    def slots(host: str) -> int:
        return world.hosts[host].slots or spec.SLOT_LIMIT * (host in unknown)

    def has_dpu(host: str) -> bool:
        return host in unknown or world.largest_dpu([host]) >= max(1, demand.pmem)

    if demand.pmem > (most := world.settings.pmem or demand.pmem):
        raise Refusal(f"a job may ask for {format_size(most)} of DPU memory at most (pmem)")
    if fit(world, demand, members, slots, has_dpu):
        return
    offers = [(host, world.hosts[host].properties, slots(host)) for host in members]
    if not offers:
        raise Refusal(f"{where} has no hosts")
    if obstacle := spec.obstacle(spec.parse(demand.nodes), offers):
        raise Refusal(f"it could never start in {where}: {obstacle}")
    largest = world.largest_dpu(members)
    if not largest:
        raise Refusal(f"--pmem and --exclusive need a DPU, and {where} has none")
    if demand.pmem > largest:
        raise Refusal(
            f"it asks for {format_size(demand.pmem)} of DPU memory, "
            f"and the largest DPU of {where} has {format_size(largest)}"
        )
    raise Refusal(f"no host of {where} both suits nodes={demand.nodes} and has a DPU for it")


def require_resources(world: World, demand: Demand, all_heard: bool) -> None:
    """Values come and go, so only a name, a type and the count of units can rule a job out."""
    wanted = requirement.parse(demand.requirement)
    needed = {test.name for test in wanted.select if isinstance(test, requirement.Test)}
    members = world.members(world.partitions[demand.partition])
    for name in sorted(needed.union(dict(wanted.rusage), dict(wanted.order))):
        pools = [pool for host in members if (pool := world.pool(name, host))]
        if not pools and all_heard:
            raise Refusal(
                f"no host of partition {demand.partition} has a resource {name}; "
                "`pse resources` lists them"
            )
        if not pools or (amount := dict(wanted.rusage).get(name)) is None:
            continue
        values = [pool.value for pool in pools if isinstance(pool.value, int | float)]
        if not values:
            raise Refusal(f"{name} is not a number, so it can be selected but not reserved")
        if all(pool.assign for pool in pools):
            if amount != int(amount):
                raise Refusal(f"{name} is handed out in whole units, not {amount:g}")
            if amount > max(values):
                raise Refusal(f"it asks for {amount:g} of {name}, which has {max(values):g} units")
