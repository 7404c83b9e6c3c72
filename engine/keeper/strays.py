"""Jobs to which the keeper has no line: its predecessor's, and those whose shepherd was killed."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError
from msgspec.structs import replace

from engine.keeper import processes
from engine.keeper.journal import Journal
from engine.keeper.loop import Loop, Timer
from engine.keeper.run import Run
from engine.keeper.shepherd import NOT_RUNG, exit_code
from engine.keeper.slate import Order, Slate

POLL_SECONDS = 0.25


class Strays:
    def __init__(self, loop: Loop, shepherds: set[int], finish: Callable[[Run], None]) -> None:
        self._loop = loop
        self._shepherds = shepherds
        self._finish = finish
        self._runs: dict[Run, bool] = {}  # whether its orphans fall to this keeper
        self._timer = Timer()

    def recover(self, slates: Path, journal: Journal, add: Callable[[Order], Run]) -> None:
        found = []
        for path in list(slates.iterdir()):
            slate = Slate(path)
            try:
                order, status, _ = slate.order(), slate.status(), slate.tending()
            except (DecodeError, UnicodeDecodeError):  # cut short, so its shepherd was not rung
                slate.close()
                continue
            name = (order.host, order.task.id, order.task.attempt)
            if status.text == NOT_RUNG or (not order.part and name in journal.ends):
                slate.close()
            else:
                found.append((order, slate))
        # The slate of a requeued job's earlier run may still be there, and it has ended.
        for order, slate in sorted(found, key=lambda pair: pair[0].task.attempt):
            self._take_over(add(order), slate, journal.boot)

    def add(self, run: Run, ours: bool) -> None:
        self._runs[run] = ours
        self._look_at(run)
        self._look_later()

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                for run, ours in self._runs.items():
                    if ours and run.status.pid == reaped[0] and run.status.exit_code is None:
                        run.hear(replace(run.status, exit_code=exit_code(reaped[1])))

    def _take_over(self, run: Run, slate: Slate, boot: str) -> None:
        run.take_over(slate)
        status = slate.status()
        if run.tending.boot != boot or status.ended is not None:
            run.status = status
            self._finish(run)
        else:
            run.begin()
            self.add(run, ours=False)

    def _look_later(self) -> None:
        if self._runs and not self._timer.callback:
            self._timer = self._loop.later(POLL_SECONDS, self._look)

    def _look(self) -> None:
        for run in list(self._runs):
            self._look_at(run)
        self._look_later()

    def _look_at(self, run: Run) -> None:
        assert run.slate
        shepherd = run.tree.find_shepherd()  # first: it writes the end, and then exits
        if (status := run.slate.status()).exit_code is not None or run.status.exit_code is None:
            run.hear(status)
        if status.ended is not None or not (shepherd or self._lives_on(run)):
            del self._runs[run]
            self._finish(run)

    def _lives_on(self, run: Run) -> bool:
        """Without a shepherd, clearing up after the first process falls to the keeper."""
        if self._runs[run] and sum(self._runs.values()) == 1:
            for orphan in self._loop.census().children[os.getpid()]:
                if orphan.pid not in self._shepherds and not orphan.dead:
                    run.tree.known[orphan.pid] = orphan.born
        members = [process for process in run.tree.members() if not process.dead]
        self.reap()
        if not run.tending.ending and all(process.pid != run.status.pid for process in members):
            processes.send(members, signal.SIGKILL)
        return bool(members)
