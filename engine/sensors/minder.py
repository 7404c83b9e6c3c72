"""The process that runs one machine's sensors, so that no output of theirs can slow the agent.

It reads `RunSensors` from standard input and writes `SensorList` and `SensorReport` to standard
output. When its input closes, however the agent ended, it ends everything below it.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.model.base import Message
from engine.model.sensing import RunSensors, SensorList
from engine.runtime import kernel
from engine.sensors import process, strays, trust
from engine.sensors.life import Life
from engine.wire import frames

SCAN_PERIOD = 1.0
POLL_MILLISECONDS = 500  # silence is news too: a sensor may hang, or be due to start again
GATHER = 0.005  # a sensor writes a line at a time; they are read together


class Minder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wanted: dict[str, tuple[str, ...]] = {}
        self._listed: dict[str, tuple[str, ...]] = {}
        self._versions: dict[str, object] = {}  # by file
        self._lives: dict[tuple[str, str], Life] = {}  # by host and file
        self._next_scan = 0.0

    @property
    def pipes(self) -> list[int]:
        return [pipe for life in self._lives.values() for pipe in life.pipes]

    def assign(self, order: RunSensors) -> None:
        self._wanted[order.host] = order.names
        self._next_scan = 0.0

    def step(self, now: float) -> Iterator[Message]:
        before = self._running()
        if now >= self._next_scan:
            self._next_scan = now + SCAN_PERIOD
            yield from self._scan()
            before = self._clean_up(before)
        yield from filter(None, (life.step(now) for life in self._lives.values()))
        strays.reap(self._clean_up(before))

    def close(self) -> None:
        for running in self._running():
            running.kill()
        strays.kill(())

    def _running(self) -> set[process.Process]:
        return {life.process for life in self._lives.values() if life.process}

    def _clean_up(self, before: set[process.Process]) -> set[process.Process]:
        if before - (running := self._running()):
            strays.kill(running)
        return running

    def _scan(self) -> Iterator[SensorList]:
        names = {name for wanted in self._wanted.values() for name in wanted}
        found = {name: seen for name in names if (seen := _version(self._folder / name))}
        for host, name in list(self._lives):
            if found.get(name) != self._versions[name] or name not in self._wanted[host]:
                self._lives.pop((host, name)).close()
        self._versions = dict(found)
        for host, wanted in self._wanted.items():
            present = tuple(name for name in wanted if name in found)
            if present != self._listed.get(host):
                self._listed[host] = present
                yield SensorList(host, present)
            for name in present:
                if (host, name) not in self._lives:
                    self._lives[host, name] = Life(self._folder / name, host, found[name][0])


def _version(path: Path) -> tuple[str, tuple[int, ...]] | None:
    """The objection to running the file, if any, and what changes when it is edited."""
    if not os.path.lexists(path):
        return None
    stamp: tuple[int, ...] = ()
    with suppress(OSError):
        status = path.stat()
        stamp = status.st_ino, status.st_size, status.st_ctime_ns
    return trust.objection(path), stamp


def _serve(minder: Minder) -> None:
    unpacker = frames.Unpacker(frames.REQUEST_LIMIT)
    exits, on_exit = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(on_exit, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        poll = select.poll()
        for pipe in (0, exits, *minder.pipes):
            poll.register(pipe, select.POLLIN)
        ready = dict(poll.poll(POLL_MILLISECONDS))
        time.sleep(GATHER)
        if exits in ready:
            os.read(exits, process.CHUNK)
        if 0 in ready:
            if not (data := os.read(0, process.CHUNK)):
                return
            for frame in unpacker.feed(data):
                minder.assign(frame.decoded(RunSensors))
        for message in minder.step(time.monotonic()):
            sys.stdout.buffer.write(frames.pack(frames.Frame(0, type(message).__name__, message)))
            sys.stdout.buffer.flush()


def main(folder: str) -> None:
    kernel.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    minder = Minder(Path(folder))
    try:
        with suppress(BrokenPipeError):
            _serve(minder)
    finally:
        minder.close()


if __name__ == "__main__":
    main(sys.argv[1])
