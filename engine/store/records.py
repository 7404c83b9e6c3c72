"""Two common shapes of state. Records are stored by field name, so fields can be added."""

from __future__ import annotations

from typing import Generic, TypeVar

from msgspec import msgpack

from engine.store.database import Store

T = TypeVar("T")

TRIM_EVERY = 1_000


class Shelf(Generic[T]):
    """A small durable dictionary, in the order in which its keys were first put."""

    def __init__(self, store: Store, name: str, kind: type[T]) -> None:
        self._store = store
        self._name = name
        store.define(f"CREATE TABLE IF NOT EXISTS {name} (key TEXT PRIMARY KEY, value BLOB)")
        rows = store.query(f"SELECT key, value FROM {name} ORDER BY rowid")
        self.items: dict[str, T] = {key: msgpack.decode(value, type=kind) for key, value in rows}

    def put(self, key: str, value: T) -> None:
        sql = (
            f"INSERT INTO {self._name} VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        )
        self._store.commit((sql, [(key, msgpack.encode(value))]))
        self.items[key] = value

    def remove(self, key: str) -> None:
        self._store.commit((f"DELETE FROM {self._name} WHERE key = ?", [(key,)]))
        self.items.pop(key, None)


class Journal(Generic[T]):
    """Numbered records of what has happened, of which the last `kept` stay."""

    def __init__(self, store: Store, name: str, kind: type[T], kept: int) -> None:
        self._store = store
        self._name = name
        self._kept = kept
        self._decode = msgpack.Decoder(kind).decode
        store.define(f"CREATE TABLE IF NOT EXISTS {name} (id INTEGER PRIMARY KEY, value BLOB)")
        self.next_id: int = store.query(f"SELECT coalesce(max(id), 0) + 1 FROM {name}")[0][0]

    def append(self, value: T) -> None:
        id, self.next_id = self.next_id, self.next_id + 1
        self._store.later(
            (f"INSERT INTO {self._name} VALUES (?, ?)", [(id, msgpack.encode(value))])
        )
        if id % TRIM_EVERY == 0:
            self._store.later((f"DELETE FROM {self._name} WHERE id <= ?", [(id - self._kept,)]))

    def last(self, limit: int, before: int | None = None) -> list[T]:
        """Oldest first."""
        sql = f"SELECT value FROM {self._name} WHERE id < ? ORDER BY id DESC LIMIT ?"
        rows = self._store.query(sql, self.next_id if before is None else before, limit)
        return [self._decode(value) for (value,) in reversed(rows)]
