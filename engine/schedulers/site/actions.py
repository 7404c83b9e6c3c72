"""Acts on jobs in batches, and finds each job's real result.

Both schedulers exit 0 for some things that they did not do, such as holding a running job, so the
jobs are looked at first; and again afterwards where the answer leaves a doubt.
"""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.job_requests import (
    Alter,
    Cancel,
    Hold,
    JobAction,
    Move,
    Outcome,
    Release,
    Requeue,
    Resume,
    Suspend,
)
from engine.model.jobs import ENDED, RUNNING, WAITING, Job
from engine.runtime.hub import Service
from engine.runtime.service import handles
from engine.schedulers.site.job_desk import unknown
from engine.schedulers.site.jobs import Queue
from engine.schedulers.site.source import Found

BATCH = 500
# The states in which each action makes sense.
NEEDS: dict[type[JobAction], Collection[str]] = {
    Cancel: WAITING | RUNNING,
    Hold: WAITING,
    Release: {"held"},
    Suspend: {"active"},
    Resume: {"suspended"},
    Requeue: RUNNING | ENDED,
    Move: WAITING,
    Alter: WAITING,
}


class JobActions(Service):
    decides_rights = True

    def __init__(self, queue: Queue) -> None:
        super().__init__(queue.hub)
        self._queue = queue
        self._source = queue.source

    @handles(*NEEDS)
    async def act(self, caller: Caller, action: JobAction) -> list[Outcome]:
        if isinstance(action, Alter):
            self._check_alteration(action)
        ids = tuple(dict.fromkeys(action.ids))
        found = await self._source.find(caller, ids) if ids else {}
        errors = {id: self._objection(action, id, found.get(id)) for id in ids}
        fit = tuple(id for id in ids if not errors[id])
        for first in range(0, len(fit), BATCH):
            batch = replace(action, ids=fit[first : first + BATCH])
            try:
                errors |= await self._batch(caller, batch, found)
            except Refusal as refusal:
                errors |= dict.fromkeys(fit[first:], str(refusal))
                break
        self._queue.hurry()
        return [Outcome(id, errors[id]) for id in ids]

    def _check_alteration(self, alter: Alter) -> None:
        asked = [name for name in ("nodes", "priority") if getattr(alter, name) is not None]
        if names := [*asked, *alter.attributes]:
            scheduler = self._queue.commands.scheduler
            raise Refusal(f"altering a job's {names[0]} is not supported on {scheduler}")

    def _objection(self, action: JobAction, id: str, rows: list[Found] | None) -> str:
        if not rows:
            return unknown(id, self._queue.commands.scheduler)
        states = {row.job.state for row in rows}
        if not states.isdisjoint(self._source.needs.get(type(action), NEEDS[type(action)])):
            return ""
        if states <= ENDED:
            return f"job {id} has already finished"
        return f"job {id} is {min(states - ENDED)}, so it cannot be {action.past}"

    async def _batch(
        self, caller: Caller, action: JobAction, before: dict[str, list[Found]]
    ) -> dict[str, str]:
        errors = await self._source.act(caller, action)
        nameless = errors.pop("", "")
        doubted = [id for id in action.ids if id not in errors]
        if nameless and len(action.ids) == 1:
            return dict.fromkeys(doubted, nameless) | errors
        if not nameless:
            released = doubted if isinstance(action, Release) else []
            doubted = [id for id in released if any(map(self._source.may_stay_held, before[id]))]
        if doubted:
            for id, rows in (await self._source.find(caller, doubted)).items():
                if job := next((row.job for row in rows if _untouched(action, row.job)), None):
                    errors[id] = nameless or f"job {id} is still held: {job.reason}"
        return errors


def _untouched(action: JobAction, job: Job) -> bool:
    match action:
        case Hold():
            return job.state == "queued"
        case Move():
            return job.state in WAITING and job.partition != action.partition
        case _:
            return job.state in NEEDS[type(action)]
