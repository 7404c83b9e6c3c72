"""One pass down the queue. The same pass starts jobs and explains why the others wait."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from engine.dpumanager.effects import Signal
from engine.dpumanager.entry import Entry, Grant, Portion
from engine.dpumanager.lanes import grant_for
from engine.dpumanager.obstacles import Diagnosis
from engine.dpumanager.placement import Placer
from engine.dpumanager.slices import dpu_link
from engine.dpumanager.state import Now, State
from engine.dpumanager.supply import Supply
from engine.dpumanager.wording import blocked, job_links
from engine.model.base import Link
from engine.model.job_requests import Explanation
from engine.model.resources import Resource


class Pass:
    def __init__(self, state: State, now: Now) -> None:
        self._state = state
        self._supply = Supply(state.world, state.held, state.slices, now.epoch)
        self.placer = Placer(self._supply)
        self._blocked: dict[object, tuple[Entry, Explanation]] = {}  # by shape

    def run(self, start: Callable[[Entry, Grant], None]) -> None:
        state = self._state
        for entry in list(state.returning):
            while entry in state.returning and not self._claim_back(entry):
                self._give_back(entry)
        self._start_standby(start)
        self._claim_lanes()
        after = b""
        while found := self._next_to_start(after):
            entry, grant = found
            after = entry.order
            start(entry, grant)
            self.placer.granted(grant)
        for lane in state.lanes.by_host.values():
            if not lane.closing and self.placer.find(next(iter(lane.jobs.values())).demand):
                state.lanes.close_all()  # another host has a slot for them

    def explain(self, only: Entry | None = None) -> Iterator[tuple[Entry, Explanation]]:
        """For the running jobs that want something back, then for the first job of each kind.

        With `only`, those that have no bearing on that job are left out.
        """
        for entry in self._state.returning:
            yield entry, self._claim_back(entry) or Explanation("about to go on")
        self._claim_lanes()
        for entry in self._state.kinds.firsts:
            if only and entry is not only and self._futile(entry):
                continue
            if alike := self._blocked.get(self._shape(entry)):
                yield entry, behind(*alike)
            elif self.placer.find(entry.demand):
                yield entry, Explanation("about to start")
            else:
                yield entry, self._claim(entry)

    def _next_to_start(self, after: bytes) -> tuple[Entry, Grant] | None:
        if not any(self._supply.idle(host) > 0 for host in self._state.world.hosts):
            return None
        for entry in self._state.kinds.firsts.irange_key(after, None, (False, True)):
            if not self._futile(entry):
                if grant := self.placer.find(entry.demand):
                    return entry, grant
                self._claim(entry)
        return None

    def _shape(self, entry: Entry) -> object:
        """A time limit sets jobs apart only where one of them might run into a reservation."""
        d = entry.demand
        if self._state.world.reservations:
            return d
        return d.user, d.partition, d.nodes, d.requirement, d.pmem, d.exclusive

    def _futile(self, entry: Entry) -> bool:
        return self._shape(entry) in self._blocked or self.placer.exhausted(entry.demand)

    def _claim(self, entry: Entry) -> Explanation:
        found = Diagnosis(self._supply, entry).claim()
        self._blocked[self._shape(entry)] = entry, found
        return found

    def _start_standby(self, start: Callable[[Entry, Grant], None]) -> None:
        """A job may have ended just before its lane's next ones arrived."""
        for host, lane in list(self._state.lanes.by_host.items()):
            while lane.jobs and not lane.closing:
                entry = next(iter(lane.jobs.values()))
                if entry.fate or self._supply.idle(host) < entry.slots:
                    break
                start(entry, grant_for(entry))

    def _claim_lanes(self) -> None:
        """Jobs on standby are ahead of all others for their host."""
        hosts = self._state.world.hosts
        for host, lane in self._state.lanes.by_host.items():
            if host in hosts:
                self._supply.claim_slots(next(iter(lane.jobs.values())), host, hosts[host].slots)

    def _claim_back(self, entry: Entry) -> Explanation | None:
        if entry.resuming:
            return self._claim_portions(entry)
        supply, key = self._supply, entry.dpu
        assert key
        dpus = [dpu for dpu in supply.serviceable(entry.demand, key[0]) if dpu.index == key[1]]
        if dpus and supply.has_room(entry.demand, key[0], dpus[0]):
            return None
        supply.dpu_claimant.setdefault(key, entry)
        link = dpu_link(key)
        return blocked(f"wants the DPU {link.key} back", link, supply.slices.loaded(key))

    def _claim_portions(self, entry: Entry) -> Explanation | None:
        """It needs the very units that it had, since it was told their numbers."""
        supply, portions = self._supply, released_portions(entry)
        lacking = next((p for p in portions if not self._obtainable(entry, p)), None)
        if lacking is None:
            return None
        for portion in portions:
            supply.claim_amount(entry, portion.pool, float("inf"))
        holders = supply.held.pools[lacking.pool].holders
        text = f"resumes once it has {lacking.amount:g} of {lacking.name} back"
        return blocked(text, Link(Resource.table, lacking.pool), holders)

    def _obtainable(self, entry: Entry, portion: Portion) -> bool:
        supply = self._supply
        assert entry.grant
        pools = (supply.world.pool(portion.name, host) for host, _ in entry.grant.slots)
        pool = next((pool for pool in pools if pool and pool.key == portion.pool), None)
        return (
            pool is not None
            and portion.amount <= supply.available(pool)
            and supply.units_taken(pool).isdisjoint(portion.units)
        )

    def _give_back(self, entry: Entry) -> None:
        state = self._state
        if entry.resuming:
            state.held.reserve(entry, released_portions(entry))
            entry.released = entry.resuming = False
            wake(state, entry)
        else:
            state.slices.load(entry)
            state.out.effects.append(Signal(entry, "load"))
        if entry.dpu_use != "asking":
            del state.returning[entry]
        entry.reason = ""
        state.out.changed(entry)


def behind(first: Entry, found: Explanation) -> Explanation:
    text = f"job {first.id} is ahead of it and asks for the same. That one waits too: {found.text}"
    return Explanation(text, (*job_links([first]), *found.blockers))


def released_portions(entry: Entry) -> list[Portion]:
    return [portion for portion in entry.grant.portions if portion.release] if entry.grant else []


def wake(state: State, entry: Entry) -> None:
    """A suspended job goes on: at once, or with its next turn on its DPU."""
    entry.state = "swapped" if entry.dpu_use in ("loaded", "asking") else "active"
    entry.reason = ""
    state.out.effects.append(Signal(entry, "swap" if entry.state == "swapped" else "run"))
    state.out.changed(entry)
