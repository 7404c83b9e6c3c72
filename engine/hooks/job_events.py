"""`runjob` and the `execjob_*` events: hooks that have a say in a job's start and end."""

from __future__ import annotations

import asyncio

from msgspec.structs import replace

from engine.hooks import amending, fail_actions
from engine.hooks.roster import Roster
from engine.hooks.runs import Result, Runs
from engine.hooks.transcript import refusal_text
from engine.model.hook_messages import Delta, Occasion
from engine.model.hooks import Edit
from engine.model.job_requests import Submit
from engine.model.jobs import Job
from engine.runtime.hub import Hub
from engine.runtime.job_hooks import BEFORE_START, JobHooks, Verdict


class JobEvents(JobHooks):
    def __init__(self, hub: Hub, roster: Roster, runs: Runs) -> None:
        self._hub = hub
        self._roster = roster
        self._runs = runs

    def wants(self, events: tuple[str, ...]) -> bool:
        return any(event in self._roster for event in events)

    async def fire(self, events: tuple[str, ...], job: Job, submit: Submit) -> Verdict:
        """A job that is not to start meets no further hook; one that ends meets them all."""
        verdict = Verdict(submit)
        for event in events:
            if event in self._roster:
                # Only the first host's hooks change what runs, since it runs there.
                verdicts = await asyncio.gather(
                    *(self._at(host, event, job, verdict.submit) for host in _places(event, job))
                )
                decisive = next((v for v in (verdict, *verdicts) if v.action != "proceed"), verdict)
                verdict = replace(decisive, submit=verdicts[0].submit) if verdicts else verdict
            if verdict.action != "proceed" and event in BEFORE_START:
                break
        return verdict

    async def _at(self, host: str, event: str, job: Job, submit: Submit) -> Verdict:
        def subject(delta: Delta) -> tuple[list[Edit], Delta | None]:
            nonlocal submit
            if delta.verb == "delete" or (delta.verb == "rerun" and event in BEFORE_START):
                return amending.edits(delta), None  # the verdict sees to it
            if event not in BEFORE_START:
                return [], delta
            submit, edits = amending.amended(submit, replace(delta, new={}), amending.submit_with)
            return edits, replace(delta, environment={}, command=()) if delta.new else None

        for hook in self._roster.hooks(event):
            # Once the job has started, a hook that wants its submission reads it afresh.
            pending = submit if event in BEFORE_START else None
            occasion = Occasion(event, host, "pbs_mom" if host else "Scheduler", job, pending)
            result = await self._runs.run(hook, occasion, subject)
            await fail_actions.take(self._hub, hook, result)
            if verdict := _stop(result, submit):
                return verdict
        return Verdict(submit)


def _places(event: str, job: Job) -> list[str]:
    if event == "runjob":
        return [""]  # the head
    hosts = list(dict.fromkeys(job.hosts))
    return hosts[:1] if event == "execjob_launch" else hosts


def _stop(result: Result, submit: Submit) -> Verdict | None:
    """The verdict, if the event's later hooks are not to run."""
    run = result.report.run
    verbs = {delta.verb for delta in result.deltas if delta.subject and not result.withdrawn}
    message = "" if result.passes else refusal_text(run)
    if "delete" in verbs:
        return Verdict(submit, "delete", message or f"deleted by hook '{run.hook}'")
    if "rerun" in verbs:
        return Verdict(submit, "requeue", message or f"requeued by hook '{run.hook}'")
    if result.passes:
        return None
    if run.event not in BEFORE_START:
        return Verdict(submit, "proceed", message)
    return Verdict(submit, "delete" if run.event == "execjob_launch" else "requeue", message)
