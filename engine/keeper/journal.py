"""The ends that the head has not stored yet, as lines of JSON after one that names the journal.

While jobs are being started nothing is synced: the file outlives any process, and a reboot changes
the ledger's name. When no more can start it is sealed, and then the name outlasts a reboot.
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
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
SEALED = "sealed"  # in the first line, in place of the boot that the ledger is good for


class Entry(Struct, gc=False):
    host: str
    end: Ended


_encode = json.Encoder().encode


class Journal:
    def __init__(self, path: Path) -> None:
        self.boot = BOOT_ID.read_text().strip()
        self.ends: dict[tuple[str, str, int], Ended] = {}
        self._path = path
        lines = path.read_bytes().split(b"\n") if path.exists() else []
        name, _, good_for = decode(lines[0] if len(lines) > 1 else b"").strip().partition(" ")
        self._sealed = good_for == SEALED
        self.ledger = name if self._sealed or good_for == self.boot else os.urandom(8).hex()
        for line in lines[1:]:
            with suppress(DecodeError, UnicodeDecodeError):  # cut short; its slate was kept
                entry = json.decode(line, type=Entry)
                self.ends[entry.host, entry.end.id, entry.end.attempt] = entry.end
        self._lines = len(self.ends)
        if not name:
            self._rewrite()
        elif self.ledger != name:
            self._write_heading(self.boot)
        self._open()

    def add(self, host: str, end: Ended) -> bool:
        """False if it is only in memory, as when the disk is full."""
        self.ends[host, end.id, end.attempt] = end
        self._lines += 1
        line = _line(host, end)
        try:
            written = os.write(self._descriptor, line)
            if self._sealed:
                os.fsync(self._descriptor)
        except OSError:
            return False
        return written == len(line)

    def seal(self, *records: Path) -> None:
        """These files, with the journal, tell of every job that has begun."""
        if not self._sealed:
            _sync(*records, self._path)
            self._sealed = True
            self._write_heading(SEALED)

    def unseal(self) -> None:
        """Before a job begins."""
        if self._sealed:
            self._write_heading(self.boot)
            self._sealed = False

    def forget(self, host: str, runs: Iterable[tuple[str, int]]) -> None:
        """A forgotten end may come back after a crash; the head then forgets it again."""
        for id, attempt in runs:
            self.ends.pop((host, id, attempt), None)

    def tidy(self) -> None:
        with suppress(OSError):
            if self._lines and not self.ends:
                os.ftruncate(self._descriptor, len(self._heading(self.boot)))
                self._lines = 0
            elif self._lines > 2 * len(self.ends) + SLACK:
                self._rewrite()
                os.close(self._descriptor)
                self._open()

    def _rewrite(self) -> None:
        fresh = self._path.with_suffix(".new")
        lines = (_line(host, end) for (host, _, _), end in self.ends.items())
        fresh.write_bytes(self._heading(SEALED if self._sealed else self.boot) + b"".join(lines))
        _sync(fresh)
        fresh.replace(self._path)
        _sync(self._path.parent)
        self._lines = len(self.ends)

    def _heading(self, good_for: str) -> bytes:
        return f"{self.ledger} {good_for:40}\n".encode()

    def _write_heading(self, good_for: str) -> None:
        with self._path.open("r+b", buffering=0) as file:
            file.write(self._heading(good_for))
            os.fsync(file.fileno())

    def _open(self) -> None:
        self._descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _line(host: str, end: Ended) -> bytes:
    # The break comes first, so that a line that was cut short never spoils the next.
    return b"\n" + _encode(Entry(host, end))
