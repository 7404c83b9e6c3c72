"""A job: why it waits, what it uses, and its output."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from console.asked import Asked
from console.pages.page import Page
from console.panes.queue import elapsed, state
from console.widgets.gauges import counted
from console.widgets.lines import joined
from console.widgets.log_tail import LogTail
from console.widgets.sheet import Fact, Sheet, links
from engine.model.base import Link
from engine.model.hostlist import compress
from engine.model.job_requests import Describe, Explanation, JobDetail, Why
from engine.model.jobs import ENDED, WAITING, Job
from engine.model.units import format_duration, format_size

if TYPE_CHECKING:
    from console.shell import Shell

HOSTS_LINKED = 16
ASK_EVERY = 10  # seconds, and whenever the job's state or reason changes


class JobFacts:
    def __init__(self, shell: Shell, id: str, known: Job | None) -> None:
        self._shell = shell
        self._id = id
        self._known = known
        self._detail: Asked[JobDetail] = Asked(shell.feed)
        self._why: Asked[Explanation] = Asked(shell.feed)

    def job(self) -> Job | None:
        described = self._detail.reply.job if self._detail.reply else None
        self._known = self._shell.cluster.jobs.rows.get(self._id) or described or self._known
        return self._known

    def __call__(self) -> Iterator[Fact]:
        shell, job = self._shell, self.job()
        stamp = job and (job.state, job.reason, job.state in ENDED or shell.now // ASK_EVERY)
        detail = self._detail.get(Describe(self._id), (stamp, self._id in shell.cluster.jobs.rows))
        if job is None:
            yield Fact(None, self._detail.refusal or "Loading…")
            return
        own = list(self._own(job, stamp))
        yield from own
        if detail:
            shown = {fact.link for fact in own}
            yield from links("Uses", (link for link in detail.links if link not in shown))
            told = {(fact.label or "").lower() for fact in own if fact.value} | {"id", "reason"}
            yield from (Fact(*fact) for fact in detail.facts if fact[0].lower() not in told)

    def _own(self, job: Job, stamp: object) -> Iterator[Fact]:
        shell = self._shell
        code = "" if job.exit_code is None else f"exit code {job.exit_code}"
        yield Fact("Name", (job.name, "title"))
        yield Fact(
            "State", joined([state(job), elapsed(job, shell.data_time), code], ("  ", "text"))
        )
        waits = job.state in WAITING or job.state == "swapped"
        why = self._why.get(Why(job.id), stamp) if waits else None
        for number, line in enumerate((why.text if why else job.reason).splitlines()):
            yield Fact("" if number else "Why", (line, "warn"))
        yield from links("Blocked by", why.blockers if why else ())
        yield Fact("User", job.user)
        yield Fact("Priority", str(shell.cluster.priority(job)))
        yield Fact("Usage", ", ".join(filter(None, _usage(job))))
        for number, host in enumerate(job.hosts[:HOSTS_LINKED]):
            yield Fact("" if number else "Hosts", host, Link("hosts", host))
        yield Fact("", compress(job.hosts[HOSTS_LINKED:]))
        yield Fact("Partition", job.partition, Link("partitions", job.partition))


def _usage(job: Job) -> Iterator[str]:
    yield counted(job.slots, "slot")
    yield "" if job.cpu_seconds is None else f"CPU time {format_duration(job.cpu_seconds)}"
    yield "" if job.memory is None else f"memory {format_size(job.memory)}"
    yield f"DPU memory {format_size(job.pmem)}" if job.pmem else ""


class JobPage(Page):
    """The keys of its output work from the facts too."""

    def __init__(self, sheet: Sheet, tail: LogTail) -> None:
        super().__init__(sheet, tail)
        self._tail = tail

    def do_search(self) -> None:
        self.focused = self._tail
        self._tail.do_search()

    def do_follow(self) -> None:
        self._tail.do_follow()


def job_page(shell: Shell, id: str, known: Job | None) -> Page:
    facts = JobFacts(shell, id, known)
    sheet, job = Sheet(shell, f"Job {id}", facts, facts.job), facts.job()
    if "ReadLog" in shell.cluster.welcome.can and (job is None or shell.cluster.owns(job)):
        return JobPage(sheet, LogTail(shell, id, facts.job))
    return Page(sheet)


def output_page(shell: Shell, job: Job) -> Page:
    return Page(LogTail(shell, job.id, JobFacts(shell, job.id, job).job))
