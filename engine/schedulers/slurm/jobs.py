"""Slurm's jobs, through squeue and sacct."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from contextlib import aclosing
from datetime import datetime

from msgspec.structs import replace

from engine.model.base import Caller, Link, Refusal
from engine.model.job_requests import Explanation, JobAction
from engine.model.jobs import ENDED, RUNNING, WAITING, Job
from engine.model.partitions import Partition
from engine.model.resources import Resource
from engine.model.text import decode
from engine.schedulers.site.job_desk import unknown
from engine.schedulers.site.privacy import seen
from engine.schedulers.site.source import Found, order
from engine.schedulers.slurm import rows, steering, values
from engine.schedulers.slurm.accounting import Accounting
from engine.schedulers.slurm.commands import Layout, SlurmCommands
from engine.schedulers.slurm.values import JobId
from engine.schedulers.slurm.why import Explainer, dependencies

SQUEUE = ("squeue", "--noheader", "--all", "--states=all")
# The log's path is listed too, since Slurm forgets a job five minutes after its end.
LISTED = (*rows.ROW, "Licenses", "tres-per-node", "JobID", "WorkDir", "StdOut")
LABELS = {
    "State": "Slurm state",
    "Reason": "Reason",
    "Account": "Account",
    "QOS": "QOS",
    "NumNodes": "Nodes",
    "NumCPUs": "CPUs",
    "tres-alloc": "Resources",
    "tres-per-node": "On each node",
    "Licenses": "Licences",
    "Feature": "Features",
    "ReqNodes": "Required nodes",
    "Reservation": "Reservation",
    "Dependency": "Dependency",
    "TimeLimit": "Time limit",
    "Command": "Command",
    "WorkDir": "Folder",
    "Comment": "Comment",
}
DETAILED = tuple(dict.fromkeys((*LISTED, *LABELS, "BatchHost", "StdErr")))
NUMBERS_IN_A_CALL = 2_000
HISTORY = "--starttime=now-7days"


class SlurmJobs:
    def __init__(self, commands: SlurmCommands) -> None:
        self._commands = commands
        self._accounting = Accounting(commands)
        self.needs: Mapping[type[JobAction], Collection[str]] = {}
        self.explainer: Explainer
        # By id: a running job's licences and its GRES on each node, and a started job's log.
        self.holdings: dict[str, tuple[dict[str, int], dict[str, int]]] = {}
        self._outputs: dict[str, bytes] = {}

    async def records(self) -> AsyncGenerator[list[bytes], None]:
        layout = Layout(LISTED)
        # In the screen's order, so that the first rows to arrive are the first to be shown.
        listing = self._commands.stream([*SQUEUE, "--sort=-t,-p", layout.option])
        async with aclosing(listing) as chunks:
            async for chunk in chunks:
                yield layout.records(chunk)
        layout.check_finished()

    def parse(self, record: bytes) -> Job:
        fields = record.decode(errors="backslashreplace").split("\0")
        job = rows.job_row(fields)
        if job.hosts or job.id in self._outputs:
            self._note(job, dict(zip(LISTED, record.split(b"\0"), strict=True)))
        return job

    def _note(self, job: Job, fields: dict[str, bytes]) -> None:
        self._outputs[job.id] = rows.output_path(job, fields, "StdOut")
        self.holdings.pop(job.id, None)
        licences, gres = (values.amounts(decode(fields[n])) for n in ("Licenses", "tres-per-node"))
        if job.state in RUNNING and (licences or gres):
            self.holdings[job.id] = licences, gres

    def output(self, id: str) -> bytes:
        return self._outputs.get(id, b"")

    async def farewell(self, jobs: list[Job]) -> list[Found]:
        for job in jobs:
            self.holdings.pop(job.id, None)
        found = [Found(job, self._outputs.pop(job.id, b"")) for job in jobs]
        return [row for row in found if row.job.state in ENDED]

    async def find(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        numbers = _numbers(ids)
        if not numbers:
            return {}
        layout = Layout(DETAILED)
        selection = [f"--jobs={','.join(numbers)}"] if len(numbers) <= NUMBERS_IN_A_CALL else []
        done = await self._commands.run([*SQUEUE, *selection, layout.option], caller)
        if "Invalid job id" in done.err:
            return {}
        return _assign(ids, [_detailed(fields) for fields in layout.rows(done.checked())])

    async def recall(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        numbers = _numbers(ids)[:NUMBERS_IN_A_CALL]
        selection = [f"--jobs={','.join(numbers)}"]
        return _assign(ids, await self._accounting.jobs(caller, selection) if numbers else [])

    async def history(self, caller: Caller) -> list[Job]:
        return [row.job for row in await self._accounting.jobs(caller, [HISTORY])]

    async def tasks(self, caller: Caller, id: str) -> list[Job]:
        if listed := seen(self._commands.hub.tables.jobs, caller, id):
            return _expand(listed)
        if found := (await self.find(caller, [id])).get(id):
            return sorted((t for row in found for t in _expand(row.job)), key=lambda t: t.order)
        raise Refusal(unknown(id, "Slurm"))

    def facts(self, found: Found) -> tuple[tuple[str, str], ...]:
        known = found.values
        facts = [(label, known[name]) for name, label in LABELS.items() if name in known]
        if found.job.state in WAITING and (start := values.number(known.get("StartTime", ""))):
            facts.append(("Expected start", str(datetime.fromtimestamp(start))))
        facts.append(("Output", decode(found.output)))
        if known.get("StdErr", decode(found.output)) != decode(found.output):
            facts.append(("Errors", known["StdErr"]))
        return tuple(fact for fact in facts if fact[1])

    def links(self, found: Found) -> tuple[Link, ...]:
        licences = values.amounts(found.values.get("Licenses", ""))
        return (
            *(Link(Partition.table, name) for name in values.names(found.job.partition)),
            *(Link(Resource.table, f"{name}@all") for name in licences),
            *(Link(Job.table, id) for _, id, _ in dependencies(found)),
        )

    async def why(self, caller: Caller, found: Found) -> Explanation:
        return await self.explainer.explain(caller, found)

    def may_stay_held(self, found: Found) -> bool:
        return True

    async def act(self, caller: Caller, action: JobAction) -> dict[str, str]:
        return await steering.act(self._commands, caller, action)


def _numbers(ids: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(str(id.number) for id in map(JobId.parse, ids) if id))


def _detailed(fields: dict[str, bytes]) -> Found:
    found = rows.found(fields)
    if found.values.pop("StdErr", None):
        found.values["StdErr"] = decode(rows.output_path(found.job, fields, "StdErr"))
    return found


def _assign(ids: Sequence[str], listed: list[Found]) -> dict[str, list[Found]]:
    """The rows that each id names. A task's raw number names none: scancel would pass it over."""
    by_number: dict[int, list[tuple[JobId, Found]]] = {}
    by_id = {row.job.id: row for row in listed}
    for row in listed:
        if own := JobId.parse(row.job.id):
            by_number.setdefault(own.number, []).append((own, row))
    assigned = {}
    for text in ids:
        if text in by_id:
            assigned[text] = [by_id[text]]
        elif id := JobId.parse(text):
            found = [row for own, row in by_number.get(id.number, ()) if id.meets(own)]
            if found and id.count == 1:  # one of a row of waiting tasks
                found = [replace(found[0], job=replace(found[0].job, id=text, tasks=1))]
            if found:
                assigned[text] = found
    return assigned


def _expand(job: Job) -> list[Job]:
    id = JobId.parse(job.id)
    if id is None or job.tasks == 1:
        return [job]
    return [
        replace(
            job,
            id=f"{id.number}_{index}",
            order=order(job.state, job.priority, job.ended, id.number, index),
            tasks=1,
        )
        for index in id.indices()
    ]
