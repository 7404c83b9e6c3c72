"""Who holds which slots and resources."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from engine.dpumanager.entry import Entry, Portion


class Pool:
    def __init__(self) -> None:
        self.holders: dict[Entry, Portion] = {}
        self.amount = 0.0
        self.units: set[int] = set()


class Allotments:
    def __init__(self) -> None:
        self.used: Counter[str] = Counter()  # slots, by host
        self.on_host: defaultdict[str, dict[Entry, int]] = defaultdict(dict)
        self.pools: defaultdict[str, Pool] = defaultdict(Pool)
        # The hosts and the pools that have changed, for whoever shows them to empty.
        self.changed_hosts: set[str] = set()
        self.changed_pools: set[str] = set()

    def take(self, entry: Entry) -> None:
        assert entry.grant
        for host, slots in entry.grant.slots:
            self.used[host] += slots
            self.on_host[host][entry] = slots
            self.changed_hosts.add(host)
        if portions := entry.grant.portions:
            self.reserve(entry, (p for p in portions if not (p.release and entry.released)))

    def give_back(self, entry: Entry) -> None:
        assert entry.grant
        for host, slots in entry.grant.slots:
            self.used[host] -= slots
            del self.on_host[host][entry]
            self.changed_hosts.add(host)
        self.release(entry, entry.grant.portions)

    def reserve(self, entry: Entry, portions: Iterable[Portion]) -> None:
        for portion in portions:
            pool = self.pools[portion.pool]
            pool.holders[entry] = portion
            pool.amount = round(pool.amount + portion.amount, 9)
            pool.units.update(portion.units)
            self.changed_pools.add(portion.pool)

    def release(self, entry: Entry, portions: Iterable[Portion]) -> None:
        for portion in portions:
            pool = self.pools[portion.pool]
            if pool.holders.pop(entry, None):
                pool.amount = round(pool.amount - portion.amount, 9) if pool.holders else 0.0
                pool.units.difference_update(portion.units)
                self.changed_pools.add(portion.pool)

    def used_by(self, users: tuple[str, ...], host: str) -> int:
        return sum(n for entry, n in self.on_host[host].items() if entry.demand.user in users)
