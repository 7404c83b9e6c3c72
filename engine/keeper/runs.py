"""All that runs on the machine: starting it, and taking note of its end."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from engine.keeper.flock import Flock
from engine.keeper.home import Home
from engine.keeper.journal import Journal
from engine.keeper.loop import Loop
from engine.keeper.run import AnyReport, Run
from engine.keeper.slate import Order, Status
from engine.keeper.strays import Strays
from engine.keeper.supplies import Supplies
from engine.model.keeping import Ended

RETRY_SECONDS = 1.0


class Runs:
    def __init__(
        self,
        loop: Loop,
        home: Home,
        report: Callable[[Run, AnyReport], None],
        successor: Callable[[Order], Order | None],
    ) -> None:
        """`successor` gives what is to start in the place of a job that has ended."""
        self.by_key: dict[tuple[str, str, str], Run] = {}
        self.journal = Journal(home.journal)
        self.cpu_seconds: dict[str, float] = defaultdict(float)  # by host, since its last sample
        self._loop = loop
        self._home = home
        self._report = report
        self._successor = successor
        self._supplies = Supplies(home)
        self._flock = Flock(loop, home.slates)
        self._strays = Strays(loop, self._flock.pids, self._finish)

    def recover(self) -> None:
        self._strays.recover(self._home.slates, self.journal, self._add)

    def start(self, order: Order) -> None:
        self._begin(self._add(order))

    def seal(self) -> None:
        """Puts all that has begun on the disk, so that a reboot leaves no doubt about the rest."""
        with suppress(OSError):
            self.journal.seal(*self._home.slates.iterdir(), self._home.slates)

    def tidy(self) -> None:
        self._strays.reap()
        self._flock.thin()
        self._supplies.sweep(run.order for run in self.by_key.values())
        self.journal.tidy()

    def close(self) -> None:
        self._flock.thin(0)
        self.tidy()

    def _add(self, order: Order) -> Run:
        run = Run(self._loop, order, self._report)
        self.by_key[run.key] = run
        return run

    def _begin(self, run: Run) -> None:
        """A host that is short of disk, memory or processes makes jobs wait, not fail."""
        if run.tending.ending:
            self._finish(run)
            return
        try:
            self._hand_over(run)
        except OSError as error:
            run.note(f"had to wait for {run.order.host}: {error.strerror}")
            self._loop.later(RETRY_SECONDS, lambda: self._begin(run))

    def _hand_over(self, run: Run) -> None:
        order, tending = run.order, run.tending
        self.journal.unseal()
        self._supplies.furnish(order)
        line, output = self._flock.take(order.program), None
        tending.boot, tending.shepherd, tending.seen = self.journal.boot, line.pid, line.seen
        tending.active_since = time.monotonic() if tending.state == "active" else None
        try:
            output = self._supplies.open_output(order)
            line.slate.begin(order, tending)
            line.ring(output)
            if order.part:
                run.output, output = output, None
        except OSError:
            tending.active_since = None
            self._flock.dismiss(line)
            raise
        finally:
            if output is not None:
                os.close(output)
        line.listener = lambda status: self._hear(run, status)
        run.line, run.slate, run.tree.shepherd = line, line.slate, (line.pid, line.seen)
        run.begin()

    def _hear(self, run: Run, status: Status | None) -> None:
        if status is None:
            with suppress(ChildProcessError):  # once it is reaped, its children are the keeper's
                os.waitpid(run.tending.shepherd, 0)
            run.line = None
            self._strays.add(run, ours=True)
            return
        run.hear(status)
        if status.ended is not None:
            self._finish(run)

    def _finish(self, run: Run) -> None:
        order, status = run.order, run.status
        del self.by_key[run.key]
        successor = self._successor(order)
        end = run.close(successor.task.id if successor else "")
        self.cpu_seconds[order.host] += max(0, status.cpu_seconds - run.cpu_seconds)
        recorded = bool(order.part) or self.journal.add(order.host, end)
        if run.line and recorded and status.pid:
            self._flock.give_back(run.line)
        elif run.line:
            self._flock.dismiss(run.line, keep_slate=not recorded)
        elif run.slate:
            run.slate.close(keep=not recorded)
        self._report(run, end)
        if successor:
            self._supplies.pass_output_on(order, successor)
            self.start(successor)
        self._date_output(order, end)

    def _date_output(self, order: Order, end: Ended) -> None:
        if end.started and end.time - end.started > 1 and not order.part:
            self._supplies.date_output(end.id)
