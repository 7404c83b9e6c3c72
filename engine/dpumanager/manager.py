"""The state machine's events: submissions, the passing of time, and what hosts report.

Call `advance` after each event or batch of events, then empty `out`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal

from engine.dpumanager.effects import Notice, Prepare, Signal, Start
from engine.dpumanager.entry import DpuKey, Entry, Grant
from engine.dpumanager.lanes import grant_for
from engine.dpumanager.scheduling import Pass, released_portions
from engine.dpumanager.state import Memory, Now, State
from engine.dpumanager.world import World
from engine.model.base import Link
from engine.model.jobs import Ageing, Job, JobState
from engine.model.keeping import Action, DpuWish, Ended, Held, Holdings, Noted, Report, Started
from engine.model.units import format_duration

LONGEST_DEFERRAL = 30.0  # seconds before a job that hooks keep rejecting is tried again


class Manager(State):
    def __init__(self, world: World, memory: Memory, entries: Iterable[Entry], now: Now) -> None:
        super().__init__(world, memory, entries)
        self.hooked = False  # hooks must see each job before it starts
        self.watched = False  # and after it ends, while it still holds its slots
        # Counts, since several things may hold lanes or starts back at once.
        self.lanes_paused = self.starts_paused = 0
        for entry in list(self.entries.values()):
            if entry.grant and entry.ledger is None:
                self._never_began(entry, now)

    def submit(self, entries: Sequence[Entry], now: Now) -> None:
        """Jobs of one demand. Nothing starts before `advance`, so `retract` can undo it."""
        first_of_kind = False
        for entry in entries:
            self.register(entry)
            first_of_kind |= self.wait(entry)
        # A new job takes nothing from anyone, so only it could start: look further if it might.
        if first_of_kind and Pass(self, now).placer.find(entries[0].demand):
            self.unsettled = True

    def retract(self, entries: Sequence[Entry], ageing: Ageing) -> None:
        for entry in entries:
            if entry.id in self.entries:
                self.withdraw(entry)
                self.unregister(entry)
            self.out.shown.pop(entry.id, None)
            self.out.stored.pop(entry.id, None)
        self.order.ageing = ageing

    def advance(self, now: Now) -> float | None:
        """Does all that is due. Returns the monotonic time at which to call it again."""
        for entry in [entry for entry, due in self.deferred.items() if due <= now.monotonic]:
            del self.deferred[entry]
            self.kinds.add(entry)
            self.unsettled = True
        lanes_allowed = not (self.lanes_paused or self.hooked or self.watched)
        self.lanes.review(lanes_allowed, now.monotonic)
        if self.unsettled and not self.starts_paused:
            self.unsettled = False
            Pass(self, now).run(lambda entry, grant: self._start(entry, grant, now))
        self.lanes.fill(lanes_allowed, now.monotonic)
        self.slices.advance(now.monotonic)
        waits = chain(self.deferred.values(), self.lanes.deadlines(), self.slices.deadlines())
        return min(waits, default=None)

    def _start(self, entry: Entry, grant: Grant, now: Now) -> None:
        self.begin(entry, grant)
        if self.hooked:
            self.out.effects.append(Prepare(entry))
        else:
            self._hand_over(entry, now)

    def _hand_over(self, entry: Entry, now: Now) -> None:
        entry.ledger = self.world.ledgers[entry.host]
        if entry.dpu and not self.slices.offer_turn(entry, now.monotonic):
            entry.state = "swapped"
        self.out.changed(entry)
        self.out.effects.append(Start(entry, entry.attempt))

    def prepared(
        self, entry: Entry, action: Literal["proceed", "requeue", "delete"], text: str, now: Now
    ) -> None:
        if entry.fate or (action == "proceed" and entry.host not in self.world.ledgers):
            self._never_began(entry, now)
        elif action == "proceed":
            self._hand_over(entry, now)
        elif action == "delete":
            self._fail(entry, f"a hook ended it: {text}", now.epoch)
        else:
            entry.rejections += 1
            self.put_back(entry, now.monotonic + min(entry.rejections, LONGEST_DEFERRAL))
            entry.reason = f"a hook refused its start: {text}"

    def _never_began(self, entry: Entry, now: Now) -> None:
        if entry.fate == "cancel":
            self.finish(entry, "cancelled", entry.reason, now.epoch)
        else:
            self.put_back(entry)

    def _fail(self, entry: Entry, reason: str, when: float) -> None:
        self.finish(entry, "failed", reason, when)
        self.out.effects.append(Notice(f"job {entry.id}: {reason}", Link(Job.table, entry.id)))

    def recalled(self, host: str, ids: Iterable[str], now: Now) -> None:
        for id in ids:
            if (entry := self.entries.get(id)) and entry.standby == host:
                self._never_began(entry, now)

    def cleaned(self, dpu: DpuKey, fault: str, now: Now) -> None:
        self.slices.cleaned(dpu, fault, now.monotonic)
        self.held.changed_hosts.add(dpu[0])
        self.unsettled = True

    def run_of(self, host: str, report: Report | Held) -> Entry | None:
        """The job that a host's report is about, unless it is about a run that we do not know."""
        entry = self.entries.get(report.id)
        if entry is None or entry.attempt != report.attempt or entry.host != host:
            return None
        return entry if entry.ledger is not None else None

    def reported(self, entry: Entry, report: Report, now: Now) -> None:
        """Anything but an end."""
        if entry.standby:
            self.begin(entry, grant_for(entry))
        if isinstance(report, Started):
            entry.pid, entry.started = report.pid, report.time
            self.out.changed(entry)
        elif isinstance(report, Noted):
            entry.notes += (report.text,)
            self.out.changed(entry)
        elif isinstance(report, DpuWish):
            self._dpu_wish(entry, report.wanted)
        else:
            self._stopped(entry)

    def _stopped(self, entry: Entry) -> None:
        self.slices.stopped(entry)
        if entry.state == "suspended" and not entry.released and released_portions(entry):
            entry.released = self.unsettled = True
            self.held.release(entry, released_portions(entry))
            self.out.changed(entry)

    def _dpu_wish(self, entry: Entry, wanted: bool) -> None:
        if entry.dpu is None:
            return
        self.slices.unload(entry)
        self.held.changed_hosts.add(entry.host)
        if wanted:
            entry.dpu_use, self.returning[entry] = "asking", None
        if entry.state != "suspended":
            entry.state = "swapped" if wanted else "active"
        self.unsettled = True
        self.out.changed(entry)

    def succeeded(self, host: str, successor: str) -> None:
        """A standby job has begun in the place of one that ended."""
        if (entry := self.entries.get(successor)) and entry.standby == host:
            self.begin(entry, grant_for(entry))

    def gone(self, entry: Entry) -> None:
        """Its processes have ended, so while hooks see to it others may have its DPU."""
        self.slices.unload(entry)
        self.returning.pop(entry, None)
        self.unsettled = True

    def ended(self, entry: Entry, report: Ended, now: Now) -> None:
        if entry.standby and report.cause != "cancelled":
            self.begin(entry, grant_for(entry))
        if entry.fate == "requeue":
            self.vacate(entry)
            self.forget_run(entry)
            self.wait(entry)
            return
        entry.exit_code, entry.pid = report.exit_code, report.pid or entry.pid
        entry.started = report.started or entry.started
        if entry.started:
            entry.cpu_seconds = max(report.cpu_seconds, entry.cpu_seconds or 0.0)
            entry.memory = report.memory or entry.memory
            self.lanes.job_ended(entry, report.time - entry.started, now.monotonic)
        state, reason = outcome(entry, report)
        if report.cause == "lost":
            self._fail(entry, reason, report.time)
        else:
            self.finish(entry, state, reason, report.time)

    def host_left(self, host: str) -> None:
        """Its jobs stay as they are, holding what they hold, until it is back."""
        self.world.ledgers.pop(host, None)
        self.slices.host_lost(host)
        self.unsettled = True

    def host_joined(self, holdings: Holdings, now: Now) -> None:
        """Settles the jobs that should be there, but for the ends: pass those to `ended`."""
        host = holdings.host
        self.world.ledgers[host] = holdings.ledger
        self.slices.host_lost(host)
        self.slices.forget_turns(host)
        self.unsettled = True
        listed = {self.run_of(host, held) for held in holdings.running}
        listed |= {self.run_of(host, end) for end in holdings.ended}
        lane = self.lanes.by_host.get(host)
        for entry in (*self.held.on_host[host], *(lane.jobs.values() if lane else ())):
            if entry in listed or entry.host != host or entry.ledger is None:
                continue
            if entry.ledger == holdings.ledger or entry.fate:
                self._never_began(entry, now)
            else:
                self._fail(entry, f"lost when {host} restarted; it may have run", now.epoch)
        for held in holdings.running:
            if found := self.run_of(host, held):
                self._found_running(found, held, now)

    def _found_running(self, entry: Entry, held: Held, now: Now) -> None:
        if entry.standby:
            self.begin(entry, grant_for(entry))
        entry.pid, entry.started, entry.notes = held.pid, held.started, held.notes
        if held.dpu == "loaded" and entry.dpu_use != "loaded":
            self.slices.load(entry)
            if not entry.resuming:
                self.returning.pop(entry, None)
        elif held.dpu in ("released", "asking"):
            self._dpu_wish(entry, held.dpu == "asking")
        if entry.dpu_use == "loaded":
            has_turn = held.state == "active" and self.slices.offer_turn(entry, now.monotonic)
            if entry.state != "suspended":
                entry.state = "active" if has_turn else "swapped"
            elif turns := self.slices.holding(entry):
                turns.leaving = True
        self.out.changed(entry)
        self.out.effects.append(Signal(entry, self.steering(entry)))

    def steering(self, entry: Entry) -> Action:
        """What brings a job's processes to the state that it has here."""
        if entry.fate:
            return "cancel"
        if entry.state == "suspended":
            return "suspend"
        turns = self.slices.holding(entry)
        return "swap" if entry.state == "swapped" or (turns and turns.leaving) else "run"


def outcome(entry: Entry, report: Ended) -> tuple[JobState, str]:
    if report.cause == "cancelled":
        return "cancelled", entry.reason if entry.fate else report.text
    if report.cause == "limit":
        limit = entry.demand.limit
        return "failed", "it passed its time limit" + (
            f" of {format_duration(limit)}" if limit else ""
        )
    return "done" if report.exit_code == 0 else "failed", report.text
