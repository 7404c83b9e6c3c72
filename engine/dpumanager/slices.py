"""The jobs that are loaded on each DPU take turns, and an emptied DPU is cleaned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from engine.dpumanager.effects import Clean, Notice, Outbox, Signal
from engine.dpumanager.entry import DpuKey, Entry
from engine.dpumanager.world import World
from engine.model.base import Link
from engine.model.jobs import Dpu

RESET_AGAIN = 60.0  # seconds after a reset that failed


def dpu_link(key: DpuKey) -> Link:
    return Link(Dpu.table, f"{key[0]}/dpu{key[1]}")


@dataclass
class Turns:
    loaded: list[Entry] = field(default_factory=list)  # whose turn is next comes first
    active: Entry | None = None
    since: float = 0.0
    leaving: bool = False  # the active job has been told to stop, and has not yet

    @property
    def next(self) -> Entry | None:
        waiting = (e for e in self.loaded if e.state == "swapped" and e is not self.active)
        return next((entry for entry in waiting if not entry.fate), None)


class Slices:
    """Times here are monotonic."""

    def __init__(self, world: World, out: Outbox, unclean: dict[DpuKey, str]) -> None:
        self._world = world
        self._out = out
        self.turns: dict[DpuKey, Turns] = {}  # of the DPUs that have jobs
        self.unclean = unclean  # those that await a reset, and why the last one failed
        self._reset_at: dict[DpuKey, float] = dict.fromkeys(unclean, 0.0)  # unless one is running

    def loaded(self, key: DpuKey) -> list[Entry]:
        return turns.loaded if (turns := self.turns.get(key)) else []

    def load(self, entry: Entry) -> None:
        assert entry.dpu
        entry.dpu_use = "loaded"
        turns = self.turns.setdefault(entry.dpu, Turns())
        # Ahead of the job that is having its turn, which goes last.
        turns.loaded.insert(len(turns.loaded) - bool(turns.active), entry)

    def unload(self, entry: Entry) -> None:
        if entry.dpu_use != "loaded" or not (key := entry.dpu):
            return
        entry.dpu_use = "released"
        turns = self.turns[key]
        turns.loaded.remove(entry)
        if turns.active is entry:
            turns.active, turns.leaving = None, False
        if not turns.loaded:
            del self.turns[key]
            if self._world.settings.reset:
                self.unclean[key], self._reset_at[key] = "", 0.0

    def offer_turn(self, entry: Entry, now: float) -> bool:
        """Gives a loaded job the slice, unless another has it."""
        assert entry.dpu
        turns = self.turns[entry.dpu]
        if turns.active is None:
            turns.active, turns.since, turns.leaving = entry, now, False
            turns.loaded.remove(entry)
            turns.loaded.append(entry)
        return turns.active is entry

    def holding(self, entry: Entry) -> Turns | None:
        """Its DPU's turns, if the job has the slice."""
        turns = self.turns.get(entry.dpu) if entry.dpu else None
        return turns if turns and turns.active is entry else None

    def stopped(self, entry: Entry) -> None:
        if (turns := self.holding(entry)) and turns.leaving:
            turns.active, turns.leaving = None, False
            if entry.state == "active":
                entry.state = "swapped"
                self._out.shown[entry.id] = entry

    def forget_turns(self, host: str) -> None:
        """The host is about to say who is running."""
        for key, turns in self.turns.items():
            if key[0] == host:
                turns.active, turns.leaving = None, False

    def host_lost(self, host: str) -> None:
        self._reset_at.update((key, 0.0) for key in self.unclean if key[0] == host)

    def cleaned(self, key: DpuKey, fault: str, now: float) -> None:
        if fault != self.unclean.get(key, fault):
            link = dpu_link(key)
            change = f"is out of service: {fault}" if fault else "is back in service"
            self._out.effects.append(Notice(f"{link.key} {change}", link))
        if fault:
            self.unclean[key], self._reset_at[key] = fault, now + RESET_AGAIN
        else:
            self.unclean.pop(key, None)
            self._reset_at.pop(key, None)

    def reset_soon(self) -> None:
        self._reset_at = dict.fromkeys(self._reset_at, 0.0)

    def advance(self, now: float) -> None:
        for key, turns in self.turns.items():
            if key[0] not in self._world.ledgers:
                continue
            if turns.active is None and (entry := turns.next):
                self.offer_turn(entry, now)
                entry.state = "active"
                self._out.shown[entry.id] = entry
                self._out.effects.append(Signal(entry, "run"))
            elif turns.active and (end := self.slice_end(turns)) is not None and end <= now:
                turns.leaving = True
                self._out.effects.append(Signal(turns.active, "swap"))
        for key, due in list(self._reset_at.items()):
            if due <= now and key[0] in self._world.ledgers:
                del self._reset_at[key]
                self._out.effects.append(Clean(key))

    def slice_end(self, turns: Turns) -> float | None:
        """A job alone is never stopped, nor one that is ending."""
        if turns.active and turns.next and not (turns.leaving or turns.active.fate):
            return turns.since + self._world.settings.slice_ms / 1000
        return None

    def deadlines(self) -> Iterator[float]:
        in_touch = self._world.ledgers
        for key, turns in self.turns.items():
            if key[0] in in_touch and (end := self.slice_end(turns)) is not None:
                yield end
        yield from (due for key, due in self._reset_at.items() if key[0] in in_touch)
