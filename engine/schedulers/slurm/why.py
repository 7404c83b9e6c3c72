"""Why a job waits. Slurm gives one word, often late, so the tables are searched for the blocker."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from engine.model import hostlist
from engine.model.base import Caller, Link
from engine.model.hosts import Host
from engine.model.job_requests import Explanation
from engine.model.jobs import RUNNING, Job
from engine.model.partitions import Partition
from engine.model.resources import Resource
from engine.model.units import format_duration
from engine.runtime.tables import Tables
from engine.schedulers.site.polling import Poller
from engine.schedulers.site.source import Found
from engine.schedulers.slurm import values
from engine.schedulers.slurm.commands import SlurmCommands

NAMED = 8
MEANINGS = {
    "JobHeldUser": "it is held until it is released",
    "JobHeldAdmin": "it is held until an administrator releases it",
    "DependencyNeverSatisfied": "it can never start, so cancel it",
    "BadConstraints": "no node has what it asks for",
    "Reservation": "its reservation has not begun, or is full",
    "InvalidAccount": "its account is not valid",
    "InvalidQOS": "its QOS is not valid",
}
# sacctmgr's field for a limit, by a piece of the reason; the first that fits.
LIMITS = {
    "JobsPerUser": "MaxJobsPU",
    "JobsPerAccount": "MaxJobsPA",
    "GrpJobs": "GrpJobs",
    "MaxJobs": "MaxJobs",
    "GrpWall": "GrpWall",
    "Wall": "MaxWall",
    "PerUser": "MaxTRESPU",
    "PerAccount": "MaxTRESPA",
    "PerJob": "MaxTRES",
    "RunMinutes": "GrpTRESRunMins",
    "Minutes": "GrpTRESMins",
    "Grp": "GrpTRES",
}

Clue = tuple[str, Sequence[Link]]


def dependencies(found: Found) -> list[tuple[str, str, str]]:
    """The kind, id and status in each of `afterok:1(unfulfilled),afterany:4_*(failed)`."""
    pattern = r"(\w+):([0-9]+(?:_[0-9]+)?)(?:_\*)?(?:\+[0-9]+)?(?:\((\w+)\))?"
    return re.findall(pattern, found.values.get("Dependency", ""))


class Explainer:
    def __init__(self, commands: SlurmCommands, pollers: Sequence[Poller]) -> None:
        self._commands = commands
        self._pollers = pollers

    async def explain(self, caller: Caller, found: Found) -> Explanation:
        await asyncio.gather(*(poller.current() for poller in self._pollers))
        clues = [*_Case(self._commands.hub.tables, caller, found).clues()]
        clues += await self._limit(caller, found)
        reason = found.job.reason or "Slurm has not considered it yet"
        text = f"{reason}: {'; '.join(text for text, _ in clues)}" if clues else reason
        return Explanation(text, tuple(dict.fromkeys(k for _, links in clues for k in links)))

    async def _limit(self, caller: Caller, found: Found) -> list[Clue]:
        reason, user = found.job.reason, found.job.user
        field = next((field for piece, field in LIMITS.items() if piece in reason), None)
        if not field or not reason.startswith(("QOS", "Assoc", "Max")):
            return []
        if reason.startswith("Assoc"):
            account = found.values.get("Account", "")
            owner, query = f"account {account}", ["assoc", f"account={account}", f"user={user},"]
        else:
            owner = f"QOS {found.values.get('QOS', '')}"
            query = ["qos", f"name={found.values.get('QOS', '')}"]
        rows = await self._commands.accounts([*query, f"format={field}"], caller) or []
        limit = next((f"{field}={row[0]}" for row in rows if row[0]), field)
        return [(f"{user} is at the limit {limit} of {owner}", ())]


class _Case:
    """One waiting job, among what the caller may see."""

    def __init__(self, tables: Tables, caller: Caller, found: Found) -> None:
        self._found, self._job = found, found.job
        self._jobs = tables.jobs.read(caller)
        self._resources = {row.key: row for row in tables.resources.read(caller)}
        wanted = values.names(found.job.partition)
        self._partitions = [row for row in tables.partitions.read(caller) if row.name in wanted]
        members = set(values.hosts(found.values.get("ReqNodes", ""))) or {
            host for partition in self._partitions for host in partition.members
        }
        self._hosts = [host for host in tables.hosts.read(caller) if host.name in members]

    def clues(self) -> Iterator[Clue]:
        reason = self._job.reason
        if reason in MEANINGS:
            yield MEANINGS[reason], ()
        yield from self._dependencies()
        yield from self._licences()
        yield from self._partition_rules()
        if reason == "JobArrayTaskLimit":
            tasks = [job for job in self._running() if job.array == self._job.array]
            yield _naming(f"its array may run only {len(tasks)} tasks at once", tasks)
        if reason in ("", "Priority"):
            yield from self._ahead()
        if re.match(r"$|Priority|Resources|ReqNodeNotAvail|Nodes required|NodeDown", reason):
            yield from self._nodes()
        if start := values.number(self._found.values.get("StartTime", "")):
            lead = "it may not start before" if reason == "BeginTime" else "expected to start at"
            yield f"{lead} {datetime.fromtimestamp(start)}", ()

    def _running(self) -> list[Job]:
        return [job for job in self._jobs if job.state in RUNNING]

    def _dependencies(self) -> Iterator[Clue]:
        for kind, id, status in dependencies(self._found):
            job = next((job for job in self._jobs if id in (job.id, job.array)), None)
            state = f", which is {job.state}" if job else ""
            verb = "depended in vain on" if status == "failed" else "waits for"
            yield f"it {verb} job {id} ({kind}){state}", [Link(Job.table, job.id if job else id)]
        if "singleton" in self._found.values.get("Dependency", ""):
            own = (self._job.name, self._job.user)
            namesakes = [job for job in self._running() if (job.name, job.user) == own]
            yield _naming("it waits for the jobs of the same name", namesakes)

    def _licences(self) -> Iterator[Clue]:
        for name, wanted in values.amounts(self._found.values.get("Licenses", "")).items():
            pool = self._resources.get(f"{name}@all")
            if pool and isinstance(pool.value, float) and pool.value - pool.reserved < wanted:
                holders = pool.holders[:NAMED]
                held = ", ".join(f"job {h.job} ({h.user}) holds {h.amount:g}" for h in holders)
                text = f"it needs {wanted} of the licence {name}, and {pool.reserved:g} of "
                text += f"{pool.value:g} are in use{held and ': '}{held}"
                links = [Link(Job.table, holder.job) for holder in holders]
                yield text, [Link(Resource.table, pool.key), *links]

    def _partition_rules(self) -> Iterator[Clue]:
        for partition in self._partitions:
            link = [Link(Partition.table, partition.name)]
            asked, most = self._job.limit, partition.max_limit
            if most and asked and asked > most:
                limits = f"{format_duration(asked)}, and the limit of partition {partition.name}"
                yield f"it asks for {limits} is {format_duration(most)}", link
            if partition.stopped:
                yield f"partition {partition.name} starts no jobs", link
            if self._job.reason == "PartitionNodeLimit":
                most_nodes = next((s.value for s in partition.settings if s.name == "MaxNodes"), "")
                room = most_nodes or len(partition.members)
                asks = f"it asks for {self._found.values.get('NumNodes')} nodes"
                yield f"{asks}, and partition {partition.name} allows {room}", link

    def _ahead(self) -> Iterator[Clue]:
        own = self._job
        ahead = [
            job
            for job in self._jobs
            if job.state == "queued" and job.order < own.order and job.partition == own.partition
        ]
        if ahead:
            count, first = sum(job.tasks for job in ahead), min(ahead, key=lambda job: job.order)
            yield _naming(f"{count} ahead of it in {own.partition}, the first being", [first], " ")

    def _nodes(self) -> Iterator[Clue]:
        out: dict[str, list[str]] = {}
        for host in self._hosts:
            if host.drained or host.silent or host.condition in ("down", "fail", "maint"):
                cause = f"{host.state} ({host.reason})" if host.reason else host.state
                out.setdefault(cause, []).append(host.name)
        for cause, names in list(out.items())[:NAMED]:
            text = f"{hostlist.compress(names)} {'is' if len(names) == 1 else 'are'} {cause}"
            yield text, [Link(Host.table, name) for name in names[:NAMED]]
        wanted = {host.name for host in self._hosts}
        if users := [job for job in self._running() if not wanted.isdisjoint(job.hosts)]:
            yield _naming("its nodes are in use by", users, " ")


def _naming(text: str, jobs: Sequence[Job], joint: str = ": ") -> Clue:
    named = ", ".join(f"job {job.id} ({job.user})" for job in jobs[:NAMED])
    more = f" and {len(jobs) - NAMED} more" if len(jobs) > NAMED else ""
    links = [Link(Job.table, job.id) for job in jobs[:NAMED]]
    return f"{text}{joint}{named}{more}" if jobs else text, links
