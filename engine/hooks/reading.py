"""Answers what a hook asks about the cluster, and no more than it asks."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

from engine.hooks import table_facts
from engine.model.base import Refusal
from engine.model.hook_messages import Attributes, Look, ObjectKind, Order, Sight
from engine.model.job_requests import Describe, JobDetail, Submit
from engine.model.jobs import RUNNING, Job
from engine.model.manage import Inspect
from engine.runtime.hub import Hub
from engine.runtime.tables import Table

PAGE_ROWS = 1_000


class RunningJobs:
    """By host. Until a hook first asks, no job's change costs anything here."""

    def __init__(self, jobs: Table[Job]) -> None:
        self._jobs = jobs

    def on(self, host: str) -> list[Job]:
        return list(self._by_host[host].values())

    @cached_property
    def _by_host(self) -> defaultdict[str, dict[str, Job]]:
        found: defaultdict[str, dict[str, Job]] = defaultdict(dict)

        def changed(old: Job | None, new: Job | None) -> None:
            if old:
                for host in old.hosts:
                    found[host].pop(old.id, None)
            if new and new.state in RUNNING:
                for host in new.hosts:
                    found[host][new.id] = new

        for job in [job for job in self._jobs.rows.values() if job.hosts]:
            changed(None, job)
        self._jobs.listeners.append(changed)
        return found


class Reader:
    """For one run."""

    def __init__(self, hub: Hub, running: RunningJobs, order: Order) -> None:
        self._hub = hub
        self._running = running
        self._order = order
        self._refreshed: set[Table[Any]] = set()

    async def look(self, look: Look) -> Sight:
        try:
            if look.kind == "submit":
                return Sight(submit=await self._submit(look.name))
            if look.kind == "job" or look.kind == "running":
                return Sight(jobs=await self._jobs(look))
            return Sight(await self._objects(look.kind, look.name))
        except Refusal as refusal:
            return Sight(error=str(refusal))

    @cached_property
    def _snapshot(self) -> list[Job]:
        return list(self._hub.tables.jobs.rows.values())

    async def _jobs(self, look: Look) -> list[Job]:
        await self._refresh(self._hub.tables.jobs)
        if look.kind == "running":
            return self._running.on(look.name)
        if not look.name:
            return self._snapshot[look.start : look.start + PAGE_ROWS]
        if job := self._hub.tables.jobs.rows.get(look.name):
            return [job]
        detail = await self._describe(look.name)
        return [detail.job] if detail else []

    async def _describe(self, id: str) -> JobDetail | None:
        with suppress(Refusal):
            return await self._hub.door.ask(self._hub.caller, Describe(id))
        return None

    async def _submit(self, id: str) -> Submit | None:
        """It holds the job's environment, which only the job's own hosts and user may learn."""
        detail, occasion = await self._describe(id), self._order.occasion
        if not detail or (occasion.host and occasion.host not in detail.job.hosts):
            return None
        runs_as_owner = self._order.hook.user == "pbsuser"
        if runs_as_owner and occasion.job and occasion.job.user != detail.job.user:
            return None
        return detail.submit

    async def _objects(self, kind: ObjectKind, name: str) -> dict[str, Attributes]:
        hub = self._hub
        for table in table_facts.sources(hub.tables, kind):
            await self._refresh(table)
        if kind in ("resv", "job", "everywhere") or "Inspect" not in hub.door.kinds:
            return table_facts.objects(hub, kind, name)
        try:
            listed = await hub.door.ask(hub.caller, Inspect(kind, name))
        except Refusal:
            return {}
        found = {each.name: dict(each.attributes) for each in listed}
        if kind == "node":
            return {n: table_facts.gpus(hub.tables.hosts.rows[n]) | a for n, a in found.items()}
        return table_facts.objects(hub, kind, name) | found if kind == "resource" else found

    async def _refresh(self, table: Table[Any]) -> None:
        if table.refresh and table not in self._refreshed:
            self._refreshed.add(table)
            await table.refresh()
