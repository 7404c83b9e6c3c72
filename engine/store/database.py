"""Durable writes, in groups."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from engine.model.base import Refusal

FORMAT = 1
GROUP_SECONDS = 0.05
RETRY_SECONDS = 1.0

# A statement, and its parameters for each row.
Write = tuple[str, Sequence[Sequence[Any]]]


class Store:
    """`commit` is for what may only be believed once stored; `later`, for what has happened."""

    def __init__(self, path: Path | None) -> None:
        self._pending: list[Write] = []
        self._callbacks: list[Callable[[], object]] = []
        self._timer: asyncio.TimerHandle | None = None
        if path:
            path.touch(0o600)
        try:
            self._db = sqlite3.connect(path or ":memory:")
            # Exclusive locking needs no shared memory, so the file may be on a network disk.
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            [found] = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise Refusal(
                    f"{path} has format {found} and this version reads up to {FORMAT}: "
                    "upgrade pse-console"
                )
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            if found < FORMAT:
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.Error as error:
            raise Refusal(f"cannot open {path}: {error}") from error

    def define(self, schema: str) -> None:
        """Each service makes its own tables, with `IF NOT EXISTS`."""
        self._db.executescript(schema)

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        """Sees the writes of `later` too, unless the disk is full."""
        self._flush()
        try:
            return self._db.execute(sql, parameters).fetchall()
        except OverflowError as error:
            raise Refusal("a number in the request is too large; keep it to 18 digits") from error

    def commit(self, *writes: Write) -> None:
        """All on disk on return, after the pending writes; or none of them, and a refusal."""
        try:
            with self._db:
                for sql, rows in (*self._pending, *writes):
                    self._db.executemany(sql, rows)
        except sqlite3.OperationalError as error:
            raise Refusal(f"cannot store it, so nothing was changed: {error}") from error
        callbacks, self._pending, self._callbacks = self._callbacks, [], []
        for callback in callbacks:
            asyncio.get_running_loop().call_soon(callback)

    def later(self, *writes: Write, then: Callable[[], object] | None = None) -> None:
        """Stored with the next group, or once the disk has room. `then` is called after that."""
        self._pending += writes
        if then:
            self._callbacks.append(then)
        self._flush_in(GROUP_SECONDS)

    def backup(self, path: Path) -> None:
        self.commit()
        try:
            path.touch(0o600, exist_ok=False)
            with closing(sqlite3.connect(path)) as copy:
                self._db.backup(copy)
        except (OSError, sqlite3.Error) as error:
            if not isinstance(error, FileExistsError):
                path.unlink(missing_ok=True)  # it may be what has filled the disk
            raise Refusal(f"cannot write the copy: {error}") from error

    def close(self) -> None:
        self._callbacks.clear()
        self._flush()
        if self._timer:
            self._timer.cancel()
        self._db.close()

    def _flush(self) -> None:
        if self._pending or self._callbacks:
            with suppress(Refusal):
                self.commit()

    def _flush_in(self, seconds: float) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._flush_due)

    def _flush_due(self) -> None:
        self._timer = None
        self._flush()
        if self._pending:
            self._flush_in(RETRY_SECONDS)
