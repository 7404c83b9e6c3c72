"""PBS's jobs, through `qstat -f -w`: its JSON is often invalid, and turns names into numbers."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from contextlib import aclosing

from engine.model.base import Caller, Link, Refusal
from engine.model.hosts import Host
from engine.model.job_requests import Explanation, JobAction, Release, Resume
from engine.model.jobs import ENDED, RUNNING, WAITING, Job
from engine.model.partitions import Partition
from engine.model.text import decode
from engine.schedulers.pbs import rows, steering
from engine.schedulers.pbs.commands import PbsCommands
from engine.schedulers.site.job_desk import unknown
from engine.schedulers.site.jobs import ENDED_KEPT
from engine.schedulers.site.source import Found, without_parents

QSTAT = ("qstat", "-f", "-w")
IDS_IN_A_CALL = 500
NOT_LISTED = re.compile(r"Unknown Job Id|Job has finished|Unauthorized Request|Invalid request")
NO_HISTORY = "not configured to maintain job history"
FIRST_FACTS = {
    "comment": "Comment",
    "estimated.start_time": "Expected start",
    "Account_Name": "Account",
    "depend": "Dependency",
    "Submit_arguments": "Submitted with",
    "exec_vnode": "Placed on",
    "Output_Path": "Output",
    "Error_Path": "Errors",
    "array_state_count": "Tasks",
}
HOSTS_NAMED = 8


class PbsJobs:
    def __init__(self, commands: PbsCommands) -> None:
        self._commands = commands
        self._keeps_history = True
        # A job may run with a hold on it, and qsig itself says whether a job can resume.
        self.needs: Mapping[type[JobAction], Collection[str]] = {
            Release: WAITING | RUNNING,
            Resume: RUNNING,
        }

    async def records(self) -> AsyncGenerator[list[bytes], None]:
        rest = b"\n"
        async with aclosing(self._commands.stream(QSTAT)) as chunks:
            async for chunk in chunks:
                records, rest = _split(rest + chunk)
                yield records
        yield _records(rest)

    def parse(self, record: bytes) -> Job:
        return rows.job_row(*rows.attributes(record))

    def output(self, id: str) -> bytes:
        return b""

    async def farewell(self, jobs: list[Job]) -> list[Found]:
        ids = [job.id for job in jobs[:ENDED_KEPT]] if self._keeps_history else []
        listed = {row.job.id: row for row in await self._listed(None, ids)}
        found = (listed[id] for id in ids if id in listed)
        return [Found(row.job, row.output) for row in found if row.job.state in ENDED]

    async def find(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        parsed = {id: parts for id in ids if (parts := rows.ID.fullmatch(id))}
        by_number: dict[str, list[Found]] = {}
        for row in await self._listed(caller, list(parsed)):
            by_number.setdefault(_number(row.job.id), []).append(row)
        found = {
            id: [row for row in by_number.get(parts[1], ()) if _names(parts, row.job.id)]
            for id, parts in parsed.items()
        }
        return {id: named for id, named in found.items() if named}

    async def recall(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        """`find` has looked in the history already."""
        return {}

    async def history(self, caller: Caller) -> list[Job]:
        listed = await self._qstat(caller, []) if self._keeps_history else []
        return without_parents(list(map(self.parse, listed)))

    async def tasks(self, caller: Caller, id: str) -> list[Job]:
        found = (await self.find(caller, [id])).get(id)
        if not found:
            raise Refusal(unknown(id, "PBS"))
        jobs = [row.job for row in found]
        return [job for job in jobs if job.id != job.array and job.state not in ENDED] or jobs

    def facts(self, found: Found) -> tuple[tuple[str, str], ...]:
        values = found.values
        return (
            *((label, values[name]) for name, label in FIRST_FACTS.items() if name in values),
            *((n, v) for n, v in values.items() if n.startswith(("Resource_List", "resources_"))),
        )

    def links(self, found: Found) -> tuple[Link, ...]:
        waits = (Link(Job.table, id) for id in rows.dependencies(found.values))
        return (Link(Partition.table, found.job.partition), *waits)

    async def why(self, caller: Caller, found: Found) -> Explanation:
        text = found.job.reason or "PBS's scheduler has not commented on it yet"
        if found.job.state == "held":
            text = f"it is held: {text}"
        blockers = [Link(Job.table, id) for id in rows.dependencies(found.values)]
        if "Queue" in text:
            blockers.append(Link(Partition.table, found.job.partition))
        if "Insufficient" in text or "nodes" in text:
            hosts = self._commands.hub.tables.hosts.read(caller)
            out = [host for host in hosts if host.state != "up"][:HOSTS_NAMED]
            blockers += [Link(Host.table, host.name) for host in out]
        if start := found.values.get("estimated.start_time"):
            text += f"; expected to start at {start}"
        return Explanation(text, tuple(blockers))

    def may_stay_held(self, found: Found) -> bool:
        """qrls takes off the user's hold alone."""
        return found.values.get("Hold_Types") not in ("u", "n")

    async def act(self, caller: Caller, action: JobAction) -> dict[str, str]:
        return steering.read_errors(
            await self._commands.run(steering.command(action), caller), action.ids
        )

    async def _listed(self, caller: Caller | None, ids: list[str]) -> list[Found]:
        records = []
        try:
            for first in range(0, len(ids), IDS_IN_A_CALL):
                records += await self._qstat(caller, ids[first : first + IDS_IN_A_CALL])
        except Refusal:
            # One id that names another server fails the call, and must not fail the other ids.
            records += _records(b"\n" + await self._commands.output(QSTAT, caller))
        numbers = {_number(id) for id in ids}
        wanted = (record for record in records if _number(decode(record[:16])) in numbers)
        return list({row.job.id: row for row in map(rows.found, wanted)}.values())

    async def _qstat(self, caller: Caller | None, ids: list[str]) -> list[bytes]:
        """With arrays' tasks, and with the finished jobs where the server keeps them."""
        history = self._keeps_history
        words = ["qstat", "-fx" if history else "-f", "-t", "-w", *ids]
        done = await self._commands.run(words, caller)
        if history and NO_HISTORY in done.err:
            self._keeps_history = False
            return await self._qstat(caller, ids)
        complaints = done.err.splitlines()
        if not complaints or not all(map(NOT_LISTED.search, complaints)):
            done.checked()
        return _records(b"\n" + done.out)


def _records(listing: bytes) -> list[bytes]:
    return [record.rstrip(b"\n") for record in listing.split(b"\n" + rows.HEADING)[1:]]


def _number(id: str) -> str:
    return re.split(r"\D", id, maxsplit=1)[0]


def _split(listing: bytes) -> tuple[list[bytes], bytes]:
    """The complete records, and the beginning of the next."""
    last = max(0, listing.rfind(b"\n" + rows.HEADING))
    return _records(listing[:last]), listing[last:]


def _names(typed: re.Match[str], id: str) -> bool:
    """`12[]` names the array and its tasks. The server's name may be left out, or cut short."""
    own = rows.ID.match(id)
    assert own
    same_server = not typed[4] or not own[4] or typed[4].split(".")[1] == own[4].split(".")[1]
    return same_server and (typed[2] == own[2] or (typed[2] == "[]" and bool(own[2])))
