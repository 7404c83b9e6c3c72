"""One measured row: ours, what it is held against, and the goal for their ratio."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    work: str
    ours: float
    unit: str
    against: str  # a peer, a smaller input of our own, or "limit"
    theirs: float | None  # None where the peer is not installed
    goal: float  # for ours / theirs
    at_least: bool = False  # otherwise the ratio is to be at most the goal

    @property
    def ratio(self) -> float | None:
        return self.ours / self.theirs if self.theirs else None

    @property
    def met(self) -> bool | None:
        if self.ratio is None:
            return None
        return self.ratio >= self.goal if self.at_least else self.ratio <= self.goal
