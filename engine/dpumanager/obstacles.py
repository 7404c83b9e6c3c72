"""What keeps a job from starting, and what it therefore claims from the jobs behind it.

A job that waits for other jobs claims what it needs wherever it could get it. One that waits for
anything else (a host, a sensor's value, a reservation) claims nothing, so the queue goes on.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from engine.dpumanager.entry import Entry
from engine.dpumanager.placement import fit
from engine.dpumanager.slices import dpu_link
from engine.dpumanager.supply import Supply
from engine.dpumanager.wording import NAMED, blocked, job_links, jobs_named, some
from engine.model.base import Link
from engine.model.hosts import Host
from engine.model.job_requests import Explanation
from engine.model.jobs import Reservation
from engine.model.keeping import Gpu
from engine.model.partitions import Partition
from engine.model.resources import Resource
from engine.model.units import format_age, format_size
from engine.nodes import spec
from engine.nodes.spec import Placement
from engine.sensors import requirement


class Diagnosis:
    """Of a job for which `Placer.find` has just found nothing."""

    def __init__(self, supply: Supply, entry: Entry) -> None:
        self._supply = supply
        self._world = supply.world
        self._entry = entry
        self._demand = entry.demand
        self._parts = spec.parse(entry.demand.nodes)
        self._wanted = requirement.parse(entry.demand.requirement)
        self._hosts: list[str] = []  # narrowed by each check

    def claim(self) -> Explanation:
        name = self._demand.partition
        link = (Link(Partition.table, name),)
        partition = self._world.partitions.get(name)
        if partition is None:
            return Explanation(f"the partition {name} no longer exists; move the job to another")
        if partition.stopped:
            return Explanation(f"the partition {name} is stopped", link)
        if denial := self._world.denial(partition, self._demand.user):
            return Explanation(denial, link)
        self._hosts = self._world.members(partition)
        return (
            self._too_small(link)
            or self._hosts_out(partition)
            or self._unselected()
            or self._dpus_out()
            or self._reserved()
            or self._scarce()
            or self._contended()
        )

    def _fit(
        self,
        slots: Callable[[str], float] | None = None,
        dpus: Callable[[str], object] | None = None,
    ) -> Placement | None:
        slots = slots or (lambda host: self._world.hosts[host].slots)
        dpus = dpus or self._big_enough
        return fit(self._world, self._demand, self._hosts, slots, dpus)

    def _ppn(self, host: str) -> int:
        """The most slots that the job could want on a host."""
        row = self._world.hosts[host]
        on_one_host = self._entry.slots == self._parts[0].ppn
        if on_one_host and self._demand.needs_dpu and not self._big_enough(host):
            return 0
        suited = (p for p in self._parts if p.host in ("", host))
        return max((p.ppn for p in suited if p.takes(row.properties, row.slots)), default=0)

    def _big_enough(self, host: str) -> list[Gpu]:
        return self._supply.big_enough(self._demand, host)

    def _serviceable(self, host: str) -> list[Gpu]:
        return self._supply.serviceable(self._demand, host)

    def _capacity(self, host: str) -> int:
        return self._supply.capacity(self._demand, host)

    def _free(self, host: str) -> int:
        return self._supply.free(self._demand, host)

    def _too_small(self, link: tuple[Link, ...]) -> Explanation | None:
        if self._fit():
            self._hosts = list(filter(self._ppn, self._hosts))
            return None
        rows = map(self._world.hosts.__getitem__, self._hosts)
        text = spec.obstacle(self._parts, ((row.name, row.properties, row.slots) for row in rows))
        return Explanation(text or "no host that suits it has a DPU with enough memory", link)

    def _hosts_out(self, partition: Partition) -> Explanation | None:
        out = {host: why for host in self._hosts if (why := self._world.outage(host, partition))}
        self._hosts = [host for host in self._hosts if host not in out]
        if not out or self._fit():
            return None
        links = tuple(Link(Host.table, host) for host in islice(out, NAMED))
        return Explanation(some(out.values(), "; "), links)

    def _unselected(self) -> Explanation | None:
        if not self._demand.requirement:
            return None
        unfit = {host: no for host in self._hosts if (no := self._supply.unfit(self._wanted, host))}
        self._hosts = [host for host in self._hosts if host not in unfit]
        if self._fit():
            return None
        text, pool = next(iter(unfit.values()))
        if pool is None:
            return Explanation(text)
        if holders := self._supply.held.pools[pool.key].holders:
            text += f", counting what is reserved by {jobs_named(holders)}"
            if pool.name in dict(self._wanted.rusage):
                self._supply.claim_amount(self._entry, pool.key, float("inf"))
        return Explanation(text, (Link(Resource.table, pool.key), *job_links(holders)))

    def _dpus_out(self) -> Explanation | None:
        if not self._demand.needs_dpu or self._fit(dpus=self._serviceable):
            return None
        defects = {
            dpu_link((host, dpu.index)): defect
            for host in self._hosts
            for dpu in self._supply.big_enough(self._demand, host)
            if (defect := self._supply.defect(self._demand, host, dpu))
        }
        texts = [f"the DPU {link.key} {defect}" for link, defect in defects.items()]
        return Explanation(some(texts, "; "), tuple(defects)[:NAMED])

    def _reserved(self) -> Explanation | None:
        if not self._world.reservations or self._fit(self._capacity, self._serviceable):
            return None
        return self._reservation_ahead()

    def _reservation_ahead(self) -> Explanation | None:
        now = self._supply.now
        barring = self._world.barring(self._demand, now)
        found = next((r for r in barring if not r.slots.keys().isdisjoint(self._hosts)), None)
        if found is None:
            return None
        text = f"reservation {found.id} holds slots on {some(found.slots)}"
        if found.start > now:
            text += f" in {format_age(found.start - now)}; a shorter time limit would let it start"
        return Explanation(text, (Link(Reservation.table, found.id),))

    def _needs(self) -> list[tuple[Resource, float]]:
        """Of each pool that the job could draw on, the most that it could want."""
        most = {
            name: amount * self._entry.slots if amount else 0.0
            for name, amount in self._wanted.rusage
        }
        needs = self._supply.needs(self._wanted, tuple((h, self._ppn(h)) for h in self._hosts))
        return [(pool, min(need, max(most[pool.name], 1))) for pool, need in needs]

    def _short_pools(self) -> list[tuple[Resource, float]]:
        """Those that lack what the job needs, if the others will not do."""
        supply, wanted = self._supply, self._wanted
        if not wanted.rusage:
            return []
        found = self._fit(
            lambda host: min(self._capacity(host), supply.slots_backed(wanted, host)),
            self._serviceable,
        )
        if found and supply.portions(wanted, found) is not None:
            return []
        return [(pool, need) for pool, need in self._needs() if need > supply.available(pool)]

    def _scarce(self) -> Explanation | None:
        """Too little is there, and no job's end would change that."""
        short = self._short_pools()
        for name, _ in self._wanted.rusage:
            pools = [(pool, need) for pool, need in self._needs() if pool.name == name]
            if pools and all(
                (pool, need) in short
                and need > self._supply.total(pool)
                and not self._supply.held.pools[pool.key].holders
                for pool, need in pools
            ):
                return self._pool_text(*pools[0])
        return None

    def _contended(self) -> Explanation:
        supply, demand = self._supply, self._demand
        short = self._short_pools()
        dpus = [(h, dpu) for h in self._hosts if demand.needs_dpu for dpu in self._serviceable(h)]
        room = {h: best[-1] for h in dict(dpus) if (best := supply.best_dpu(demand, h))}
        with_dpu = self._fit(self._capacity, room.get)
        keys = [(host, dpu.index) for host, dpu in dpus]
        if short:
            found = self._pool_text(*short[0])
            self._claim_beyond(
                [e for pool, _ in short for e in supply.held.pools[pool.key].holders]
            )
        elif not with_dpu:
            found = self._dpu_text(*max(dpus, key=lambda pair: supply.dpu_memory(*pair)))
            if any(key in supply.slices.unclean for key in keys):
                self._claim_everywhere()  # the end of a reset frees no slot
            else:
                self._claim_beyond([e for key in keys for e in supply.slices.loaded(key)])
        else:
            found = self._slots_text()
            self._claim_everywhere()
        for pool, need in self._needs():
            supply.claim_amount(self._entry, pool.key, need)
        if with_dpu and keys:
            keys = [(host := with_dpu[0][0], room[host])]
        for key in keys:
            supply.dpu_claimant.setdefault(key, self._entry)
        return found

    def _claim_everywhere(self) -> None:
        for host in self._hosts:
            self._supply.claim_slots(self._entry, host, self._ppn(host))

    def _claim_beyond(self, holders: list[Entry]) -> None:
        """If it has slots enough, it keeps only those that its wait's end will not free anyway."""
        freed: dict[str, int] = {}
        for holder in holders:
            for host, slots in holder.grant.slots if holder.grant else ():
                freed[host] = max(slots, freed.get(host, 0))
        if not self._fit(self._free, self._serviceable):
            self._claim_everywhere()
        elif freed and not self._fit(lambda host: freed.get(host, 0), self._serviceable):
            found = self._fit(lambda host: self._free(host) + freed.get(host, 0), self._serviceable)
            for host, slots in found or ():
                self._supply.claim_slots(self._entry, host, slots - freed.get(host, 0))

    def _pool_text(self, pool: Resource, need: float) -> Explanation:
        held = self._supply.held.pools[pool.key]
        total = self._supply.total(pool)
        text = f"needs {need:g} of {pool.name}"
        if total != float("inf"):
            text += f", and {max(0, total - held.amount):g} of {total:g} are free"
        ahead = self._supply.pool_claimant.get(pool.key)
        return blocked(text, Link(Resource.table, pool.key), held.holders, ahead)

    def _dpu_text(self, host: str, dpu: Gpu) -> Explanation:
        key = host, dpu.index
        link, loaded = dpu_link(key), self._supply.slices.loaded(key)
        free = max(0, self._supply.dpu_memory(host, dpu))
        if key in self._supply.slices.unclean:
            text = f"the DPU {link.key} is being reset"
        elif self._demand.exclusive:
            text = f"needs the DPU {link.key} alone, with all its memory"
        elif loaded and loaded[0].demand.exclusive:
            text = f"the DPU {link.key} and its memory are in exclusive use"
        elif len(loaded) >= self._world.settings.jobs and self._demand.pmem <= free:
            text = f"the DPU {link.key} has its limit of {self._world.settings.jobs} jobs loaded"
        else:
            text = (
                f"needs {format_size(self._demand.pmem)} of DPU memory, and {link.key} has "
                f"{format_size(free)} of {format_size(dpu.memory)} free"
            )
        return blocked(text, link, loaded, self._supply.dpu_claimant.get(key))

    def _slots_text(self) -> Explanation:
        supply = self._supply
        ahead = next(filter(None, map(supply.host_claimant.get, self._hosts)), None)
        if not ahead and self._fit(supply.idle) and (reserved := self._reservation_ahead()):
            return reserved
        lacking = [host for host in self._hosts if self._free(host) < self._ppn(host)]
        host = max(lacking or self._hosts, key=supply.idle)
        slots = self._entry.slots
        text = (
            f"needs {slots} slot{'s' * (slots > 1)}, and {host} has "
            f"{max(0, supply.idle(host))} of {self._world.hosts[host].slots} free"
        )
        return blocked(text, Link(Host.table, host), supply.held.on_host[host], ahead)
