"""Steering jobs, and asking about them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from console.dialogs.batch import Batch
from console.dialogs.menu import Choice, Menu
from console.operations.submit import SubmitForm
from console.pages.job import output_page
from console.widgets.log_tail import LogTail
from console.widgets.sheet import name_of
from engine.model import job_requests
from engine.model.base import Link
from engine.model.job_requests import Describe, Explanation, JobAction, JobDetail, Move, Submit, Why
from engine.model.jobs import Job
from engine.model.partitions import Partition

if TYPE_CHECKING:
    from console.shell import Shell

AT_ONCE = 200


def describe(job: Job) -> Sequence[str]:
    tasks = f" ({job.tasks:,} tasks)" if job.tasks > 1 else ""
    return job.id, job.name, job.user, f"{job.state}{tasks}"


def steer(verb: str) -> Callable[[Shell, Sequence[Job]], Batch[Job]]:
    kind: type[JobAction] = getattr(job_requests, verb.title())
    return lambda shell, jobs: Batch(
        shell, (verb, kind.past), jobs, describe, lambda some: kind(_ids(some)), AT_ONCE
    )


def move(shell: Shell, jobs: Sequence[Job]) -> None:
    def to(partition: str) -> None:
        def request(some: Sequence[Job]) -> Move:
            return Move(_ids(some), partition)

        batch = Batch(shell, ("move", "moved"), jobs, describe, request, AT_ONCE)
        batch.title += f" to {partition}"
        batch.offer(confirm=False)

    def open_to_them(partition: Partition) -> bool:
        """A manager moves others' jobs, and the head judges those by their owners."""
        decision = shell.views.partitions.decision(partition)
        denied = decision and not decision.allowed and not shell.cluster.welcome.caller.manager
        return not denied and any(job.partition != partition.name for job in jobs)

    targets = filter(open_to_them, shell.cluster.partitions.rows.values())
    choices = [Choice(target.name, partial(to, target.name)) for target in targets]
    if not choices:
        shell.say("there is no other partition to move to", "warn")
        return
    shell.dialog = Menu(shell, "Move to which partition?", choices, types=True)


def _ids(jobs: Sequence[Job]) -> tuple[str, ...]:
    return tuple(job.id for job in jobs)


def why(shell: Shell, job: Job) -> None:
    shell.dialog = menu = Menu(shell, f"Why job {job.id} waits", [], [("Asking…", "dim")])

    def choice(link: Link) -> Choice:
        blocker = shell.cluster.jobs.rows.get(link.key) if link.table == Job.table else None
        remark = "  ".join(describe(blocker)[1:]) if blocker else ""
        return Choice(f"Go to {name_of(link)}", partial(shell.go, link), remark)

    def explain(explanation: Explanation) -> None:
        menu.intro = explanation.text.splitlines()
        menu.choices = [choice(link) for link in explanation.blockers]

    def refuse(refusal: Exception) -> None:
        menu.intro = [(str(refusal), "bad")]

    shell.feed.ask(Why(job.id), explain, refuse)


def output(shell: Shell, job: Job) -> None:
    if len(shell.page.parts) > 1 or not isinstance(shell.page.focused, LogTail):
        shell.push(output_page(shell, job))


def resubmit(shell: Shell, job: Job) -> None:
    def fill(detail: JobDetail) -> None:
        # A site's scheduler may not tell how a job was submitted; its row has the rest.
        known = Submit((), b"", {}, name=job.name, partition=job.partition, limit=job.limit)
        if not shell.dialog:
            own = job.user == shell.cluster.welcome.caller.user
            shell.dialog = SubmitForm(shell, detail.submit or known, own)

    shell.ask(Describe(job.id), fill)
