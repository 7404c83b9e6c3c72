"""PSE_FILESYSTEM: whether file systems are mounted, and answer."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable

CHECK_SECONDS = 5
HUNG_SECONDS = 10


class Probe:
    """Asks a mount in a thread of its own, since a dead one never lets go of its caller."""

    def __init__(self, point: str, now: float, was_dead: bool) -> None:
        self._started = now
        self._dead = was_dead
        self._thread = threading.Thread(target=self._ask, args=(point,), daemon=True)
        self._thread.start()

    def _ask(self, point: str) -> None:
        try:
            os.statvfs(point)
        except OSError as error:
            # That the agent may not look inside says nothing of the jobs' users.
            self._dead = not isinstance(error, PermissionError)
        else:
            self._dead = False

    @property
    def waiting(self) -> bool:
        return self._thread.is_alive()

    def dead(self, now: float) -> bool:
        return self._dead or (self.waiting and now - self._started >= HUNG_SECONDS)


class FileSystems:
    def __init__(self, mounts: Callable[[], dict[str, str]]) -> None:
        self._mounts = mounts
        self._points: dict[str, list[str]] = {}  # by the mount's source, and by the point itself
        self._read = float("-inf")
        self._probes: dict[str, Probe] = {}
        self._probed: set[str] = set()

    def refresh(self) -> None:
        """The next question is answered from a new look."""
        self._read = float("-inf")

    def missing(self, required: Iterable[str], now: float) -> tuple[str, ...]:
        return tuple(name for name in required if not self._present(name, now))

    def _present(self, name: str, now: float) -> bool:
        if now - self._read >= CHECK_SECONDS:
            self._read_mounts(now)
        return any(self._answers(point, now) for point in self._points.get(_plain(name), ()))

    def _read_mounts(self, now: float) -> None:
        self._read, self._points, self._probed = now, {}, set()
        mounts = self._mounts()
        for point, source in mounts.items():
            self._points[point] = [point]
            if ":" in source:
                self._points.setdefault(_plain(source), []).append(point)
        self._probes = {point: probe for point, probe in self._probes.items() if point in mounts}

    def _answers(self, point: str, now: float) -> bool:
        probe = self._probes.get(point)
        if probe is None or not (point in self._probed or probe.waiting):
            probe = self._probes[point] = Probe(point, now, bool(probe and probe.dead(now)))
            self._probed.add(point)
        return not probe.dead(now)


def _plain(name: str) -> str:
    """Without a last or doubled slash, and with the server's name in small letters."""
    server, slash, path = name.partition("/")
    return server.lower() + os.path.normpath(slash + path.lstrip("/"))
