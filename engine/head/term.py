"""The right to be the head: a lock in the state folder."""

from __future__ import annotations

import os
import secrets

from engine.model.folder import Folder
from engine.runtime.locks import try_lock


class Term:
    """The lock file holds the term's number and a token, which only its head knows otherwise."""

    def __init__(self, lock: int) -> None:
        self._lock = lock
        earlier = os.pread(lock, 20, 0).partition(b" ")[0]
        self.number = int(earlier) + 1 if earlier.isdigit() else 1
        self.token = f"{self.number} {secrets.token_hex(16)}"
        os.pwrite(lock, self.token.encode(), 0)
        os.fsync(lock)

    @classmethod
    def begin(cls, folder: Folder) -> Term | None:
        lock = try_lock(folder.head_lock)
        return None if lock is None else cls(lock)

    @staticmethod
    def held_in(folder: Folder, token: str) -> bool:
        """A copy of the folder may have the token, but its lock is free."""
        if not folder.head_lock.exists() or folder.head_lock.read_text() != token:
            return False
        if (lock := try_lock(folder.head_lock)) is not None:
            os.close(lock)
        return lock is None

    def close(self) -> None:
        os.close(self._lock)
