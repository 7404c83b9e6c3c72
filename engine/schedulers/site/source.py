"""What a scheduler must say about its jobs."""

from __future__ import annotations

import struct
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from typing import Protocol

from engine.model.base import Caller, Link, Record
from engine.model.job_requests import Explanation, JobAction
from engine.model.jobs import ENDED, RUNNING, Job, JobState

RANKS = {**dict.fromkeys(RUNNING, 0), "queued": 1, "held": 2, **dict.fromkeys(ENDED, 3)}
_ORDER = struct.Struct(">BqII").pack


def order(state: JobState, priority: int, when: float | None, number: int, task: int) -> bytes:
    """Waiting jobs go by priority, highest first; the others by `when` they started or ended."""
    rank = RANKS[state]
    place = (1 << 62) - priority if rank == 1 else int(when or 0)
    return _ORDER(rank, place, number & 0xFFFFFFFF, task)


def without_parents(jobs: Collection[Job]) -> list[Job]:
    """PBS lists an array itself beside its tasks."""
    arrays = {job.array for job in jobs if job.array != job.id}
    return [job for job in jobs if job.id not in arrays]


class Found(Record, frozen=True):
    """A job, with what its row has no room for."""

    job: Job
    output: bytes = b""  # the path of its log
    values: dict[str, str] = {}  # noqa: RUF012 (by the scheduler's names)


class Source(Protocol):
    """One scheduler's jobs. An id may stand for several rows, as an array's does."""

    # Where the scheduler takes an action in more states than `actions.NEEDS` has, or says why not.
    needs: Mapping[type[JobAction], Collection[str]]

    def records(self) -> AsyncGenerator[list[bytes], None]:
        """Every listed job. One that has not changed has the same record as last time."""

    def parse(self, record: bytes) -> Job: ...

    def output(self, id: str) -> bytes:
        """The path of a listed job's log, if the listing told."""

    async def farewell(self, jobs: list[Job]) -> list[Found]:
        """These are no longer listed. Returns those that are known to have ended."""

    async def find(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        """What the scheduler tells this caller now. Unknown ids are left out."""

    async def recall(self, caller: Caller, ids: Sequence[str]) -> dict[str, list[Found]]:
        """The same from its accounts, for jobs that `find` has lost."""

    async def history(self, caller: Caller) -> list[Job]:
        """Ended jobs, if it keeps accounts."""

    async def tasks(self, caller: Caller, id: str) -> list[Job]: ...

    def facts(self, found: Found) -> tuple[tuple[str, str], ...]: ...

    def links(self, found: Found) -> tuple[Link, ...]: ...

    async def why(self, caller: Caller, found: Found) -> Explanation:
        """For a job that is waiting."""

    def may_stay_held(self, found: Found) -> bool:
        """Whether a release that reports no error may leave it held."""

    async def act(self, caller: Caller, action: JobAction) -> dict[str, str]:
        """The errors, by id. One that names no job is under ''."""
