"""What is free for a job, after what is held and what jobs ahead of it have claimed."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

from engine.dpumanager.allotments import Allotments
from engine.dpumanager.entry import Demand, DpuKey, Entry, Portion
from engine.dpumanager.slices import Slices
from engine.dpumanager.world import GPU, World
from engine.model.keeping import Gpu
from engine.model.resources import Resource
from engine.nodes.spec import Placement
from engine.sensors.requirement import Requirement

# A job that wants a GPU alone puts up with this share of it being taken, as by a display server.
FOREIGN_TOLERANCE = 0.1


class Supply:
    """Good for one pass down the queue."""

    def __init__(self, world: World, held: Allotments, slices: Slices, now: float) -> None:
        self.world = world
        self.held = held
        self.slices = slices
        self.now = now
        self.claimed_slots: Counter[str] = Counter()
        self.claimed_amounts: defaultdict[str, float] = defaultdict(float)
        # The first job to claim each host, pool and DPU. A claimed DPU is closed to all others.
        self.host_claimant: dict[str, Entry] = {}
        self.pool_claimant: dict[str, Entry] = {}
        self.dpu_claimant: dict[DpuKey, Entry] = {}

    def claim_slots(self, entry: Entry, host: str, slots: int) -> None:
        if slots > 0:
            self.claimed_slots[host] += slots
            self.host_claimant.setdefault(host, entry)

    def claim_amount(self, entry: Entry, pool: str, amount: float) -> None:
        self.claimed_amounts[pool] += amount
        self.pool_claimant.setdefault(pool, entry)

    def idle(self, host: str) -> int:
        return self.world.hosts[host].slots - self.held.used[host]

    def capacity(self, demand: Demand, host: str) -> int:
        """The slots that the job could have here if no job were running."""
        barring = self.world.barring(demand, self.now)
        return self.world.hosts[host].slots - sum(r.slots.get(host, 0) for r in barring)

    def free(self, demand: Demand, host: str) -> int:
        idle = self.idle(host)
        free = idle - self.claimed_slots[host]
        if not self.world.reservations:
            return free
        barred = own = 0
        barring = self.world.barring(demand, self.now)
        for reservation in self.world.reservations.values():
            if reserved := reservation.slots.get(host):
                unused = max(0, reserved - self.held.used_by(reservation.users, host))
                if reservation in barring:
                    barred += unused
                elif reservation.start <= self.now < reservation.end:
                    own += unused
        return max(free - barred, min(idle, own))  # nobody else's claim is on reserved slots

    def value(self, name: str, host: str) -> float | str | bool | None:
        """As `select` sees it: moved towards the worse by what jobs have reserved."""
        pool = self.world.pool(name, host)
        if pool is None or pool.type == "tag":
            return True if pool else None
        if not isinstance(pool.value, int | float):
            return pool.value
        reserved = self.held.pools[pool.key].amount
        return pool.value + (reserved if pool.direction == "increase" else -reserved)

    def unfit(self, requirement: Requirement, host: str) -> tuple[str, Resource | None] | None:
        """Why a host's resources rule it out, and the pool concerned."""
        for name in sorted(requirement.selected_names.union(dict(requirement.rusage))):
            if (pool := self.world.pool(name, host)) and pool.stale:
                return f"the value of {name} is stale, as its sensor is not running", pool
        for name, _ in requirement.rusage:
            pool = self.world.pool(name, host)
            if pool is None or pool.type != "number":
                return f"{host} has no number resource {name}", pool
        for term in requirement.select:
            if not term.holds(lambda name: self.value(name, host)):
                name = next(term.tests()).name
                value = self.value(name, host)
                shown = f"{value:g}" if isinstance(value, float) else value
                found = f"there is no {name}" if value is None else f"{name} is {shown}"
                return f"{term} does not hold: on {host} {found}", self.world.pool(name, host)
        return None

    def total(self, pool: Resource) -> float:
        """An `increase` resource has no end, unless its units are numbered."""
        if not isinstance(pool.value, int | float):
            return 0
        if pool.assign:
            return math.floor(pool.value)
        return math.inf if pool.direction == "increase" else pool.value

    def available(self, pool: Resource) -> float:
        taken = self.held.pools[pool.key].amount + self.claimed_amounts[pool.key]
        return round(self.total(pool) - taken - len(self._loaded_gpus(pool)), 9)

    def slots_backed(self, requirement: Requirement, host: str) -> float:
        """For how many slots on a host there is enough of every resource."""
        most = math.inf
        for name, amount in requirement.rusage:
            pool = self.world.pool(name, host)
            assert pool
            if amount and amount > (available := self.available(pool)):
                return 0
            if amount and pool.slotresource:
                most = min(most, available / amount + 1e-9)
        return most

    def needs(self, requirement: Requirement, slots: Placement) -> list[tuple[Resource, float]]:
        """A pool that several of a job's hosts share is drawn on once, unless by the slot."""
        needs: dict[str, tuple[Resource, float]] = {}
        for name, amount in requirement.rusage:
            for host, count in slots:
                pool = self.world.pool(name, host)
                assert pool
                so_far = needs[pool.key][1] if pool.key in needs else 0.0
                need = so_far + amount * count if pool.slotresource else amount
                needs[pool.key] = pool, math.ceil(need) if pool.assign else round(need, 9)
        return [(pool, need) for pool, need in needs.values() if need]

    def portions(self, requirement: Requirement, slots: Placement) -> tuple[Portion, ...] | None:
        portions = []
        for pool, need in self.needs(requirement, slots):
            if need > self.available(pool):
                return None
            units = self._units(pool, int(need)) if pool.assign else ()
            portions.append(Portion(pool.key, pool.name, float(need), units, pool.release))
        return tuple(portions)

    def units_taken(self, pool: Resource) -> set[int]:
        return self.held.pools[pool.key].units | self._loaded_gpus(pool)

    def _units(self, pool: Resource, count: int) -> tuple[int, ...]:
        taken = self.units_taken(pool)
        return tuple(unit for unit in range(count + len(taken)) if unit not in taken)[:count]

    def _loaded_gpus(self, pool: Resource) -> set[int]:
        """A detected GPU is one device, whether it is asked for as a DPU or as a unit of `gpu`."""
        if pool.name != GPU or not pool.assign:
            return set()
        return {
            dpu.index
            for host in pool.hosts
            for dpu in self.world.dpus.get(host, ())
            if dpu.uuid and self.slices.loaded((host, dpu.index))
        }

    def big_enough(self, demand: Demand, host: str) -> list[Gpu]:
        return [dpu for dpu in self.world.dpus.get(host, ()) if dpu.memory >= demand.pmem]

    def defect(self, demand: Demand, host: str, dpu: Gpu) -> str:
        """Why a DPU would not do for the job even without any other job."""
        if fault := dpu.fault or self.slices.unclean.get((host, dpu.index)):
            return f"is out of service: {fault}"
        spare = dpu.memory - demand.pmem if demand.pmem else dpu.memory * FOREIGN_TOLERANCE
        if dpu.foreign_memory > spare:
            return "has too much of its memory taken by processes of no job"
        return ""

    def serviceable(self, demand: Demand, host: str) -> list[Gpu]:
        return [dpu for dpu in self.big_enough(demand, host) if not self.defect(demand, host, dpu)]

    def dpu_memory(self, host: str, dpu: Gpu) -> int:
        loaded = self.slices.loaded((host, dpu.index))
        return dpu.memory - dpu.foreign_memory - sum(entry.pmem for entry in loaded)

    def has_room(self, demand: Demand, host: str, dpu: Gpu) -> bool:
        key = host, dpu.index
        if key in self.dpu_claimant or key in self.slices.unclean:
            return False
        pool = self.world.pool(GPU, host)
        if dpu.uuid and pool and dpu.index in self.held.pools[pool.key].units:
            return False
        loaded = self.slices.loaded(key)
        return not loaded or (
            len(loaded) < self.world.settings.jobs
            and not (demand.exclusive or loaded[0].demand.exclusive)
            and demand.pmem <= self.dpu_memory(host, dpu)
        )

    def best_dpu(self, demand: Demand, host: str) -> tuple[int, int, int] | None:
        """The jobs, memory and index of the least shared DPU with room, then the smallest."""
        ranks = (
            (len(self.slices.loaded((host, dpu.index))), dpu.memory, dpu.index)
            for dpu in self.serviceable(demand, host)
            if self.has_room(demand, host, dpu)
        )
        return min(ranks, default=None)
