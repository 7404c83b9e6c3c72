"""The job manager in a head of this process, with a real keeper."""

import asyncio
import math
import os
from functools import partial

import pytest
from msgspec.structs import replace

from engine import config
from engine.head.head import Head
from engine.model import job_requests as requests
from engine.model.base import Caller, Refusal
from engine.model.job_requests import Alter, Cancel, Describe, Move, ReadLog, Reserve, Wait, Why
from engine.model.resources import Resource
from engine.runtime.clock import Clock
from engine.runtime.job_hooks import AFTER_END, BEFORE_START, JobHooks, Verdict
from engine.schedulers.builtin import job_queue
from tests.jobs.lab import shell
from tests.support.waiting import eventually

DATABASE = """\
configuration_data PSE_PARTITIONS main second closed
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
main PSE_MEMBERS n1 n2
main PSE_PRIORITY_LIMIT 20
second PSE_MEMBERS n2
second PSE_DEFAULT_PRIORITY 9
closed PSE_MEMBERS n2
closed PSE_USERS user9
"""
SITE = """\
dpumanager: {pmem: 1G}
hosts:
  n1: {slots: 2, local: true, dpus: [{memory: 64M}, {memory: 64M}]}
  n2: {slots: 2, local: true}
"""
M = 1 << 20


@pytest.fixture
async def hub(cluster):
    cluster.write(DATABASE, SITE)
    cluster.folder.make_state()
    async with Head(cluster.folder, config.load(cluster.folder), "n1", Clock()) as head:
        hub = head.hub
        hub.ask = lambda request: hub.door.ask(hub.caller, request)
        hub.tables.resources.put(Resource("gpu", "number", 4.0, ("n2",), assign=True))
        hub.tables.resources.put(Resource("ssd", "tag", None, ("n2",)))
        yield hub


async def variables(hub, **options):
    id = await hub.ask(shell("env; echo NICE=$(nice); echo NODES=$(cat $PBS_NODEFILE)", **options))
    await hub.ask(Wait((id,)))
    lines = (await hub.ask(ReadLog(id))).data.decode().splitlines()
    return dict(line.split("=", 1) for line in lines)


async def test_what_cannot_work_is_refused_at_once_with_the_reason(hub):
    hub.tables.partitions.amend("main", max_limit=600)
    hub.tables.partitions.put(replace(hub.tables.partitions.rows["main"], name="x", closed="ill"))
    for options, words in [
        ({"partition": "nope"}, "no partition nope"),
        ({"partition": "closed"}, "may not use partition closed"),
        ({"partition": "x"}, "takes no jobs: ill"),
        ({"nodes": "3"}, "needs 3 hosts"),
        ({"nodes": "1:ppn=3"}, "needs 3 slots"),
        ({"nodes": "1:myri"}, "property myri"),
        ({"pmem": 65 * M}, "largest DPU of partition main has 64M"),
        ({"pmem": 2048 * M}, "1G of DPU memory at most"),
        ({"pmem": 0}, "more than 0"),
        ({"pmem": M, "nodes": "n2"}, "has a DPU for it"),
        ({"exclusive": True, "partition": "second"}, "need a DPU"),
        ({"priority": 21}, "PSE_PRIORITY_LIMIT"),
        ({"priority": -1}, "from 0 to 63"),
        ({"limit": 601}, "over that of partition main"),
        ({"limit": math.nan}, "more than 0"),
        ({"requirement": "rusage[gpu=5]"}, "has 4 units"),
        ({"requirement": "rusage[gpu=0.5]"}, "whole units"),
        ({"requirement": "rusage[ssd=1]"}, "not a number"),
        ({"requirement": "select[sdd]"}, "resource sdd"),
        ({"requirement": "select["}, "column 8"),
        ({"array": "5-1"}, "no range"),
        ({"array": "1-999999999"}, "100,000 tasks"),
        ({"after": ("7",)}, "no job 7"),
        ({"pref_comm": ("fast=10.0.0.0",)}, "only cluster.db"),
        ({"name": "n" * 2000}, "1,024 characters"),
        ({"environment": {b"A": b"\0"}}, "NUL"),
    ]:
        for request in (shell("true", **options), requests.TrySubmit(shell("true", **options))):
            with pytest.raises(Refusal, match=words):
                await hub.ask(request)
    assert await hub.ask(shell("true")) == "1"


async def test_daemons_of_one_user_run_no_job_for_another(hub):
    hub.caller = Caller("user1", 61001, 61001)
    with pytest.raises(Refusal, match="daemons run as user1"):
        await hub.door.ask(Caller("user2", 61002, 61002), shell("true"))


