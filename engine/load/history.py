"""Each host's mean load over the last hour and the last day."""

from __future__ import annotations

from collections.abc import Container

from msgspec import Struct, field, msgpack

from engine.model.hosts import LoadCurves
from engine.store import Store

HOUR_POINTS, HOUR_STEP = 60, 60
DAY_POINTS, DAY_STEP = 96, 900


class Curve(Struct, gc=False):
    """Means over steps of the wall clock. The last, still being filled, is number `slot`."""

    step: int
    points: int
    slot: int = 0
    total: float = 0.0
    count: int = 0
    past: tuple[float | None, ...] = ()

    def add(self, now: float, load: float, unbroken: bool) -> None:
        """`unbroken` says that the host has not been silent since its last report."""
        slot = int(now // self.step)
        if slot != self.slot:
            self.past = self._before(slot, load if unbroken else None)
            self.slot, self.total, self.count = slot, 0.0, 0
        self.total += load
        self.count += 1

    def means(self, now: float, current: float | None) -> tuple[float | None, ...]:
        """`current` is the load of a host that is up, for the time since its last report."""
        slot = int(now // self.step)
        if slot == self.slot:
            means = (*self.past, self._mean())
        else:
            means = (*self._before(slot, current), current)
        return (None,) * (self.points - len(means)) + means

    def _mean(self) -> float | None:
        return round(self.total / self.count, 2) if self.count else None

    def _before(self, slot: int, gap: float | None) -> tuple[float | None, ...]:
        if not self.count:
            return ()
        if slot < self.slot:  # the clock was set back
            return self.past[: slot - self.slot]
        skipped = min(slot - self.slot - 1, self.points)
        return (*self.past, self._mean(), *(gap,) * skipped)[1 - self.points :]


class Curves(Struct, gc=False):
    hour: Curve = field(default_factory=lambda: Curve(HOUR_STEP, HOUR_POINTS))
    day: Curve = field(default_factory=lambda: Curve(DAY_STEP, DAY_POINTS))


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.define("CREATE TABLE IF NOT EXISTS load_history (host TEXT PRIMARY KEY, value BLOB)")
        decode = msgpack.Decoder(Curves).decode
        rows = store.query("SELECT host, value FROM load_history")
        self._curves: dict[str, Curves] = {host: decode(value) for host, value in rows}

    def add(self, host: str, now: float, load: float, unbroken: bool) -> None:
        curves = self._curves.get(host) or self._curves.setdefault(host, Curves())
        curves.hour.add(now, load, unbroken)
        curves.day.add(now, load, unbroken)

    def of(self, host: str, now: float, current: float | None) -> LoadCurves:
        curves = self._curves.get(host) or Curves()
        return LoadCurves(curves.hour.means(now, current), curves.day.means(now, current))

    def save(self, members: Container[str]) -> None:
        self._curves = {host: curves for host, curves in self._curves.items() if host in members}
        rows = [(host, msgpack.encode(curves)) for host, curves in self._curves.items()]
        self._store.later(
            ("DELETE FROM load_history", [()]), ("INSERT INTO load_history VALUES (?, ?)", rows)
        )
