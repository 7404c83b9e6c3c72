"""Paces what one run of a sensor prints."""

from __future__ import annotations

import math

from engine.sensors import stream

UPDATE_PERIOD = 5.0
FLOOD_BYTES = 1 << 20  # in one period, besides its first document
PATIENCE = 30.0  # for the first document, and for the end of one that is begun
FLOOD = f"floods: it prints over {FLOOD_BYTES >> 20} MB in {UPDATE_PERIOD:g} s; add a sleep"


class Output:
    """Of one run: which document is due, and whether the sensor floods or hangs."""

    def __init__(self, now: float) -> None:
        self.documents = stream.Documents()
        self._latest: bytes | None = None
        self._taken = -math.inf
        self._empty_since: float | None = None
        self._waiting_since: float | None = now
        self._period_start, self._period_has_document = now, False
        self._surplus, self._flooded = 0, False

    @property
    def paused(self) -> bool:
        """It is not read until the next period, so it blocks and costs nothing."""
        return self._surplus > FLOOD_BYTES

    def tick(self, now: float) -> None:
        if now >= self._period_start + UPDATE_PERIOD:
            self._period_start, self._period_has_document = now, False
            self._flooded, self._surplus = self.paused, 0

    def feed(self, data: bytes, error_bytes: int, now: float) -> None:
        self._surplus += error_bytes
        if self._period_has_document or self.documents.too_long:
            self._surplus += len(data)
        for ended in self.documents.feed(data):
            self._period_has_document, self._waiting_since = True, None
            if ended:
                self._latest, self._empty_since = ended, None
            elif self._empty_since is None:
                self._empty_since = now
        if data and self._waiting_since is None and self.documents.begun:
            self._waiting_since = now

    def take(self, now: float, last: bool = False) -> bytes | None:
        if not last and now < self._taken + UPDATE_PERIOD:
            return None
        due, self._latest = self._latest, None
        # An empty document waits: it may be only the `---` with which YAML libraries begin one.
        empty_for = 0 if self._empty_since is None else now - self._empty_since
        if due is None and empty_for >= UPDATE_PERIOD and self._waiting_since is None:
            due, self._empty_since = b"", None
        if due is not None:
            self._taken = now
        return due

    def complaint(self, now: float) -> str:
        if self.documents.too_long:
            return f"floods: {stream.TOO_LONG}"
        if self.paused or self._flooded:
            return FLOOD
        if self._waiting_since is not None and now >= self._waiting_since + PATIENCE:
            return f"hangs: no line `---` for {PATIENCE:g} s; does it buffer its output?"
        return ""