async def test_a_job_is_told_what_it_has(hub):
    outer = {b"CUDA_VISIBLE_DEVICES": b"7", b"PSE_ASSIGNED_GPU": b"7", b"PSE_ARRAY_INDEX": b"7"}
    plain = await variables(hub, nodes="n2:ppn=2+n1", environment=outer, name="wide")
    assert (plain["NODES"], plain["PBS_NP"], plain["PBS_JOBNAME"]) == ("n2 n2 n1", "3", "wide")
    assert (plain["CUDA_VISIBLE_DEVICES"], plain["PSE_PREF_COMM"]) == ("", "shm")
    assert not {"PSE_ASSIGNED_GPU", "PSE_ARRAY_INDEX"} & set(plain)

    await hub.ask(shell("sleep 600", exclusive=True))
    assert (await variables(hub, pmem=M))["CUDA_VISIBLE_DEVICES"] == "1"

    holder = await hub.ask(shell("sleep 600", requirement="rusage[gpu=2]"))
    units = await variables(hub, requirement="rusage[gpu=2]", partition="second")
    assert (units["PSE_ASSIGNED_GPU"], units["CUDA_VISIBLE_DEVICES"]) == ("2,3", "2,3")
    assert int(units["NICE"]) == max(10, os.nice(0))
    await hub.tables.resources.refresh()
    pool, host = hub.tables.resources.rows["gpu@n2"], hub.tables.hosts.rows["n2"]
    assert (pool.reserved, [h.job for h in pool.holders]) == (2, [holder])
    assert (host.slots_used, host.gpus, host.gpus_used) == (1, 4, 2)


async def test_access_is_checked_on_a_move_and_again_at_the_start(hub):
    id = await hub.ask(shell("true", hold=True))
    [outcome] = await hub.ask(Move((id,), "closed"))
    assert "may not use" in outcome.error
    await hub.ask(Move((id,), "second"))
    hub.tables.partitions.amend("second", users=("user9",))
    await hub.ask(requests.Release((id,)))
    assert "may not use partition second" in (await hub.ask(Why(id))).text
    hub.tables.partitions.amend("second", users=())
    [row] = await hub.ask(Wait((id,)))
    assert (row.state, row.hosts) == ("done", ("n2",))


async def test_alter_is_all_or_nothing_and_the_command_is_private(hub):
    id = await hub.ask(shell("echo secret", hold=True, attributes={"a": "1", "b": "2"}))
    [outcome] = await hub.ask(Alter((id,), name="lost", nodes="9"))
    assert "9 hosts" in outcome.error
    await hub.ask(Alter((id,), limit=30, nodes="2", attributes={"a": None, "c": "3"}))
    detail = await hub.ask(Describe(id))
    assert (detail.job.name, detail.job.slots, detail.job.priority) == ("sh", 2, 45)
    assert detail.submit.attributes == {"b": "2", "c": "3"}
    seen = await hub.door.ask(Caller("user2", 61002, 61002), Describe(id))
    assert "secret" not in repr(seen)


async def test_suspend_resume_requeue_and_the_time_limit(hub, tmp_path):
    id = await hub.ask(shell("echo run >> runs; exec sleep 600", tmp_path))
    limited = await hub.ask(shell("sleep 600", limit=0.2))
    rows = hub.tables.jobs.rows
    pid = await eventually(lambda: (tmp_path / "runs").exists() and rows[id].pid)

    def stopped():
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] == "T"

    await hub.ask(requests.Suspend((id,)))
    await eventually(stopped)
    await hub.ask(requests.Resume((id,)))
    await eventually(lambda: not stopped())
    await hub.ask(requests.Requeue((id,)))
    await eventually(lambda: (tmp_path / "runs").read_text() == "run\nrun\n")
    [row] = await hub.ask(Wait((limited,)))
    assert (row.state, row.exit_code) == ("failed", 152)
    assert "time limit" in row.reason


async def test_a_reservation_keeps_others_out_until_it_is_deleted(hub):
    now = hub.clock.time()
    reservation = await hub.ask(Reserve("2:ppn=2", now + 600, now + 900, ("user9",)))
    with pytest.raises(Refusal, match=f"beside {reservation}"):
        await hub.ask(Reserve("1", now, now + 601))
    endless, short = await hub.ask(shell("true")), await hub.ask(shell("true", limit=300))
    await hub.ask(Wait((short,)))
    assert f"reservation {reservation}" in (await hub.ask(Why(endless))).text
    await hub.ask(requests.Unreserve(reservation))
    assert [row.state for row in await hub.ask(Wait())] in ([], ["done"])
    assert hub.tables.jobs.rows[endless].state == "done"


