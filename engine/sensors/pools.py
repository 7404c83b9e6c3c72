"""From what each sensor claims to one row for each pool of the resources table."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from engine.model.resources import Pool, Resource
from engine.runtime.tables import Table

HISTORY = 30
ROWS_AT_ONCE = 500  # then the loop gets a turn
GENERALITY = {"ress.master": 1, "ress.host": 2}


@dataclass(eq=False)
class Source:
    """A sensor on a host, and its last document."""

    name: str
    host: str
    stale: bool = True
    updated: float | None = None
    claims: dict[Pool, Resource] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[bool, int, str]:
        """The lowest speaks for a pool: a fresh one, and of those the one most particular."""
        return self.stale, GENERALITY.get(self.name, 0), self.host


@dataclass(slots=True)
class _Contest:
    hosts: tuple[str, ...]  # as first written, so that the row keeps its key
    sources: set[Source] = field(default_factory=set)
    speaker: Source | None = None  # None when it has to be chosen again


class Pools:
    """A row that something other than a sensor put in the table is left alone while it is there."""

    def __init__(self, table: Table[Resource]) -> None:
        self._table = table
        self._contests: dict[Pool, _Contest] = {}
        self._changed: dict[Pool, None] = {}
        self._turn: asyncio.Handle | None = None
        table.listeners.append(self._row_changed)

    def update(self, source: Source, stale: bool, resources: Iterable[Resource] | None) -> None:
        """None keeps the source's resources."""
        if resources is None and stale == source.stale:
            return
        before, worse = source.claims, stale and not source.stale
        source.stale = stale
        if resources is not None:
            source.claims = {resource.pool: resource for resource in resources}
        for pool in before.keys() - source.claims.keys():
            self._withdraw(pool, source)
        for pool, resource in source.claims.items():
            contest = self._contests.get(pool) or _Contest(resource.hosts)
            self._contests[pool] = contest
            contest.sources.add(source)
            if contest.speaker is source:
                contest.speaker = None if worse else source
            elif contest.speaker and contest.speaker.rank < source.rank:
                continue
            elif contest.speaker:
                contest.speaker = source
            self._changed[pool] = None
        self._publish_soon()

    def close(self) -> None:
        self._changed.clear()

    def _withdraw(self, pool: Pool, source: Source) -> None:
        contest = self._contests[pool]
        contest.sources.remove(source)
        if contest.speaker is source:
            contest.speaker = None
            self._changed[pool] = None

    def _row_changed(self, old: Resource | None, new: Resource | None) -> None:
        if old and not new and old.pool in self._contests:
            self._changed[old.pool] = None
            self._publish_soon()

    def _publish_soon(self) -> None:
        if self._changed and not self._turn:
            self._turn = asyncio.get_running_loop().call_soon(self._publish_some)

    def _publish_some(self) -> None:
        self._turn = None
        for pool in list(islice(self._changed, ROWS_AT_ONCE)):
            del self._changed[pool]
            self._publish(pool, self._contests[pool])
        self._publish_soon()

    def _publish(self, pool: Pool, contest: _Contest) -> None:
        key = f"{pool[0]}@{' '.join(contest.hosts)}"
        old = self._table.rows.get(key)
        ours = old is None or old.source.startswith("ress.")
        if not contest.sources:
            del self._contests[pool]
            if ours:
                self._table.remove(key)
            return
        contest.speaker = contest.speaker or min(contest.sources, key=lambda source: source.rank)
        if ours:
            self._table.put(_row(contest.speaker, pool, contest.hosts, old))


def _row(source: Source, pool: Pool, hosts: tuple[str, ...], old: Resource | None) -> Resource:
    claim = source.claims[pool]
    history = old.history if old else ()
    if not isinstance(claim.value, float):
        history = ()
    elif not old or old.updated != source.updated:
        history = (*history[1 - HISTORY :], claim.value)
    return replace(
        claim,
        hosts=hosts,
        source=f"{source.name}@{source.host}",
        updated=source.updated,
        stale=source.stale,
        history=history,
        reserved=old.reserved if old else 0,
        holders=old.holders if old else (),
    )
