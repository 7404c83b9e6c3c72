"""Hooks at the door: queuejob, modifyjob, movejob and resvsub."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from engine.hooks import sandbox
from engine.model.base import Refusal
from engine.model.hooks import ImportHook
from engine.model.job_requests import Alter, Move, Reserve
from engine.model.manage import ManageHook
from tests.support.waiting import eventually

FILTER = "request rejected as filter hook 'h1' {}. Please inform Admin"


async def refusal(asking):
    with pytest.raises(Refusal) as refused:
        await asking
    return str(refused.value)


async def test_a_hook_that_rejects_or_fails_refuses_the_job(lab):
    await lab.hook("", event="queuejob")
    for script, text in {
        "e.reject('no good')": "no good",
        "e.reject()": "queuejob request rejected by 'h1'",
        "raise ValueError('a secret')": FILTER.format("encountered an exception"),
        "os._exit(0)": FILTER.format("encountered an exception"),
    }.items():
        await lab.load(script)
        assert await refusal(lab.submit(user="user1")) == text
    await lab.load("pbs.logmsg(pbs.LOG_DEBUG, 'begun'); time.sleep(600)")
    asking = asyncio.create_task(lab.submit())
    await lab.logs("begun")
    await lab.clock.advance(30)
    assert await refusal(asking) == FILTER.format("got an alarm call")
    assert not lab.tables.jobs.rows
    await lab.set(enabled="false")
    assert not lab.hub.door.gates
    assert await lab.submit(hold=True) == "1"


async def test_hooks_amend_a_job_in_order_and_it_stays_the_submitters(lab):
    second = "e.job.Job_Name = f'{e.job.Job_Name}-{e.job.Resource_List.walltime}'"
    await lab.hook(second, name="second", event="queuejob", order=2)
    first = """
        j = e.job
        assert (e.type, e.requestor, j.euser, j.queue) == (pbs.QUEUEJOB, 'user1', 'user1', '')
        j.Resource_List['walltime'] = pbs.duration(90)
        j.Resource_List['select'] = pbs.select('2:ncpus=2')
        j.Variable_List['NEW'], j.Variable_List['OLD'] = 1, None
        j.queue, j.Mail_Points = s.queue('main'), pbs.mail_points('abe')
    """
    await lab.hook(first, name="first", event="queuejob")
    variables = {b"OLD": b"x", b"RAW": b"\xff"}
    forged = {"euser": "user2"}
    id = await lab.submit(
        user="user1", name="a", hold=True, environment=variables, attributes=forged
    )
    job = lab.tables.jobs.rows[id]
    assert (job.user, job.name, job.limit, job.slots) == ("user1", "a-00:01:30", 90, 4)
    assert (await lab.submission(id)).environment == {b"RAW": b"\xff", b"NEW": b"1"}
    report, _ = await lab.runs(2)
    assert [edit.attribute for edit in report.edits if edit.error] == ["Mail_Points"]


async def test_a_hook_sees_select_or_nodes_and_loses_no_part_of_the_request(lab):
    script = """
        asked = e.job.Resource_List
        print(asked['select'], asked['nodes'])
        asked['ncpus'] = None
        if str(e.job.Job_Name) == 'grow':
            asked['select'] = pbs.select(f"{asked['select']}+ncpus=1")
    """
    await lab.hook(script, event="queuejob")
    packed = {"Resource_List.select": "1:ncpus=1", "Resource_List.place": "pack"}
    grown = await lab.submit(name="grow", nodes="1", attributes=packed, hold=True)
    forged = await lab.submit(nodes="2", attributes=packed, hold=True)
    assert [report.output for report in await lab.runs(2)] == ["1:ncpus=1 None\n", "None 2\n"]
    assert [(await lab.submission(id)).nodes for id in (grown, forged)] == ["1:ppn=2", "2"]


@pytest.mark.parametrize(
    "trace",
    [
        "",
        "os.environ['A'] = 'b'",
        "pbs.kept = e",
        "import yaml",
        "os.dup(0)",
        "os.system('sleep 600 &')",
        "import signal; signal.alarm(600)",
        "import threading; threading.Timer(600, print).start()",
    ],
)
async def test_a_burst_shares_a_process_only_if_runs_leave_no_trace(lab, monkeypatch, trace):
    monkeypatch.setattr(sandbox, "BURST_SECONDS", 600)
    script = f"""
        print(os.getpid(), e.job.Job_Name, len(list(s.jobs())), 'mine' in globals())
        assert (s.comment, open(pbs.hook_config_filename).read()) == (None, 'x')
        {trace}
        mine = s.comment = 'dropped'
        if str(e.job.Job_Name) != 'b': s.comment = None
        else: e.reject()
    """
    await lab.hook(script, event="queuejob")
    await lab.ask(ImportHook("h1", b"x", config=True))
    for name in "abc":
        with suppress(Refusal):
            await lab.submit(name=name, hold=True)
        # Once asleep, the first run's process has said whether it is fit for another.
        process = psutil.Process(int((await lab.runs(1))[0].output.split()[0]))
        await eventually(lambda process=process: process.status() == psutil.STATUS_SLEEPING)
    pids, seen = zip(*(report.output.split(" ", 1) for report in await lab.runs(3)), strict=True)
    assert seen == ("a 0 False\n", "b 1 False\n", "c 1 False\n")
    assert len(set(pids)) == (3 if trace else 1)
    assert len(lab.tables.jobs.rows) == 2


async def test_a_quota_cannot_be_raced(lab):
    script = "if len(list(s.jobs(username=e.requestor))) >= 3: e.reject('quota')"
    await lab.hook(script, event="queuejob")
    asked = (lab.submit(user="user1", name=str(n), hold=True) for n in range(8))
    await asyncio.gather(*asked, return_exceptions=True)
    assert [job.name for job in lab.tables.jobs.rows.values()] == ["0", "1", "2"]


async def test_a_run_that_hangs_holds_up_nobody_else_and_binds_no_more_once_deleted(lab):
    wait, release = lab.gate()
    await lab.hook(f"if str(e.job.Job_Name) == 'slow':\n  {wait}\n  e.reject()", event="queuejob")
    slow = asyncio.create_task(lab.submit(user="user1", name="slow", hold=True))
    behind = asyncio.create_task(lab.submit(user="user1", hold=True))
    assert await lab.submit(user="user2", hold=True) == "1"
    await lab.clock.advance(1)
    assert await behind == "2"
    await lab.ask(ManageHook("delete", "h1"))
    release()
    assert await slow == "3"


async def test_a_hook_does_not_meet_its_own_submissions_but_others_do(lab):
    script = """
        import subprocess
        qsub = pbs.pbs_conf['PBS_EXEC'] + '/bin/qsub'
        subprocess.run([qsub, '-h', '-N', 'by-qsub'], input=b'true', env={}, check=True)
        j = pbs.job()
        j.executable, j.Job_Name, j.Hold_Types = 'true', 'by-commit', 'u'
        s.submit(j)
    """
    await lab.hook(script, event="queuejob")
    await lab.hook("e.job.Resource_List['walltime'] = 60", name="h2", event="queuejob", order=2)
    await lab.submit(name="outer", hold=True)
    found = [(job.name, job.limit) for job in lab.tables.jobs.rows.values()]
    assert found == [("by-qsub", 60), ("by-commit", 60), ("outer", 60)]


async def test_a_user_cannot_pass_for_a_running_hook(lab):
    wait, release = lab.gate()
    script = (
        f"if e.requestor != 'user1':\n  pbs.logmsg(pbs.LOG_DEBUG, 'in')\n  {wait}\ne.reject('no')"
    )
    await lab.hook(script, event="queuejob")
    running = asyncio.create_task(lab.submit())
    await lab.logs(";in")
    claimant = lab.hub.within_run(lab.caller("user1"), "1")
    assert (claimant.hook_run, claimant.read_only) == ("", True)
    assert await refusal(lab.submit(user="user1")) == "no"
    release()
    await refusal(running)


async def test_a_dry_run_changes_nothing_even_with_commands(lab):
    script = """
        os.system('echo true | qsub')
        os.system('env -i $(command -v qmgr) -c "set node n1 state=offline"')
        os.system('qmgr -c "list node n1 state"')
    """
    report = await lab.run(script, dry=True)
    assert (lab.tables.jobs.rows, lab.tables.hosts.rows["n1"].drained) == ({}, False)
    assert (report.output.count("read-only"), "Node n1" in report.output) == (2, True)


async def test_a_hooks_command_is_the_hooks_doing(lab):
    report = await lab.commit("""os.system('qmgr -c "set node n1 comment=x"')""")
    [event] = [event for event in lab.tables.events.rows.values() if event.hook_run]
    assert (event.user, event.hook_run) == ("hook h1", report.run.id)


async def test_a_hook_cannot_start_itself_with_a_command(lab):
    report = await lab.commit("os.system('pse hook-run h1')")
    assert "inside a run of its own" in report.output
    await lab.manage("create", "queue", "slow", {"queue_type": "e", "enabled": "t"})
    await lab.submit(hold=True)
    await lab.submit(hold=True)
    await lab.hook("os.system('pse move slow 2')", name="h2", event="movejob")
    await lab.ask(Move(("1",), "slow"))
    [report] = await lab.runs(1, "h2")
    assert [job.partition for job in lab.tables.jobs.rows.values()] == ["slow"] * 2, report.output


async def test_modifyjob_sees_both_jobs_and_judges_each_apart(lab):
    for name in "abc":
        await lab.submit(name=name, limit=60, hold=True)
    script = """
        assert (e.job.Job_Name, e.job_o.Resource_List['walltime'] > 0) == (None, True)
        if str(e.job_o.Job_Name) == 'b' and e.job.Resource_List['walltime'] > 100: e.reject('long')
        e.job.Resource_List['walltime'] += int(e.job.id)
    """
    await lab.hook(script, event="modifyjob")

    def limits():
        return [job.limit for job in lab.tables.jobs.rows.values()]

    await lab.ask(Alter(("1", "2", "3"), limit=100))
    assert limits() == [101, 102, 103]
    assert await refusal(lab.ask(Alter(("1", "2", "3"), limit=200))) == "job 2: long"
    assert limits() == [201, 102, 203]
    [outcome] = await lab.ask(Alter(("1",), limit=5), "user1")
    assert ("belongs to" in outcome.error, len(await lab.runs(6))) == (True, 6)


async def test_movejob_sees_both_queues(lab):
    await lab.manage("create", "queue", "slow", {"queue_type": "e", "enabled": "t"})
    await lab.submit(hold=True)
    await lab.hook("e.reject(f'{e.job.id}: {e.src_queue} to {e.job.queue}')", event="movejob")
    assert await refusal(lab.ask(Move(("1",), "slow"))) == "job 1: 1: main to slow"


async def test_resvsub_amends_or_refuses_a_reservation(lab):
    script = """
        if e.resv.Resource_List['ncpus'] > 1: e.reject('too wide')
        e.resv.reserve_duration = min(e.resv.reserve_duration, 600)
    """
    await lab.hook(script, event="resvsub")
    now = lab.clock.time()
    assert await refusal(lab.ask(Reserve("2", now, now + 900))) == "too wide"
    id = await lab.ask(Reserve("1", now, now + 900))
    assert lab.tables.reservations.rows[id].end == now + 600


async def test_events_that_cannot_fire_are_said_to(lab):
    await lab.hook("", event="provision")
    await lab.hook("", name="h2", event="execjob_attach,execjob_end")
    first, second = (hook.warning for hook in lab.tables.hooks.rows.values())
    assert first.startswith("provision never fires")
    assert second.startswith("execjob_attach never fires")