class AskingHooks(JobHooks):
    """Each call waits for the test's verdict."""

    def __init__(self):
        self.calls = asyncio.Queue()

    def wants(self, events):
        return events in (BEFORE_START, AFTER_END)

    async def fire(self, events, job, submit):
        verdict = asyncio.get_running_loop().create_future()
        self.calls.put_nowait((job, submit, verdict.set_result))
        return await verdict


async def test_hooks_decide_the_start_and_the_slots_are_held_until_they_have_seen_the_end(hub):
    hub.job_hooks = hooks = AskingHooks()
    ids = [await hub.ask(shell("exit $CODE", nodes="n1:ppn=2")) for _ in range(4)]
    rows = hub.tables.jobs.rows
    for action in ("delete", "requeue"):
        _, submit, answer = await hooks.calls.get()
        answer(Verdict(submit, action, "not today"))
    _, submit, answer = await hooks.calls.get()
    assert [rows[id].state for id in ids] == ["failed", "queued", "active", "queued"]
    assert "not today" in rows[ids[1]].reason
    await hub.ask(Cancel((ids[1], ids[2])))
    answer(Verdict(submit))

    _, submit, answer = await hooks.calls.get()
    answer(Verdict(replace(submit, environment={**submit.environment, b"CODE": b"5"})))
    job, submit, answer = await hooks.calls.get()
    assert (rows[ids[2]].state, rows[ids[2]].pid) == ("cancelled", None)
    assert (job.id, job.exit_code, rows[job.id].state) == (ids[3], 5, "active")
    answer(Verdict(submit, "requeue"))
    for _ in (BEFORE_START, AFTER_END):
        _, submit, answer = await hooks.calls.get()
        answer(Verdict(submit))
    await eventually(lambda: rows[job.id].state == "done")


@pytest.mark.parametrize("then", ["restart", "hang up", "dependency fails"])
async def test_a_large_array_is_entered_in_pieces_and_always_whole(cluster, monkeypatch, then):
    monkeypatch.setattr("engine.schedulers.builtin.job_submit.TASKS_AT_ONCE", 10)
    cluster.write(DATABASE, SITE)
    cluster.folder.make_state()

    def head():
        return Head(cluster.folder, config.load(cluster.folder), "n1", Clock())

    async with head() as first:
        ask, rows = partial(first.hub.door.ask, first.hub.caller), first.hub.tables.jobs.rows
        await ask(shell("true", hold=True))
        submitting = asyncio.create_task(ask(shell("true", array="2-1000:2", after=("1",))))
        while "2_60" not in rows:
            await asyncio.sleep(0)
        assert "2_1000" not in rows
        if then == "dependency fails":
            await ask(Cancel(("1",)))
            await submitting
        submitting.cancel()
        if then == "hang up":
            await eventually(lambda: "2_1000" in rows)
    async with head() as second:
        found = await second.hub.door.ask(second.hub.caller, Why("2"))
    state = "cancelled" if then == "dependency fails" else "held"
    assert found.text.startswith(f"array 2 has 500 {state}\n")


async def test_waiting_for_all_counts_the_jobs_that_came_and_went_meanwhile(hub):
    before = await hub.ask(shell("false"))
    await hub.ask(Wait((before,)))
    held = await hub.ask(shell("true", hold=True))
    waiting = asyncio.create_task(hub.ask(Wait(since=0.0)))
    await asyncio.sleep(0)
    meanwhile = await hub.ask(shell("false"))
    await hub.ask(Wait((meanwhile,)))
    await hub.ask(requests.Release((held,)))
    assert sorted(job.id for job in await waiting) == [before, held, meanwhile]


async def test_holding_an_array_of_brief_jobs_loses_and_repeats_none(hub, tmp_path):
    id = await hub.ask(shell("echo $PSE_ARRAY_INDEX >> ran", tmp_path, array="1-400"))
    rows = hub.tables.jobs.rows
    await eventually(lambda: rows[f"{id}_20"].state == "done")
    await hub.ask(requests.Hold((id,)))
    await eventually(lambda: {row.state for row in rows.values()} <= {"done", "held"})
    done = [row for row in rows.values() if row.state == "done"]
    assert len((tmp_path / "ran").read_text().split()) == len(done)
    await hub.ask(requests.Release((id,)))
    await hub.ask(Wait((id,)))
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(1, 401))


async def test_history_is_read_in_pages_also_of_jobs_that_ended_at_once(hub, monkeypatch):
    monkeypatch.setattr(job_queue, "HISTORY_PAGE", 3)
    await hub.ask(Cancel((await hub.ask(shell("true", array="1-10", hold=True)),)))
    tasks = [f"1_{index}" for index in range(1, 11)]
    for limit, ids in {None: tasks, 4: tasks[-4:], 0: []}.items():
        assert [job.id for job in await hub.ask(requests.JobHistory(limit))] == ids
