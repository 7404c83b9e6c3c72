"""Standby jobs, which keep the head out of the cycle when jobs are very short.

While the jobs at the front of the queue are alike and end at once, each of their hosts is given
the next ones, and starts one whenever another ends. They are taken back as soon as anything else
should go first, a host has a slot to spare, or a lane stops moving.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from engine.dpumanager.allotments import Allotments
from engine.dpumanager.effects import Outbox, Start, TakeBack
from engine.dpumanager.entry import Demand, Entry, Grant
from engine.dpumanager.order import HELD, Kinds
from engine.dpumanager.world import World
from engine.nodes import spec

BRIEF = 0.1  # seconds: a job that took longer gains nothing by a lane
STALLED = 0.25  # seconds without an end, after which a lane is taken back
DEPTH = 96


def may_stand_by(demand: Demand) -> bool:
    parts = spec.parse(demand.nodes)
    return not (demand.needs_dpu or demand.requirement) and len(parts) == parts[0].count == 1


def grant_for(entry: Entry) -> Grant:
    return Grant(((entry.standby, entry.slots),))


@dataclass
class Lane:
    jobs: dict[str, Entry] = field(default_factory=dict)
    moved: float = 0.0
    closing: bool = False


class Lanes:
    """All lanes carry one kind of job. Times here are monotonic."""

    def __init__(self, world: World, kinds: Kinds, held: Allotments, out: Outbox) -> None:
        self._world = world
        self._kinds = kinds
        self._held = held
        self._out = out
        self.by_host: dict[str, Lane] = {}
        self._demand: Demand | None = None
        self._brisk: dict[str, Demand] = {}  # hosts on which a brief job has just ended

    def restore(self, entry: Entry) -> None:
        self.by_host.setdefault(entry.standby, Lane(closing=True)).jobs[entry.id] = entry

    def remove(self, entry: Entry) -> None:
        lane = self.by_host[entry.standby]
        del lane.jobs[entry.id]
        if not lane.jobs:
            del self.by_host[entry.standby]
        entry.standby = ""

    def job_ended(self, entry: Entry, seconds: float, now: float) -> None:
        if seconds < BRIEF:
            self._brisk[entry.host] = entry.demand
            if lane := self.by_host.get(entry.host):
                lane.moved = now

    def close(self, host: str) -> None:
        lane = self.by_host[host]
        if not lane.closing:
            lane.closing = True
            self._out.effects.append(TakeBack(host, tuple(lane.jobs)))

    def close_all(self) -> None:
        for host in self.by_host:
            self.close(host)

    def review(self, allowed: bool, now: float) -> None:
        """Closes the lanes that should not go on."""
        if not self.by_host:
            return
        rival = self._rival()
        for host, lane in self.by_host.items():
            if not lane.closing and not (
                allowed
                and self._open_to(host)
                and now < lane.moved + STALLED
                and all(entry.order < rival for entry in lane.jobs.values())
            ):
                self.close(host)

    def fill(self, allowed: bool, now: float) -> None:
        brisk, self._brisk = self._brisk, {}
        if not (allowed and brisk and self._kinds.firsts):
            return
        if all(lane.closing for lane in self.by_host.values()):
            self._demand = self._kinds.firsts[0].demand
        rival = self._rival()
        for host, demand in brisk.items():
            lane = self.by_host.get(host) or Lane(moved=now)
            if demand != self._demand or lane.closing or len(lane.jobs) > DEPTH * 2 // 3:
                continue
            if not (may_stand_by(demand) and self._open_to(host)):
                continue
            for entry in self._kinds.take(demand, DEPTH - len(lane.jobs), rival):
                entry.standby, entry.ledger = host, self._world.ledgers[host]
                lane.jobs[entry.id] = self._out.stored[entry.id] = entry
                self._out.effects.append(Start(entry, entry.attempt, standby=True))
                self.by_host[host] = lane

    def _rival(self) -> bytes:
        """The place of the first job of another kind."""
        others = (first for first in self._kinds.firsts if first.demand != self._demand)
        return next((first.order for first in others), HELD)

    def _open_to(self, host: str) -> bool:
        world, demand = self._world, self._demand
        partition = world.partitions.get(demand.partition) if demand else None
        if not demand or not partition or partition.stopped or world.reservations:
            return False
        row = world.hosts.get(host)
        return (
            row is not None
            and host in partition.members
            and self._held.used[host] <= row.slots
            and spec.parse(demand.nodes)[0].takes(row.properties, row.slots)
            and not world.outage(host, partition)
            and not world.denial(partition, demand.user)
        )

    def deadlines(self) -> Iterator[float]:
        return (lane.moved + STALLED for lane in self.by_host.values() if not lane.closing)
