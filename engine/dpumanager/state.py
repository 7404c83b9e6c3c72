"""Where each job is, and the moves between those places."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import field

from engine.dpumanager.allotments import Allotments
from engine.dpumanager.effects import Outbox
from engine.dpumanager.entry import DpuKey, Entry, Grant
from engine.dpumanager.lanes import Lanes
from engine.dpumanager.order import ENDED as ENDED_ZONE
from engine.dpumanager.order import HELD, STARTED, Kinds, Order
from engine.dpumanager.slices import Slices
from engine.dpumanager.world import World
from engine.model.base import Record
from engine.model.jobs import Ageing, JobState

IN_LINE = "waiting its turn"


class Now(NamedTuple):
    epoch: float
    monotonic: float


class Memory(Record, frozen=True):
    """All that must be stored besides the entries."""

    ageing: Ageing = field(default_factory=Ageing)
    sequence: int = 0
    unclean: tuple[tuple[DpuKey, str], ...] = ()


class State:
    def __init__(self, world: World, memory: Memory, entries: Iterable[Entry]) -> None:
        self.world = world
        self.out = Outbox()
        self.order = Order(memory.ageing, memory.sequence)
        self.kinds = Kinds()
        self.held = Allotments()
        self.slices = Slices(world, self.out, dict(memory.unclean))
        self.lanes = Lanes(world, self.kinds, self.held, self.out)
        self.entries: dict[str, Entry] = {}  # those that have not ended
        self.arrays: dict[str, dict[str, Entry]] = {}
        self.deferred: dict[Entry, float] = {}  # queued, but passed over until a monotonic time
        self.returning: dict[Entry, None] = {}  # running, and want a DPU or resources back
        self.unsettled = True  # something may be able to start
        self._dependents: dict[str, dict[Entry, None]] = {}
        for entry in sorted(entries, key=lambda entry: entry.order):
            self._restore(entry)

    @property
    def memory(self) -> Memory:
        return Memory(self.order.ageing, self.order.sequence, tuple(self.slices.unclean.items()))

    def _restore(self, entry: Entry) -> None:
        self.register(entry)
        if entry.grant:
            self.held.take(entry)
            if entry.dpu_use == "loaded":
                self.slices.load(entry)
            if entry.resuming or entry.dpu_use == "asking":
                self.returning[entry] = None
        elif entry.state == "queued":
            self.order.jobs.add(entry)
            if entry.standby:
                self.lanes.restore(entry)
            else:
                self.kinds.add(entry)

    def register(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        if entry.index is not None:
            self.arrays.setdefault(entry.array, {})[entry.id] = entry
        for id in entry.after:
            self._dependents.setdefault(id, {})[entry] = None

    def unregister(self, entry: Entry) -> None:
        del self.entries[entry.id]
        if entry.index is not None:
            tasks = self.arrays[entry.array]
            del tasks[entry.id]
            if not tasks:
                del self.arrays[entry.array]
        for id in entry.after:
            if dependents := self._dependents.get(id):
                dependents.pop(entry, None)

    def wait(self, entry: Entry) -> bool:
        """Into the order, if it is free. Returns whether it is the first of its kind there."""
        self.out.changed(entry)
        if entry.held or entry.after:
            entry.state, entry.order = "held", HELD + entry.number.to_bytes(6)
            entry.order += (entry.index or 0).to_bytes(4)
            entry.reason = "on hold" if entry.held else f"waits for job {', '.join(entry.after)}"
            return False
        entry.state, entry.reason = "queued", IN_LINE
        self.order.enter(entry)
        return self.kinds.add(entry)

    def withdraw(self, entry: Entry) -> None:
        """Out of the order, if it is in it."""
        if entry.state == "queued":
            self.order.jobs.remove(entry)
            if entry.standby:
                self.lanes.remove(entry)
            elif self.deferred.pop(entry, None) is None:
                self.kinds.discard(entry)

    def begin(self, entry: Entry, grant: Grant) -> None:
        self.withdraw(entry)
        entry.grant, entry.state, entry.reason = grant, "active", ""
        entry.order = self.order.key(STARTED)
        self.held.take(entry)
        if key := entry.dpu:
            if not entry.demand.pmem:
                entry.pmem = next(d.memory for d in self.world.dpus[key[0]] if d.index == key[1])
            self.slices.load(entry)
        self.out.shown[entry.id] = entry

    def vacate(self, entry: Entry) -> None:
        """Gives back all that a job holds, wherever it is."""
        self.unsettled = True
        if not entry.grant:
            self.withdraw(entry)
            return
        self.held.give_back(entry)
        if entry.dpu_use:
            self.slices.unload(entry)
        self.returning.pop(entry, None)

    def forget_run(self, entry: Entry) -> None:
        entry.attempt += 1
        entry.grant = entry.ledger = entry.dpu_use = None
        entry.started = entry.ended = entry.cpu_seconds = None
        entry.exit_code = entry.pid = entry.memory = None
        entry.released = entry.resuming = False
        entry.fate, entry.notes = "", ()

    def put_back(self, entry: Entry, until: float | None = None) -> None:
        """It was started or put on standby, but never began."""
        if entry.standby:
            self.lanes.remove(entry)
        else:
            self.vacate(entry)
            self.order.put_back(entry)
        self.forget_run(entry)
        entry.state, entry.reason = "queued", IN_LINE
        if until is None:
            self.kinds.add(entry)
        else:
            self.deferred[entry] = until
        self.unsettled = True
        self.out.changed(entry)

    def finish(self, entry: Entry, state: JobState, reason: str, when: float) -> None:
        """Ends a job, and with it those that can then never start."""
        ending = deque([(entry, state, reason)])
        while ending:
            entry, state, reason = ending.popleft()
            if entry.id not in self.entries:
                continue
            self.vacate(entry)
            self.unregister(entry)
            entry.state, entry.reason, entry.ended, entry.fate = state, reason, when, ""
            entry.order = self.order.key(ENDED_ZONE)
            self.out.changed(entry)
            if not self._dependents:
                continue
            for id in filter(None, (entry.id, entry.array)):
                if state != "done":
                    cause = broken_dependency(entry)
                    ending += ((e, "cancelled", cause) for e in self._dependents.pop(id, ()))
                elif id not in self.arrays:
                    self._free_dependents(id)

    def _free_dependents(self, id: str) -> None:
        for dependent in self._dependents.pop(id, ()):
            dependent.after = tuple(other for other in dependent.after if other != id)
            self.wait(dependent)


def broken_dependency(entry: Entry) -> str:
    outcome = "failed" if entry.state == "failed" else "was cancelled"
    return f"it was to follow job {entry.id}, which {outcome}"
