"""The keeper's shepherds. They are used again, since a fork costs more than a short job."""

from __future__ import annotations

import os
import resource
import socket
import time
from collections.abc import Callable
from pathlib import Path

from engine.keeper import processes
from engine.keeper.loop import Loop
from engine.keeper.shepherd import Shepherd
from engine.keeper.slate import SECTION, Slate, Status, decode_status
from engine.model.keeping import Account, Program

IDLE_SECONDS = 2
# A user's groups are looked up when a shepherd is made, so none takes new jobs for long.
FRESH_SECONDS = 30

Kind = tuple[Account, str, int | None]


class Line:
    """The keeper's end of the line to one shepherd."""

    def __init__(self, kind: Kind, pid: int, connection: socket.socket, slate: Slate) -> None:
        self.kind = kind
        self.pid = pid
        self.seen = processes.ticks_now()
        self.connection = connection
        self.slate = slate
        self.made = self.used = time.monotonic()
        # Given each status, and None if the shepherd dies.
        self.listener: Callable[[Status | None], None] | None = None

    def ring(self, output: int | None) -> None:
        if output is None:
            self.connection.send(b"!")
        else:
            socket.send_fds(self.connection, [b"!"], [output])


class Flock:
    def __init__(self, loop: Loop, slates: Path) -> None:
        self._loop = loop
        self._slates = slates
        self._idle: dict[Kind, list[Line]] = {}
        self.pids: set[int] = set()
        # The keeper needs two descriptors for each job. Jobs get the limits that it was given.
        self._file_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (self._file_limits[1],) * 2)

    def take(self, program: Program) -> Line:
        kind = (program.account, program.policy, program.priority)
        idle = self._idle.get(kind)
        return idle.pop() if idle else self._fork(kind)

    def give_back(self, line: Line) -> None:
        line.listener, line.used = None, time.monotonic()
        if line.used - line.made < FRESH_SECONDS:
            self._idle.setdefault(line.kind, []).append(line)
        else:
            self.dismiss(line)

    def dismiss(self, line: Line, keep_slate: bool = False) -> None:
        self._hang_up(line)
        line.slate.close(keep_slate)

    def thin(self, idle_seconds: float = IDLE_SECONDS) -> None:
        lines = [line for idle in self._idle.values() for line in idle]
        self._idle.clear()
        for line in lines:
            if time.monotonic() - line.used >= idle_seconds:
                self.dismiss(line)
            else:
                self._idle.setdefault(line.kind, []).append(line)

    def _fork(self, kind: Kind) -> Line:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            slate = Slate(self._slates / os.urandom(8).hex())
            try:
                pid = os.fork()
            except OSError:
                slate.close()
                raise
            if not pid:
                try:
                    Shepherd(theirs, slate, self._file_limits).serve()
                finally:
                    os._exit(0)
        ours.setblocking(False)
        line = Line(kind, pid, ours, slate)
        self.pids.add(pid)
        self._loop.watch(ours.fileno(), lambda: self._hear(line))
        return line

    def _hear(self, line: Line) -> None:
        try:
            data = line.connection.recv(SECTION)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not line.listener:
            self._idle[line.kind].remove(line)
            self.dismiss(line)
        elif data:
            line.listener(decode_status(data))
        else:
            self._hang_up(line)
            line.listener(None)

    def _hang_up(self, line: Line) -> None:
        self.pids.discard(line.pid)
        self._loop.unwatch(line.connection.fileno())
        line.connection.close()
