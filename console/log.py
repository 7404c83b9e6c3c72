"""A window onto a job's output, so that memory and time do not depend on the log's size."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from console.feed import Feed
from engine.model.base import Refusal
from engine.model.job_requests import LogChunk, ReadLog

PIECE = 64 << 10
WINDOW = 8 * PIECE
SEARCH_PIECE = 1 << 20
LINE_LIMIT = 8 << 10
POLL_SECONDS = 0.2
RETRY_SECONDS = 2.0
# Colours, cursor movements and window titles.
ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([AB0])")


def trimmed(line: bytes) -> bytes:
    """What a progress bar last drew, without escapes, and of a very long line both ends."""
    line = ESCAPES.sub(b"", line).rstrip(b"\r\n").rpartition(b"\r")[2]
    if len(line) > LINE_LIMIT:
        half = LINE_LIMIT // 2
        line = line[:half] + f" … {len(line) - LINE_LIMIT:,} bytes … ".encode() + line[-half:]
    return line


class LogWindow:
    """Holds the bytes from `start` to `end`. All offsets are the log's own."""

    def __init__(self, feed: Feed, id: str) -> None:
        self._feed = feed
        self._id = id
        self.data = b""
        self.start = self.total = 0
        self.opened = self.ended = False
        self.refusal = ""
        self._reading = False
        self._due = 0.0
        self._search: object = None

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def searching(self) -> bool:
        return self._search is not None

    def line_start(self, offset: int) -> int:
        within = min(max(offset - self.start, 0), len(self.data))
        return self.start + self.data.rfind(b"\n", 0, within) + 1

    def next_line(self, offset: int) -> int:
        return self.start + (self.data.find(b"\n", offset - self.start) + 1 or len(self.data))

    def line(self, offset: int) -> bytes:
        return self.data[offset - self.start : self.next_line(offset) - self.start]

    def keep_near(self, offset: int | None) -> None:
        """Reads what is needed to show the text at `offset` or, with None, the growing end."""
        due = time.monotonic() >= self._due
        if self._reading or (self.refusal and not due):
            return
        if offset is None and (not self.opened or self.total - self.end > PIECE):
            self._read(-PIECE, PIECE)
        elif offset is not None and not self._holds_around(offset):
            self._read(max(0, offset - WINDOW // 2), WINDOW)
        elif due and (not self.ended or (offset is None and self.end < self.total)):
            # Away from the end, only the size is of interest.
            self._read(self.end, PIECE if offset is None else 0)

    def _holds_around(self, offset: int) -> bool:
        return self.start <= max(0, offset - PIECE) and min(self.total, offset + PIECE) <= self.end

    def _read(self, offset: int, size: int) -> None:
        self._reading = True
        self._feed.ask(ReadLog(self._id, offset, size), self._take, self._refused)

    def _take(self, chunk: LogChunk) -> None:
        self._reading, self.refusal = False, ""
        self._due = time.monotonic() + POLL_SECONDS
        if chunk.total < self.total:  # cut short, or begun again
            self.data, self.start, self.total = b"", 0, 0
            self.opened = self.ended = False
            return
        if chunk.offset == self.end:
            self.data = (self.data + chunk.data)[-WINDOW:]
        else:
            self.data = chunk.data
        self.start = chunk.offset + len(chunk.data) - len(self.data)
        self.total, self.ended, self.opened = chunk.total, chunk.ended, True

    def _refused(self, refusal: Refusal) -> None:
        self._reading, self.refusal = False, str(refusal)
        self._due = time.monotonic() + RETRY_SECONDS

    def stop_search(self) -> None:
        self._search = None

    def search(
        self, text: str, start: int, backwards: bool, found: Callable[[int | None], None]
    ) -> None:
        """Finds the nearest match that begins at or after `start`, or before it, piece by piece."""
        needle = text.encode().lower()
        self._search = this = object()

        def read(at: int) -> None:
            first = max(0, at - SEARCH_PIECE) if backwards else at
            size = (at - first if backwards else SEARCH_PIECE) + len(needle) - 1
            self._feed.ask(ReadLog(self._id, first, size), look, refused)

        def look(chunk: LogChunk) -> None:
            if self._search is not this:
                return
            data = chunk.data.lower()
            place = data.rfind(needle) if backwards else data.find(needle)
            onward = chunk.offset + (0 if backwards else SEARCH_PIECE)
            if place < 0 and 0 < onward < chunk.total:
                read(onward)
            else:
                self._search = None
                found(chunk.offset + place if place >= 0 else None)

        def refused(refusal: Refusal) -> None:
            self._search, self.refusal = None, str(refusal)

        read(start)
