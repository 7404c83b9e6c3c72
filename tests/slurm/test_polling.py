"""Pace, outages and ended jobs, with stand-ins that replay the recordings."""

import asyncio
import time

import pytest

from engine.model.base import Refusal
from engine.model.job_requests import JobHistory, ReadLog, Wait
from engine.model.jobs import Job
from engine.schedulers.site import commands
from engine.schedulers.site.polling import Poller
from engine.schedulers.slurm.jobs import DETAILED, LISTED
from tests.slurm.site import site_head, stand_in
from tests.slurm.test_recordings import RECORDINGS
from tests.support.clock import ManualClock
from tests.support.waiting import eventually

# Prints the file with the separators that the call asks for.
REPLAY = r"""
for word; do format=$word; done
between=$(echo "$format" | cut -d: -f2 | cut -c2-10)
LC_ALL=C sed "s|<BETWEEN|$between|g; s|<END|${format##*:0}|g" %s
"""


class Replayed:
    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch = folder, monkeypatch
        self.queue, self._calls = folder / "queue", folder / "calls"
        self.queue.write_bytes((RECORDINGS / "squeue.txt").read_bytes())
        self._calls.touch()
        self.replay = REPLAY % self.queue
        self.answer(
            squeue=f'case "$*" in *--jobs*) exit;; esac; {self.replay}',
            sinfo=REPLAY % (RECORDINGS / "sinfo.txt"),
            scontrol=f'[ "$1" = --all ] && cat {RECORDINGS}/$4.txt',
            sacct="echo Slurm accounting storage is disabled >&2; exit 1",
        )

    def answer(self, **scripts):
        counted = {name: f"echo {name} >>{self._calls}\n{text}" for name, text in scripts.items()}
        stand_in(self._folder / "bin", self._monkeypatch, **counted)

    def calls(self):
        calls = self._calls.read_text().split()
        self._calls.write_text("")
        return calls


@pytest.fixture
def replayed(tmp_path, monkeypatch):
    return Replayed(tmp_path, monkeypatch)


async def pass_time(site, clock, seconds):
    """The commands take no time on this clock."""
    pollers = [service for service in site.head.services if isinstance(service, Poller)]
    for _ in range(2 * seconds):
        await clock.advance(0.5)
        await eventually(lambda: not any(poller.polling for poller in pollers))


async def test_only_what_is_watched_is_polled_and_within_the_budget(replayed):
    clock = ManualClock()
    async with site_head("slurm", clock) as site:
        replayed.calls()
        await pass_time(site, clock, 60)
        assert replayed.calls() == []
        site.watch(site.tables.jobs)
        await pass_time(site, clock, 30)
        assert set(replayed.calls()) == {"squeue"}
        site.watch(*site.tables.by_name.values())
        await pass_time(site, clock, 1)
        replayed.calls()
        for second in range(120):  # a queue that never rests
            listing = (RECORDINGS / "squeue.txt").read_bytes()
            replayed.queue.write_bytes(listing.replace(b"mpi", b"mpi%d" % second))
            await pass_time(site, clock, 1)
        calls = replayed.calls()
        assert calls.count("squeue") >= 15
        assert len(calls) <= 30


async def test_only_changes_are_published(replayed):
    async with site_head("slurm") as site:
        before = await site.read(Job)
        changes = []
        site.tables.jobs.listeners.append(lambda old, new: changes.append((old or new).id))
        listing = replayed.queue.read_bytes()
        replayed.queue.write_bytes(listing.replace(b"5_[3-50", b"5_[4-50").replace(b"mpi", b"x"))
        after = await site.read(Job)
        assert sorted(changes) == ["1", "5_[3-50%2]", "5_[4-50%2]"]
        assert after.keys() ^ before.keys() == {"5_[3-50%2]", "5_[4-50%2]"}


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'slurm_load_jobs error: Unable to contact slurm controller' >&2; exit 1", "Unable"),
        ("exit 1", "status 1"),
        ("kill -9 $$", "status -9"),
        ("(REPLAY) | head -n 2; exit 1", "status 1"),
        ("(REPLAY) | head -c 400", "cannot understand"),
        ("echo 'the cluster is in maintenance'", "maintenance"),
        ("sleep 600", "timed out"),
        ("(REPLAY) | head -n 2; sleep 600", "timed out"),
    ],
)
async def test_a_failed_or_hung_squeue_is_never_an_empty_queue(replayed, monkeypatch, script, said):
    async with site_head("slurm") as site:
        before, last_read = await site.read(Job), time.time()
        replayed.answer(squeue=script.replace("REPLAY", replayed.replay))
        with monkeypatch.context() as impatient:
            for name in ("DOUBT", "SLOW", "TIMEOUT") if "sleep" in script else ():
                impatient.setattr(commands, name, 0.2)
            with pytest.raises(Refusal, match=said):
                await site.read(Job)
        assert said in site.tables.status.rows[""].outage
        assert site.tables.status.rows[""].since <= last_read
        assert site.tables.jobs.rows == before
        replayed.queue.write_bytes(b"")
        replayed.answer(squeue=replayed.replay)
        assert {job.state for job in (await site.read(Job)).values()} == {"failed"}
        assert not site.tables.status.rows


