"""The keeper's side of the handshake; `handshake.py` is the job's, and says what the words mean.

A call is a connection, a word and a one-word answer. The caller is known by its place in a tree.
"""

from __future__ import annotations

import os
import socket
from contextlib import suppress
from pathlib import Path

from engine.keeper import processes
from engine.keeper.loop import Loop
from engine.keeper.run import Run
from engine.keeper.runs import Runs
from engine.wire import unix

CALLS_PER_JOB = 64


class Channel:
    def __init__(self, loop: Loop, path: Path, runs: Runs) -> None:
        self._loop = loop
        self._runs = runs
        self._calls: dict[Run, dict[socket.socket, bytes]] = {}  # with the word, once it has come
        self._listener = unix.listen(path, 0o666 if os.getuid() == 0 else 0o600)
        self._listener.setblocking(False)
        loop.watch(self._listener.fileno(), self._accept)

    def ended(self, run: Run) -> None:
        for call in list(self._calls.get(run, ())):
            self._hang_up(run, call)

    def _accept(self) -> None:
        call = self._listener.accept()[0]
        call.setblocking(False)
        run = self._run_of(unix.peer(call)[0])
        if run is None or len(self._calls.get(run, ())) >= CALLS_PER_JOB:
            with call, suppress(OSError):
                call.send(b"busy\n" if run else b"stranger\n")
            return
        self._calls.setdefault(run, {})[call] = b""
        run.on_change = lambda: self._answer_all(run)
        self._loop.watch(call.fileno(), lambda: self._hear(run, call))

    def _run_of(self, pid: int) -> Run | None:
        roots = {}
        for run in self._runs.by_key.values():
            if run.tending.dpu:
                roots[run.tending.shepherd] = (run, run.tending.seen)
                roots[run.status.pid or 0] = (run, run.status.seen)
        while process := processes.read(pid):
            if pid in roots and process.born <= roots[pid][1]:
                return roots[pid][0]
            pid = process.parent
        return None

    def _hear(self, run: Run, call: socket.socket) -> None:
        try:
            word = call.recv(32).strip()
        except BlockingIOError:
            return
        except OSError:
            word = b""
        if word == b"quiet":
            run.fall_quiet()
        elif word in (b"release", b"acquire"):
            run.wish(word == b"acquire")
        elif word == b"join":
            run.tending.handshake = True
            run.save()
        elif word not in (b"over", b"wait"):
            self._hang_up(run, call)
            return
        self._calls[run][call] = word
        self._answer_all(run)

    def _answer_all(self, run: Run) -> None:
        for call, word in list(self._calls.get(run, {}).items()):
            if answer := _answer(run, word):
                with suppress(OSError):
                    call.send(answer)
                self._hang_up(run, call)

    def _hang_up(self, run: Run, call: socket.socket) -> None:
        self._loop.unwatch(call.fileno())
        call.close()
        del self._calls[run][call]
        if not self._calls[run]:
            del self._calls[run]


def _answer(run: Run, word: bytes) -> bytes:
    """Nothing, if the caller is to wait."""
    if word in (b"over", b"wait"):
        return b"yes\n" if run.quieting else b"no\n" if word == b"over" else b""
    if word in (b"quiet", b"acquire"):
        return b"yes\n" if run.tending.state == "active" or run.tending.ending else b""
    return word and b"yes\n"
