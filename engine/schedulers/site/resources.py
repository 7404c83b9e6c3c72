"""A scheduler's own rows in the resources table, which it shares with the sensors."""

from __future__ import annotations

from collections.abc import Iterable

from engine.model.resources import Resource
from engine.runtime.tables import Table


def publish(table: Table[Resource], source: str, rows: Iterable[Resource]) -> None:
    """Replaces the rows from `source`. Where a sensor reports the same pool, its row stands."""
    wanted = {row.key: row for row in rows}
    for key, row in list(table.rows.items()):
        if row.source != source:
            wanted.pop(key, None)
        elif key not in wanted:
            table.remove(key)
    for row in wanted.values():
        table.put(row)
