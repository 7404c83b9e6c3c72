"""The ends that the head has not stored yet, as lines of JSON after one that names the journal.

Nothing is synced: the file outlives any process, and a reboot changes the ledger's name.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from engine.model.keeping import Ended
from engine.model.text import decode

SLACK = 10_000  # forgotten lines that are borne before the file is written anew


class Entry(Struct, gc=False):
    host: str
    end: Ended


_encode = json.Encoder().encode


class Journal:
    def __init__(self, path: Path) -> None:
        self.boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self.ends: dict[tuple[str, str, int], Ended] = {}
        self._path = path
        lines = path.read_bytes().split(b"\n") if path.exists() else []
        self._name = lines[0] if len(lines) > 1 else os.urandom(8).hex().encode()
        self.ledger = f"{decode(self._name)}:{self.boot}"
        for line in lines[1:]:
            with suppress(DecodeError, UnicodeDecodeError):  # cut short; its slate was kept
                entry = json.decode(line, type=Entry)
                self.ends[entry.host, entry.end.id, entry.end.attempt] = entry.end
        self._lines = len(self.ends)
        if len(lines) < 2:
            self._rewrite()
        self._open()

    def add(self, host: str, end: Ended) -> bool:
        """False if it is only in memory, as when the disk is full."""
        self.ends[host, end.id, end.attempt] = end
        self._lines += 1
        line = _line(host, end)
        try:
            return os.write(self._descriptor, line) == len(line)
        except OSError:
            return False

    def forget(self, host: str, runs: Iterable[tuple[str, int]]) -> None:
        """A forgotten end may come back after a crash; the head then forgets it again."""
        for id, attempt in runs:
            self.ends.pop((host, id, attempt), None)

    def tidy(self) -> None:
        with suppress(OSError):
            if self._lines and not self.ends:
                os.ftruncate(self._descriptor, len(self._name) + 1)
                self._lines = 0
            elif self._lines > 2 * len(self.ends) + SLACK:
                self._rewrite()
                os.close(self._descriptor)
                self._open()

    def _rewrite(self) -> None:
        fresh = self._path.with_suffix(".new")
        lines = (_line(host, end) for (host, _, _), end in self.ends.items())
        fresh.write_bytes(self._name + b"\n" + b"".join(lines))
        fresh.replace(self._path)
        self._lines = len(self.ends)

    def _open(self) -> None:
        self._descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)


def _line(host: str, end: Ended) -> bytes:
    # The break comes first, so that a line that was cut short never spoils the next.
    return b"\n" + _encode(Entry(host, end))
