"""Which processes are a job's, and stopping, continuing and killing them all."""

from __future__ import annotations

import signal
from collections.abc import Callable

from engine.keeper import processes
from engine.keeper.loop import Loop, Timer
from engine.keeper.processes import Process

FIRST_PAUSE = 0.002
# By then a process that has its SIGSTOP and has not stopped is in the kernel, and stops on return.
LONGEST_PAUSE = 0.25


class Tree:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._retry = Timer()
        self.shepherd: tuple[int, int] | None = None  # a pid, and a tick at which it had it
        # The same of the members last seen: the way back to them if the shepherd is killed.
        self.known: dict[int, int] = {}

    def find_shepherd(self) -> Process | None:
        found = processes.find(*self.shepherd) if self.shepherd else None
        return found if found and not found.dead else None

    def members(self) -> list[Process]:
        census = self._loop.census()
        roots = [
            process
            for pid, seen in self.known.items()
            if (process := census.by_pid.get(pid)) and process.born <= seen
        ]
        if shepherd := self.find_shepherd():
            roots += census.children[shepherd.pid]
        else:
            # A job has sessions of its own, and no stranger can join one.
            sessions = {process.session for process in roots}
            roots += [process for process in census.by_pid.values() if process.session in sessions]
        members = census.trees(roots)
        self.known = {process.pid: process.born for process in members}
        return members

    def freeze(self, done: Callable[[], object], pause: float = FIRST_PAUSE) -> None:
        """Goes over the tree until it finds all stopped, since one may fork meanwhile."""
        self._retry.cancel()
        before = self.known
        moving = [p for p in self.members() if p.state not in b"Tt" and not p.dead]
        processes.send(moving, signal.SIGSTOP)
        if not moving or (pause >= LONGEST_PAUSE and all(p.pid in before for p in moving)):
            done()
        else:
            longer = min(2 * pause, LONGEST_PAUSE)
            self._retry = self._loop.later(pause, lambda: self.freeze(done, longer))

    def thaw(self, *first: int) -> None:
        """Children first, so that no parent finds a child stopped."""
        self._retry.cancel()
        processes.send(reversed(self.members()), *first, signal.SIGCONT)

    def kill(self) -> None:
        """Again and again, until `leave`."""
        self._retry.cancel()
        processes.send(self.members(), signal.SIGKILL)
        if shepherd := self.find_shepherd():
            processes.send([shepherd], signal.SIGCONT)  # its user may have stopped it
        self._retry = self._loop.later(LONGEST_PAUSE, self.kill)

    def leave(self) -> None:
        self._retry.cancel()
