"""Where the job manager lets hooks step in, without either knowing the other."""

from __future__ import annotations

from typing import Literal

from engine.model.base import Record
from engine.model.job_requests import Submit
from engine.model.jobs import Job

BEFORE_START = ("runjob", "execjob_begin", "execjob_prologue", "execjob_launch")
BEFORE_SIGNAL = ("execjob_preterm",)
AFTER_END = ("execjob_epilogue", "execjob_end")


class Verdict(Record, frozen=True):
    """`requeue` is a rejection after which the job waits again; `delete` ends it as failed."""

    submit: Submit  # with the command and environment as the hooks left them
    action: Literal["proceed", "requeue", "delete"] = "proceed"
    message: str = ""


class JobHooks:
    """No hooks. The hook runner puts its own in the hub."""

    def wants(self, events: tuple[str, ...]) -> bool:
        return False

    async def fire(self, events: tuple[str, ...], job: Job, submit: Submit) -> Verdict:
        """Run the events' hooks in order, on the head or on each of `job.hosts`."""
        return Verdict(submit)
