"""Draining hosts, and bringing them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from console.dialogs.batch import Batch
from console.dialogs.form import Field, Form, Values
from console.operations.jobs import describe as describe_job
from console.pages.page import Page
from console.panes.queue import jobs_on
from console.widgets.gauges import counted, moment
from console.widgets.lines import Cell, tabulated
from engine.model.base import Refusal
from engine.model.hostlist import compress
from engine.model.hosts import Drain, Host, Undrain
from engine.model.jobs import Job
from engine.model.units import format_duration

if TYPE_CHECKING:
    from console.shell import Shell

JOBS_LISTED = 200


def describe(host: Host) -> Sequence[str]:
    return host.name, host.state, host.reason


def drain(shell: Shell, hosts: Sequence[Host]) -> None:
    names = {host.name for host in hosts}
    jobs = [job for job in shell.cluster.jobs.running.values() if not names.isdisjoint(job.hosts)]
    notes: list[Cell] = [
        (f"No new job will start on {compress(host.name for host in hosts)}.", "warn"),
        _when_empty(jobs, shell.now),
        *tabulated([(*describe_job(job), _left(job, shell.now)) for job in jobs[:JOBS_LISTED]]),
    ]

    def accept(values: Values) -> None:
        if not (reason := values["Reason"]):
            raise Refusal("give a reason: others will see it beside the host")
        verbs = ("drain", "drained")
        batch = Batch(shell, verbs, hosts, describe, lambda one: Drain(one[0].name, reason))
        shell.dialog = batch
        batch.start()

    title = f"Drain {hosts[0].name if len(hosts) == 1 else counted(len(hosts), 'host')}"
    fields = [Field("Reason", hint="others will see it")]
    shell.dialog = Form(shell, title, fields, "drain", accept, lambda values: notes)


def _end(job: Job, now: float) -> float | None:
    return None if job.limit is None else max(now, (job.started or now) + job.limit)


def _left(job: Job, now: float) -> str:
    end = _end(job, now)
    return "no time limit" if end is None else f"at most {format_duration(end - now)} left"


def _when_empty(jobs: Sequence[Job], now: float) -> str:
    if not jobs:
        return "No job runs there: it is empty now."
    ends = [end for job in jobs if (end := _end(job, now)) is not None]
    running = f"{counted(len(jobs), 'job')} there will run on."
    if len(ends) < len(jobs):
        return f"{running} When it will be empty is unknown, as not all have a time limit."
    return f"{running} Empty by {moment(max(ends), now)}, in {format_duration(max(ends) - now)}."


def undrain(shell: Shell, hosts: Sequence[Host]) -> Batch[Host]:
    return Batch(shell, ("undrain", "undrained"), hosts, describe, lambda one: Undrain(one[0].name))


def jobs(shell: Shell, host: Host) -> None:
    shell.push(Page(jobs_on(shell, host.name)))
