"""What there is to hand out. Whoever runs the machine keeps it current, and says when."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from engine.dpumanager.entry import Demand
from engine.model.config import DpuManagerSettings
from engine.model.hosts import Host
from engine.model.jobs import Reservation
from engine.model.keeping import Gpu
from engine.model.partitions import Partition
from engine.model.resources import EVERYWHERE, Resource

GPU = "gpu"  # the resource whose units are also CUDA devices


@dataclass
class World:
    hosts: Mapping[str, Host]
    partitions: Mapping[str, Partition]
    settings: DpuManagerSettings = field(default_factory=DpuManagerSettings)
    # Why a user may not use a partition, or nothing.
    denial: Callable[[Partition, str], str] = lambda partition, user: ""
    dpus: dict[str, tuple[Gpu, ...]] = field(default_factory=dict)  # declared ones have no uuid
    ledgers: dict[str, str] = field(default_factory=dict)  # of the hosts whose keeper is in touch
    reservations: dict[str, Reservation] = field(default_factory=dict)
    pools: dict[str, dict[str, Resource]] = field(default_factory=dict)  # by name, then by host

    def members(self, partition: Partition) -> list[str]:
        return [host for host in partition.members if host in self.hosts]

    def outage(self, host: str, partition: Partition) -> str:
        """Why a host takes none of a partition's jobs now, or nothing."""
        row = self.hosts[host]
        if row.drained:
            return f"{host} is drained" + (f" ({row.reason})" if row.reason else "")
        if row.silent:
            return f"{host} is silent"
        if host not in self.ledgers:
            return f"{host} is out of touch"
        if row.missing and (lacked := [fs for fs in partition.filesystems if fs in row.missing]):
            return f"{host} lacks the file system {lacked[0]}"
        return ""

    def pool(self, name: str, host: str) -> Resource | None:
        pools = self.pools.get(name)
        return (pools.get(host) or pools.get(EVERYWHERE)) if pools else None

    def replace_pool(self, old: Resource | None, new: Resource | None) -> None:
        if old and (pools := self.pools.get(old.name)):
            for host in old.hosts:
                if host in pools and pools[host].hosts == old.hosts:
                    del pools[host]
            if not pools:
                del self.pools[old.name]
        if new:
            self.pools.setdefault(new.name, {}).update(dict.fromkeys(new.hosts, new))

    def largest_dpu(self, hosts: Iterable[str]) -> int:
        return max((dpu.memory for host in hosts for dpu in self.dpus.get(host, ())), default=0)

    def barring(self, demand: Demand, now: float) -> list[Reservation]:
        """The reservations of other users that a job might run into if it started now."""
        return [
            reservation
            for reservation in self.reservations.values()
            if demand.user not in reservation.users
            and now < reservation.end
            and (demand.limit is None or now + demand.limit > reservation.start)
        ]
