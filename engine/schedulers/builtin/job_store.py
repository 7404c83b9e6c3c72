"""Jobs on disk. Commands and environments stay there until a job starts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b

from msgspec import msgpack
from msgspec.structs import replace

from engine.dpumanager.entry import Demand, Entry
from engine.dpumanager.state import Memory
from engine.model.base import Record
from engine.model.job_requests import Submit
from engine.model.keeping import Account
from engine.store import Store, Write

SCHEMA = """
CREATE TABLE IF NOT EXISTS job_memory (only INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS job_environments (digest BLOB PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS job_submissions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, environment BLOB, value BLOB
);
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER, task INTEGER, ended REAL, value BLOB, PRIMARY KEY (number, task)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS job_incomplete_arrays (number INTEGER PRIMARY KEY, pattern BLOB);
CREATE INDEX IF NOT EXISTS jobs_by_end ON jobs (ended) WHERE ended IS NOT NULL;
CREATE INDEX IF NOT EXISTS job_submissions_by_environment ON job_submissions (environment);
"""
ENDED_BEFORE = """
SELECT value, ended, number, task FROM jobs WHERE ended >= ? AND (ended, number, task) < (?, ?, ?)
ORDER BY ended DESC, number DESC, task DESC LIMIT ?
"""
NO_TASK = -1
EXPIRED_AT_ONCE = 2_000
SUBMISSIONS_CACHED = 8

_encode = msgpack.Encoder().encode
_decode_entry = msgpack.Decoder(Entry).decode


class Submission(Record, frozen=True):
    account: Account
    submit: Submit


@lru_cache(maxsize=1024)
def shared(demand: Demand) -> Demand:
    """One copy for all the jobs of a kind."""
    return demand


class JobStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.define(SCHEMA)
        # AUTOINCREMENT remembers the highest number even once its row has expired.
        last = store.query("SELECT seq FROM sqlite_sequence WHERE name = 'job_submissions'")
        self.next_number: int = last[0][0] + 1 if last else 1
        self._recent: dict[int, Submission] = {}

    def memory(self) -> Memory:
        rows = self._store.query("SELECT value FROM job_memory")
        return msgpack.decode(rows[0][0], type=Memory) if rows else Memory()

    def unfinished(self) -> list[Entry]:
        entries = self._entries("ended IS NULL")
        for entry in entries:
            entry.demand = shared(entry.demand)
        return entries

    def history(self, page: int, since: float = 0.0) -> Iterator[list[Entry]]:
        """Newest first, in pages of that many."""
        before = (math.inf, 0, 0)
        while rows := self._store.query(ENDED_BEFORE, since, *before, page):
            yield [_decode_entry(row[0]) for row in rows]
            before = rows[-1][1:]

    def ended(self, id: str, limit: int = -1) -> list[Entry]:
        """The job with this id, or the array's tasks, as far as they have ended."""
        parts = id.split("_")
        if len(parts) > 2 or not all(p.isascii() and p.isdigit() and len(p) < 19 for p in parts):
            return []
        where = "number = ? AND task = ?" if len(parts) == 2 else "number = ?"
        found = self._entries(f"{where} AND +ended IS NOT NULL LIMIT ?", *map(int, parts), limit)
        return [entry for entry in found if id in (entry.id, entry.array)]

    def _entries(self, where: str, *parameters: object) -> list[Entry]:
        rows = self._store.query(f"SELECT value FROM jobs WHERE {where}", *parameters)
        return [_decode_entry(value) for (value,) in rows]

    def submission(self, number: int) -> Submission:
        if found := self._recent.get(number):
            return found
        [(value, environment)] = self._store.query(
            "SELECT s.value, e.value FROM job_submissions s "
            "JOIN job_environments e ON s.environment = e.digest WHERE number = ?",
            number,
        )
        bare = msgpack.decode(value, type=Submission)
        submit = replace(bare.submit, environment=msgpack.decode(environment))
        return self._remember(number, Submission(bare.account, submit))

    def _remember(self, number: int, submission: Submission) -> Submission:
        if len(self._recent) >= SUBMISSIONS_CACHED:
            del self._recent[next(iter(self._recent))]
        self._recent[number] = submission
        return submission

    def add(
        self, submission: Submission, entries: list[Entry], memory: Memory, pattern: Entry | None
    ) -> None:
        """Under `next_number`. It is on disk on return, or refused.

        With a `pattern`, it is an array whose other tasks are to be made from that.
        """
        patterns = [(self.next_number, _encode(pattern))] if pattern else []
        environment = _encode(submission.submit.environment)
        digest = blake2b(environment, digest_size=20).digest()
        bare = _encode(replace(submission, submit=replace(submission.submit, environment={})))
        self._store.commit(
            ("INSERT OR IGNORE INTO job_environments VALUES (?, ?)", [(digest, environment)]),
            ("INSERT INTO job_submissions VALUES (?, ?, ?)", [(self.next_number, digest, bare)]),
            ("INSERT INTO job_incomplete_arrays VALUES (?, ?)", patterns),
            *self.writes(entries, memory),
        )
        self._remember(self.next_number, submission)
        self.next_number += 1

    def extend(self, tasks: list[Entry], memory: Memory, completes: Entry | None) -> None:
        numbers = [(completes.number,)] if completes else []
        self._store.later(
            *self.writes(tasks, memory),
            ("DELETE FROM job_incomplete_arrays WHERE number = ?", numbers),
        )

    def incomplete_arrays(self) -> list[tuple[Entry, int]]:
        """Each one's pattern, and the index of its last task so far."""
        rows = self._store.query(
            "SELECT pattern, max(task) FROM job_incomplete_arrays JOIN jobs USING (number) "
            "GROUP BY number"
        )
        return [(_decode_entry(pattern), last) for pattern, last in rows]

    def writes(self, entries: Iterable[Entry], memory: Memory) -> tuple[Write, ...]:
        rows = [
            (e.number, NO_TASK if e.index is None else e.index, e.ended, _encode(e))
            for e in entries
        ]
        return (
            ("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)", rows),
            ("INSERT OR REPLACE INTO job_memory VALUES (0, ?)", [(_encode(memory),)]),
        )

    def expire(self, before: float) -> bool:
        """Deletes some of the jobs that ended before then. Returns whether there may be more."""
        keys = self._store.query(
            "SELECT number, task FROM jobs WHERE ended < ? LIMIT ?", before, EXPIRED_AT_ONCE
        )
        numbers = [(number,) for number in {number for number, _ in keys}]
        sql = "SELECT environment FROM job_submissions WHERE number = ?"
        digests = {row for (number,) in numbers for row in self._store.query(sql, number)}
        self._store.commit(
            ("DELETE FROM jobs WHERE number = ? AND task = ?", keys),
            (
                "DELETE FROM job_submissions WHERE number = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM jobs WHERE number = ?1)",
                numbers,
            ),
            (
                "DELETE FROM job_environments WHERE digest = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM job_submissions WHERE environment = ?1)",
                list(digests),
            ),
        )
        return len(keys) == EXPIRED_AT_ONCE
