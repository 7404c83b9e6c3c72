"""Follows `PBS_HOME/server_logs`, where each day has a file."""

from __future__ import annotations

import asyncio
import re
from pathlib import Path

from engine.model.text import decode
from engine.schedulers.pbs.hook_log import HookLog

DAYS = 7
BYTES_READ_BACK = 32 << 20
CHUNK = 64 << 10
RELEVANT = re.compile(rb";Hook;|;attributes set: |\(15011\)|encountered errors|;Server pid = ")


class LogFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs = HookLog()
        self.lines = self.changes = 0  # counts of those about hooks, and about changes to one
        self._read: dict[str, int] = {}  # by day: the offset after the last whole line

    async def catch_up(self) -> None:
        days = sorted(path for path in self.folder.iterdir() if re.fullmatch(r"\d{8}", path.name))
        room, starts = BYTES_READ_BACK, {}
        for path in reversed(days[-DAYS:]):
            size, read = path.stat().st_size, self._read.get(path.name, 0)
            starts[path] = max(read if read <= size else 0, size - room)
            room -= size - starts[path]
        self._read = {path.name: start for path, start in starts.items()}
        for path in reversed(starts):
            await self._follow(path)

    async def _follow(self, path: Path) -> None:
        with path.open("rb") as file:
            offset = file.seek(self._read[path.name])
            while (lines := file.readlines(CHUNK)) and lines[0].endswith(b"\n"):
                for line in lines if lines[-1].endswith(b"\n") else lines[:-1]:
                    if RELEVANT.search(line):
                        self._take(line, f"{path.name}-{offset}")
                    offset += len(line)
                self._read[path.name] = file.seek(offset)
                await asyncio.sleep(0)

    def _take(self, line: bytes, place: str) -> None:
        self.lines += 1
        self.changes += b" at request of " in line
        self.runs.take(decode(line).rstrip("\r\n"), place)
