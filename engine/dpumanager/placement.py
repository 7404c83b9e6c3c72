"""Finds a job its hosts, DPU and resources."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from engine.dpumanager.entry import Demand, Grant
from engine.dpumanager.supply import Supply
from engine.dpumanager.world import World
from engine.nodes import spec
from engine.nodes.spec import Placement
from engine.sensors import requirement

HAS_DPU = "a DPU"  # as a property, which no real one can be called

Rank = tuple[tuple[float, ...], float, float, int, str]


def fit(
    world: World,
    demand: Demand,
    hosts: Iterable[str],
    slots: Callable[[str], float],
    has_dpu: Callable[[str], object],
) -> Placement | None:
    """`hosts` come best first. A job's DPU is on its first host."""
    parts, rows = spec.parse(demand.nodes), world.hosts
    if not demand.needs_dpu:
        return spec.fit(parts, ((host, rows[host].properties, int(slots(host))) for host in hosts))
    first = parts[0]
    others = (replace(first, count=first.count - 1),) if first.count > 1 else ()
    parts = (replace(first, count=1, properties=first.properties | {HAS_DPU}), *others, *parts[1:])
    offers = (
        (host, rows[host].properties + (HAS_DPU,) * bool(has_dpu(host)), int(slots(host)))
        for host in hosts
    )
    return spec.fit(parts, offers)


class Placer:
    """Good for one pass down the queue."""

    def __init__(self, supply: Supply) -> None:
        self._supply = supply
        self._world = supply.world
        self._exhausted: set[tuple[str, bool]] = set()
        self._spent_names: set[str] = set()
        # The hosts with an idle slot, best first, for the partition and requirement last seen.
        self._ranked_for: tuple[str, str] | None = None
        self._ranked: list[Rank] = []

    def exhausted(self, demand: Demand) -> bool:
        """A quick no for a job that can neither start nor claim anything that is still free."""
        if self._world.reservations:
            return False
        if demand.requirement and (rusage := requirement.parse(demand.requirement).rusage):
            spent = (amount and self._spent(name) for name, amount in rusage)
            return not demand.needs_dpu and all(spent)
        key = demand.partition, demand.needs_dpu
        if key not in self._exhausted and not self._anything_left(demand):
            self._exhausted.add(key)
        return key in self._exhausted

    def _spent(self, name: str) -> bool:
        """Whether every pool of a resource is claimed to the last by jobs that wait."""
        supply = self._supply
        if name not in self._spent_names and all(
            pool.key in supply.pool_claimant and supply.available(pool) <= 0
            for pool in self._world.pools.get(name, {}).values()
        ):
            self._spent_names.add(name)
        return name in self._spent_names

    def _anything_left(self, demand: Demand) -> bool:
        supply, world = self._supply, self._world
        partition = world.partitions.get(demand.partition)
        return partition is not None and any(
            host in world.hosts
            and supply.free(demand, host) > 0
            and not world.outage(host, partition)
            and (
                not demand.needs_dpu
                or any((host, d.index) not in supply.dpu_claimant for d in world.dpus.get(host, ()))
            )
            for host in partition.members
        )

    def find(self, demand: Demand) -> Grant | None:
        supply, world = self._supply, self._world
        partition = world.partitions.get(demand.partition)
        if partition is None or partition.stopped or world.denial(partition, demand.user):
            return None
        wanted = requirement.parse(demand.requirement)
        hosts: Iterable[str] = (rank[-1] for rank in self._ranking(demand))
        if demand.requirement:
            hosts = (host for host in hosts if not supply.unfit(wanted, host))
        dpus = {}
        if demand.needs_dpu:
            hosts = list(hosts)
            dpus = {host: best for host in hosts if (best := supply.best_dpu(demand, host))}
            if not wanted.order:
                hosts.sort(key=lambda host: dpus[host][0] if host in dpus else 0)

        def slots(host: str) -> float:
            return min(supply.free(demand, host), supply.slots_backed(wanted, host))

        placement = fit(world, demand, hosts, slots, dpus.get)
        if placement is None or (portions := supply.portions(wanted, placement)) is None:
            return None
        return Grant(placement, dpus[placement[0][0]][-1] if dpus else None, portions)

    def granted(self, grant: Grant) -> None:
        """Ranks the grant's hosts anew, so that a burst of jobs spreads over equal hosts."""
        if grant.portions or len(grant.slots) > 1:
            self._ranked_for = None
            return
        host = grant.slots[0][0]
        at = next(at for at, rank in enumerate(self._ranked) if rank[-1] == host)
        values, _, _, place, _ = self._ranked.pop(at)
        if self._supply.idle(host) > 0:
            insort(self._ranked, self._rank(values, place, host))

    def _ranking(self, demand: Demand) -> list[Rank]:
        if self._ranked_for != (demand.partition, demand.requirement):
            self._ranked_for = demand.partition, demand.requirement
            partition = self._world.partitions[demand.partition]
            order = requirement.parse(demand.requirement).order
            self._ranked = sorted(
                self._rank(tuple(self._badness(*key, host) for key in order), place, host)
                for place, host in enumerate(self._world.members(partition))
                if self._supply.idle(host) > 0 and not self._world.outage(host, partition)
            )
        return self._ranked

    def _rank(self, values: tuple[float, ...], place: int, host: str) -> Rank:
        """Loads within a tenth are equal: the emptier host wins, then the one listed first."""
        row = self._world.hosts[host]
        used = self._supply.held.used[host] / row.slots
        return values, round(row.load or 0.0, 1), used, place, host

    def _badness(self, name: str, worst_first: bool, host: str) -> float:
        value, pool = self._supply.value(name, host), self._world.pool(name, host)
        if pool is None or not isinstance(value, int | float):
            return float("inf")
        return value if (pool.direction == "increase") != worst_first else -value
