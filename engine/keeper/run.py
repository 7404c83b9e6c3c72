"""One run of a job, or a part of one: its steering, its time limit and its end."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from typing import Literal

from engine.keeper import processes
from engine.keeper.flock import Line
from engine.keeper.loop import Loop, Timer
from engine.keeper.shepherd import CLEARING_SECONDS
from engine.keeper.slate import Order, Slate, State, Status, Tending
from engine.keeper.tree import Tree
from engine.model.keeping import Action, DpuWish, Ended, Held, Noted, Started, Stopped

AnyReport = Started | Noted | Stopped | DpuWish | Ended
LOST = "its keeper was killed or its host restarted, so its exit code is not known"
IDLE = Timer()


class Run:
    def __init__(self, loop: Loop, order: Order, report: Callable[[Run, AnyReport], None]) -> None:
        task = order.task
        self.order = order
        self.key = (order.host, task.id, order.part)
        self.status = Status()
        self.tending = Tending(
            "swapped" if task.swapped else "active", None if task.dpu is None else "loaded"
        )
        self.tree = Tree(loop)
        self.line: Line | None = None
        self.slate: Slate | None = None  # None until it has begun
        self.output: int | None = None  # a part's
        self.notes: tuple[str, ...] = ()
        self.cpu_seconds = 0.0  # as last measured
        self.peak_memory = 0
        self.on_change: Callable[[], None] | None = None
        self._loop = loop
        self._report = report
        self._frozen = task.swapped
        self._limit = self._quieting = self._killing = IDLE

    @property
    def quieting(self) -> bool:
        """Its slice is over, and it has yet to say that it is quiet."""
        return self._quieting.callback is not None

    def take_over(self, slate: Slate) -> None:
        """From a keeper that was killed, perhaps halfway through a stop."""
        self.slate, self.tending = slate, slate.tending()
        self.tree.shepherd = (self.tending.shepherd, self.tending.seen)
        self._frozen = True

    def begin(self) -> None:
        """Its order is on the slate."""
        self._arm_limit()
        if self.tending.ending:
            self._killing = self._loop.later(self.order.program.grace, self._kill)

    def hear(self, status: Status) -> None:
        """From its shepherd."""
        before, self.status = self.status, status
        if status.pid and not before.pid:
            self.tree.known[status.pid] = status.seen
            if status.ended is None:
                self._report(self, Started(*self._name(), status.pid, status.started or 0.0))
                self._catch_up()
            self.note(status.note)
        if status.exit_code is not None and status.ended is None and not self.tending.ending:
            self._cancel_timers()
            self._killing = self._loop.later(CLEARING_SECONDS, self._kill)

    def note(self, text: str) -> None:
        if text and text not in self.notes:
            self.notes += (text,)
            self._report(self, Noted(*self._name(), text))

    def steer(self, action: Action) -> None:
        tending = self.tending
        if action == "cancel":
            self._end("cancelled")
        elif action == "suspend":
            self._enter("suspended")
        elif action == "run":
            self._enter("swapped" if tending.dpu == "asking" else "active")
        elif action == "load":
            if tending.dpu == "asking":
                tending.dpu = "loaded"
                self.save()
        elif tending.dpu != "released":
            self._swap()

    def wish(self, wanted: bool) -> None:
        """The job gives its DPU up, or asks for it again."""
        if wanted == (self.tending.dpu == "released"):
            self.tending.dpu = "asking" if wanted else "released"
            self._report(self, DpuWish(*self._name(), wanted))
            if self.tending.state != "suspended":
                self._enter("swapped" if wanted else "active")
            self.save()

    def fall_quiet(self) -> None:
        if self.quieting:
            self._enter("swapped")

    def save(self) -> None:
        if self.slate:
            self.slate.write(self.tending)
        if self.on_change:
            self.on_change()

    def held(self) -> Held:
        status, tending = self.status, self.tending
        started = status.started if status.pid else None
        return Held(*self._name(), tending.state, status.pid, started, tending.dpu, self.notes)

    def close(self, successor: str) -> Ended:
        self._cancel_timers()
        status, ending = self.status, self.tending.ending
        known, ran = status.exit_code is not None, bool(status.pid or not status.text)
        return Ended(
            *self._name(),
            cause=ending or ("exit" if known else "lost" if ran else "unstarted"),
            time=status.ended or time.time(),
            exit_code=status.exit_code,
            pid=status.pid,
            started=status.started if status.pid else None,
            cpu_seconds=max(status.cpu_seconds, self.cpu_seconds) + self.tending.charged_seconds,
            memory=max(status.memory, self.peak_memory) or None,
            text=status.text or ("" if known or ending else LOST),
            successor=successor,
        )

    def _name(self) -> tuple[str, int]:
        return self.order.task.id, self.order.task.attempt

    def _swap(self) -> None:
        if not (self.tending.handshake and self.tending.state == "active"):
            self._enter("swapped")
        elif not (self.quieting or self.tending.ending):
            self._quieting = self._loop.later(self.order.program.grace, self._swap_by_force)
            self.save()

    def _swap_by_force(self) -> None:
        self.note("was stopped without saying that it was quiet, after the grace time")
        self._enter("swapped")

    def _enter(self, state: State) -> None:
        tending, now = self.tending, time.monotonic()
        if tending.ending or self.status.exit_code is not None:
            return
        self._quieting.cancel()
        if tending.active_since is not None:
            tending.active_seconds += now - tending.active_since
        tending.state = state
        tending.active_since = now if state == "active" and self.slate else None
        self._arm_limit()
        self.save()
        if self.status.pid:
            self._catch_up()

    def _catch_up(self) -> None:
        """Brings the processes into the state that the job has been steered to."""
        if self.tending.ending:
            self.tree.thaw(signal.SIGXCPU if self.tending.ending == "limit" else signal.SIGTERM)
        elif self.tending.state != "active":
            self._frozen = True
            self.tree.freeze(lambda: self._report(self, Stopped(*self._name())))
        elif self._frozen:
            self._frozen = False
            self.tree.thaw()

    def _arm_limit(self) -> None:
        self._limit.cancel()
        limit, since = self.order.program.limit, self.tending.active_since
        if limit is not None and since is not None:
            left = limit - self.tending.active_seconds - (time.monotonic() - since)
            self._limit = self._loop.later(left, lambda: self._end("limit"))

    def _end(self, cause: Literal["cancelled", "limit"]) -> None:
        if self.tending.ending or self.status.exit_code is not None:
            return
        self._cancel_timers()
        self.tending.ending = cause
        self.save()
        self._killing = self._loop.later(self.order.program.grace, self._kill)
        if self.status.pid:
            self._catch_up()

    def _kill(self) -> None:
        self.tree.kill()
        if not self.status.pid and (shepherd := self.tree.find_shepherd()):
            processes.send([shepherd], signal.SIGKILL)  # it hangs, as on a dead mount

    def _cancel_timers(self) -> None:
        self._limit.cancel()
        self._quieting.cancel()
        self._killing.cancel()
        self.tree.leave()