async def test_a_console_that_opens_in_an_outage_is_told_so(replayed, monkeypatch):
    monkeypatch.setattr(commands, "DOUBT", 0.05)
    monkeypatch.setattr(commands, "SLOW", 0.1)
    replayed.answer(squeue="sleep 600")
    async with site_head("slurm") as site:
        seen = site.watch(site.tables.jobs)
        await eventually(lambda: site.tables.status.rows)
        assert "squeue hangs" in site.tables.status.rows[""].outage
        assert seen
        assert not any(changes.complete for changes in seen)


async def test_readers_who_come_together_share_a_poll(replayed):
    async with site_head("slurm") as site:
        replayed.calls()
        await asyncio.gather(*(site.read(Job) for _ in range(20)))
        assert replayed.calls() == ["squeue"]


async def test_an_ended_job_and_its_log_outlast_slurms_memory(replayed, tmp_path):
    replayed.queue.write_bytes(replayed.queue.read_bytes().replace(b"/work", bytes(tmp_path)))
    (tmp_path / "slurm-3.out").write_text("it went wrong")
    async with site_head("slurm") as site:
        await site.read(Job)
        replayed.queue.write_bytes(b"")
        assert (await site.read(Job)).keys() == {"3", "4"}
        assert [job.id for job in await site.ask(JobHistory(1))] == ["4"]
        assert [job.exit_code for job in await site.ask(Wait(("3",)))] == [3]
        chunk = await site.ask(ReadLog("3"))
        assert (chunk.data, chunk.ended) == (b"it went wrong", True)
        with pytest.raises(Refusal, match=r"slurm-4\.out, is not on this machine"):
            await site.ask(ReadLog("4"))


async def test_history_and_old_logs_come_from_sacct_where_it_works(replayed, tmp_path):
    (tmp_path / "o-3.txt").write_text("named")
    replayed.queue.write_bytes(b"")
    sacct = f"""
        case "$*" in *StdOut*) echo 'sacct: error: Invalid field requested' >&2; exit 1;; esac
        for word; do case $word in --delimiter=*) between=${{word#*=}};; esac; done
        sed "s|<SEPARATE|$between|g; s|/work|{tmp_path}|" {RECORDINGS}/sacct.txt"""
    replayed.answer(sacct=sacct)
    async with site_head("slurm") as site:
        assert [job.id for job in await site.ask(JobHistory())] == ["1", "2_1", "2_2", "3", "5"]
        assert (await site.ask(ReadLog("3"))).data == b"named"


async def test_waiting_remembers_tasks_that_slurm_has_forgotten(replayed):
    failed = next(line for line in replayed.queue.read_bytes().split(b"\n") if line[:2] == b"3<")
    # A lookup asks for more fields than the listing does.
    more = b"<BETWEEN" * (len(DETAILED) - len(LISTED)) + b"<END\n"

    def task(index, state):
        return b"7_%d%s" % (index, failed[1:].replace(b"FAILED", state).replace(b"<END", more))

    replayed.queue.write_bytes(task(1, b"FAILED") + task(2, b"RUNNING"))
    later = replayed.queue.with_name("later")
    later.write_bytes(task(2, b"COMPLETED"))
    replayed.answer(squeue=f"{replayed.replay}cp {later} {replayed.queue}")
    async with site_head("slurm") as site:
        assert [job.state for job in await site.ask(Wait(("7",)))] == ["failed", "done"]


async def test_following_a_watched_jobs_log_costs_slurm_nothing(replayed, tmp_path):
    replayed.queue.write_bytes(replayed.queue.read_bytes().replace(b"/work", bytes(tmp_path)))
    (tmp_path / "slurm-5_2.out").write_text("second task")
    async with site_head("slurm", ManualClock()) as site:
        seen = site.watch(site.tables.jobs)
        await eventually(lambda: seen and seen[-1].complete)
        replayed.calls()
        assert (await site.ask(ReadLog("5_2", 7))).data == b"task"
        assert replayed.calls() == []
