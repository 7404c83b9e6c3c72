"""The queue's rows, and its share of other services' rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from engine.dpumanager.entry import Entry
from engine.dpumanager.slices import Turns
from engine.dpumanager.state import Now, State
from engine.dpumanager.world import GPU
from engine.model.jobs import Dpu, Job, Loaded
from engine.model.keeping import Gpu
from engine.model.resources import Holder
from engine.runtime.tables import Tables

ENDED_SHOWN = 500


def row(entry: Entry) -> Job:
    demand, grant = entry.demand, entry.grant
    return Job(
        entry.id,
        entry.order,
        entry.name,
        demand.user,
        demand.partition,
        entry.state,
        entry.priority,
        entry.submitted,
        entry.slots,
        entry.reason,
        demand.limit,
        entry.array,
        entry.pmem,
        1,
        tuple([host for host, _ in grant.slots]) if grant else (),
        entry.started,
        entry.ended,
        entry.exit_code,
        entry.pid,
        entry.cpu_seconds,
        entry.memory,
    )


class JobTables:
    def __init__(self, tables: Tables, state: State) -> None:
        self._tables = tables
        self._state = state
        self._ended: dict[str, float] = {}  # of the rows that are shown, oldest first

    def show(self, entries: Iterable[Entry]) -> None:
        jobs, ended = self._tables.jobs, self._ended
        self._tables.ageing.put(self._state.order.ageing)
        for entry in entries:
            jobs.put(row(entry))
            if entry.ended is not None:
                ended[entry.id] = entry.ended
            elif ended:
                ended.pop(entry.id, None)
        if len(ended) > ENDED_SHOWN:
            self._drop(list(ended)[:-ENDED_SHOWN])

    def expire(self, before: float) -> None:
        self._drop([id for id, ended in self._ended.items() if ended < before])

    def _drop(self, ids: list[str]) -> None:
        for id in ids:
            del self._ended[id]
            self._tables.jobs.remove(id)

    def show_holdings(self, now: Now) -> None:
        held = self._state.held
        hosts, held.changed_hosts = held.changed_hosts, set()
        pools, held.changed_pools = held.changed_pools, set()
        hosts.update(host for host, _ in self._state.slices.turns)
        for key in pools:
            holders = tuple(
                Holder(entry.id, entry.demand.user, portion.amount, portion.units)
                for entry, portion in held.pools[key].holders.items()
            )
            self._tables.resources.amend(key, reserved=held.pools[key].amount, holders=holders)
        for host in hosts:
            gpus, used = self._gpus(host)
            self._tables.hosts.amend(host, slots_used=held.used[host], gpus=gpus, gpus_used=used)
            for dpu in self._dpus(host, now):
                self._tables.dpus.put(dpu)

    def remove_dpus(self, host: str, dpus: Iterable[Gpu]) -> None:
        for dpu in dpus:
            self._tables.dpus.remove(Dpu(host, dpu.index, 0).key)

    def _gpus(self, host: str) -> tuple[int, int]:
        state = self._state
        indices = {dpu.index for dpu in state.world.dpus.get(host, ())}
        used = {index for index in indices if state.slices.loaded((host, index))}
        pool = state.world.pool(GPU, host)
        if pool and pool.assign and pool.hosts == (host,) and isinstance(pool.value, int | float):
            used |= state.held.pools[pool.key].units
            return max(len(indices), int(pool.value)), len(used)
        return len(indices), len(used)

    def _dpus(self, host: str, now: Now) -> Iterator[Dpu]:
        slices = self._state.slices
        for dpu in self._state.world.dpus.get(host, ()):
            turns = slices.turns.get((host, dpu.index)) or Turns()
            end = slices.slice_end(turns)
            yield Dpu(
                host,
                dpu.index,
                dpu.memory,
                dpu.model,
                tuple(Loaded(e.id, e.pmem) for e in sorted(turns.loaded, key=lambda e: e.order)),
                turns.active.id if turns.active else "",
                turns.next.id if turns.next else "",
                None if end is None else round(now.epoch + end - now.monotonic, 2),
                dpu.foreign_memory,
                dpu.foreign_pids,
                dpu.fault or slices.unclean.get((host, dpu.index), ""),
            )
