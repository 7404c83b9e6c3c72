"""The record of runs. Each hook and event has its own allowance, so none pushes out another's."""

from __future__ import annotations

import asyncio
import math
from collections import Counter, defaultdict, deque

from msgspec import msgpack

from engine.model.base import Refusal
from engine.model.hooks import HookRun, RunOutcome, RunReport
from engine.runtime.tables import Table
from engine.store import Store

SHOWN = 50  # runs of each hook in the table
RECENT = 10  # outcomes in a hook's own row
KEPT_RUNS = 10_000
KEPT_REPORTS = 1_000
TRIM_EVERY = 100
PAGE_ROWS = 2_000

SCHEMA = """
CREATE TABLE IF NOT EXISTS hook_runs
    (id INTEGER PRIMARY KEY, hook TEXT, event TEXT, run BLOB, report BLOB);
CREATE INDEX IF NOT EXISTS hook_runs_by_hook ON hook_runs (hook, event, id);
"""
OLDER = """hook = ?1 AND event = ?2 AND id <= (
    SELECT id FROM hook_runs WHERE hook = ?1 AND event = ?2 ORDER BY id DESC LIMIT 1 OFFSET ?3)"""
# Those that have lost their reports already are not visited again.
JUST_OLDER = """id IN (
    SELECT id FROM hook_runs WHERE hook = ?1 AND event = ?2 ORDER BY id DESC LIMIT ?4 OFFSET ?3)"""

_decode = msgpack.Decoder(HookRun).decode


class History:
    def __init__(self, store: Store, table: Table[HookRun]) -> None:
        self._store = store
        self._table = table
        self._shown: defaultdict[str, deque[HookRun]] = defaultdict(deque)
        self._counts: Counter[tuple[str, str]] = Counter()
        store.define(SCHEMA)
        self._last_id: int = store.query("SELECT coalesce(max(id), 0) FROM hook_runs")[0][0]

    async def load(self, hooks: list[str]) -> None:
        runs = [run for hook in hooks for run in await self.runs(hook, SHOWN)]
        for run in sorted(runs, key=lambda run: int(run.id)):
            self._show(run)

    def next_id(self) -> str:
        self._last_id += 1
        return str(self._last_id)

    def record(self, report: RunReport) -> None:
        run, store = report.run, self._store
        row = (int(run.id), run.hook, run.event, msgpack.encode(run), msgpack.encode(report))
        store.later(("INSERT INTO hook_runs VALUES (?, ?, ?, ?, ?)", [row]))
        key = (run.hook, run.event)
        if self._counts[key] % TRIM_EVERY == 0:
            store.later(
                (f"DELETE FROM hook_runs WHERE {OLDER}", [(*key, KEPT_RUNS)]),
                (
                    f"UPDATE hook_runs SET report = NULL WHERE {JUST_OLDER}",
                    [(*key, KEPT_REPORTS, TRIM_EVERY)],
                ),
            )
        self._counts[key] += 1
        self._show(run)

    def recent(self, hook: str) -> tuple[RunOutcome, ...]:
        return tuple([run.outcome for run in self._shown[hook] if not run.dry][-RECENT:])

    def hide(self, hook: str) -> None:
        """A deleted hook's runs leave the table, and stay on record."""
        for run in self._shown.pop(hook, ()):
            self._table.remove(run.id)

    async def runs(self, hook: str, limit: int | None) -> list[HookRun]:
        """Oldest first. They are read a page at a time, with a turn for others in between."""
        found: list[HookRun] = []
        wanted = math.inf if limit is None else limit
        # Only the ids are sorted, and they come from the index.
        sql = f"""SELECT run FROM hook_runs WHERE id IN (
            SELECT id FROM hook_runs WHERE {"hook = ?1" if hook else "?1 = ''"} AND id < ?2
            ORDER BY id DESC LIMIT ?3) ORDER BY id DESC"""
        before = self._last_id + 1
        while len(found) < wanted:
            rows = self._store.query(sql, hook, before, min(PAGE_ROWS, wanted - len(found)))
            found += (_decode(run) for (run,) in rows)
            if len(rows) < PAGE_ROWS:
                break
            before = int(found[-1].id)
            await asyncio.sleep(0)
        return found[::-1]

    def report(self, id: str) -> RunReport:
        for run, report in self._store.query("SELECT run, report FROM hook_runs WHERE id = ?", id):
            if report:
                return msgpack.decode(report, type=RunReport)
            note = f"[only a hook's last {KEPT_REPORTS:,} runs keep their messages and changes]"
            return RunReport(_decode(run), (note,))
        raise Refusal(f"there is no hook run {id} on record")

    def _show(self, run: HookRun) -> None:
        shown = self._shown[run.hook]
        shown.append(run)
        self._table.put(run)
        if len(shown) > SHOWN:
            self._table.remove(shown.popleft().id)
