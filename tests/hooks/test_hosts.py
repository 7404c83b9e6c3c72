"""Hooks around a job's start and end, and those of a host."""

import asyncio
import os
import pwd

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from engine.model.hook_messages import HostLook, Look
from engine.model.hooks import ImportHook, RunHook
from engine.model.hosts import Drain
from engine.model.job_requests import Cancel, ReadLog, Submit
from engine.runtime.exchange import InProcess
from engine.runtime.job_hooks import AFTER_END, BEFORE_SIGNAL, BEFORE_START
from tests.support.waiting import eventually

ALL = ",".join((*BEFORE_START, *BEFORE_SIGNAL, *AFTER_END))


@pytest.fixture(autouse=True)
def over_the_wire(monkeypatch):
    """Questions and their answers are encoded, as they are for a remote agent."""
    ask = InProcess.ask

    async def encoded(peer, question):
        reply = await ask(peer, msgpack.decode(msgpack.encode(question), type=type(question)))
        return msgpack.decode(msgpack.encode(reply), type=question.reply_type())

    monkeypatch.setattr(InProcess, "ask", encoded)


async def test_each_event_fires_in_turn_on_the_jobs_hosts(lab):
    script = "print(e.job.id, pbs.get_local_nodename(), e.job.in_ms_mom(), e.job.Exit_status)"
    await lab.hook(script, event=ALL)
    id = await lab.submit("sleep 600", nodes="n2+n1")
    await eventually(lambda: lab.tables.jobs.rows[id].pid)
    await lab.ask(Cancel((id,)))
    await lab.reaches(id, "cancelled")
    found = [(report.run.event, report.output.strip()) for report in await lab.runs(12)]
    both = ("1 n2 True {}", "1 n1 False {}")
    assert found == [
        ("runjob", "1 n1 False None"),
        *((e, t.format(None)) for e in ("execjob_begin", "execjob_prologue") for t in both),
        ("execjob_launch", "1 n2 True None"),
        *(("execjob_preterm", t.format(None)) for t in both),
        *((e, t.format(143)) for e in ("execjob_epilogue", "execjob_end") for t in both),
    ]


async def test_hooks_change_what_is_launched(lab):
    await lab.hook("e.job.Variable_List['A'] = 'begin'", event="execjob_begin")
    script = """
        e.env['B'] = e.env['A'] + '+launch'
        e.progname, e.argv = '/usr/bin/env', ['env', 'C=wrapped', *e.argv]
    """
    await lab.hook(script, name="h2", event="execjob_launch")
    await lab.reaches(await lab.submit("echo $B $C > command"), "done")
    text = b"#!/bin/sh -e\necho $B $C $1 > script\n"
    await lab.reaches(await lab.ask(Submit((b"x",), bytes(lab.scratch), {}, text)), "done")
    assert (lab.scratch / "command").read_text() == "begin+launch wrapped\n"
    assert (lab.scratch / "script").read_text() == "begin+launch wrapped x\n"


async def test_a_rejected_job_waits_again_unless_it_is_deleted(lab):
    script = "if str(e.job.Job_Name) == 'bad': e.job.delete()\ne.reject('not now')"
    await lab.hook(script, event="execjob_begin")
    await lab.hook(
        "print('later')", name="h2", event="execjob_begin,execjob_launch", order=2, alarm=999
    )
    good, bad = await lab.submit("touch good"), await lab.submit("touch bad", name="bad")
    assert "not now" in (await lab.reaches(bad, "failed")).reason
    await eventually(lambda: "not now" in lab.tables.jobs.rows[good].reason)
    assert await lab.runs(0, "h2") == []
    await lab.set(enabled="false")
    await lab.clock.advance(60)
    await lab.reaches(good, "done")
    assert not (lab.scratch / "bad").exists()


async def test_an_epilogue_can_run_the_job_again(lab):
    await lab.hook("if e.job.Exit_status: e.job.rerun()", event="execjob_epilogue")
    await lab.hook("e.reject()", name="h2", event="execjob_end")
    id = await lab.submit("test -e once || { touch once; exit 1; }")
    await eventually(lambda: lab.tables.jobs.rows[id].ended)
    assert lab.tables.jobs.rows[id].state == "done"


async def test_fail_action_drains_the_host_and_a_clean_start_brings_it_back(lab):
    script = "assert pbs.get_local_nodename() != 'n1'"
    await lab.hook(script, event="execjob_begin", fail_action="offline_vnodes")
    await lab.submit(nodes="n1")
    await eventually(lambda: lab.tables.hosts.rows["n1"].drained)
    assert lab.tables.hosts.rows["n1"].reason == "offlined by hook 'h1' due to hook error"
    await lab.set(enabled="false")
    await lab.ask(Drain("n2", "by an operator"))
    await lab.hook("", "h2", "exechost_startup", fail_action="clear_vnodes_upon_recovery")
    await lab.start()
    await lab.runs(2, "h2")
    await eventually(lambda: not lab.tables.hosts.rows["n1"].drained)
    assert lab.tables.hosts.rows["n2"].drained


async def test_of_a_rejected_run_on_a_host_only_going_offline_counts(lab):
    script = """
        v = e.vnode_list[here := pbs.get_local_nodename()]
        v.comment, v.resources_available['ncpus'] = 'bad disk', 9
        if here == 'n1':
            v.state = pbs.ND_OFFLINE
            pbs.reboot()
        e.reject('unwell')
    """
    await lab.hook(script, event="exechost_periodic")
    before = await lab.attributes("node", "n2")
    report = await lab.ask(RunHook("h1"))
    assert (report.run.outcome, report.run.message) == ("rejected", "unwell")
    assert "not carried out" in report.messages[0]
    first = lab.tables.hosts.rows["n1"]
    assert (first.drained, first.reason, first.slots == 9) == (True, "bad disk", False)
    assert await lab.attributes("node", "n2") == before


async def test_runjob_sees_the_host_as_it_is_before_the_job(lab):
    script = """
        v = s.vnode('n1')
        print(e.job.exec_vnode, v.resources_assigned['ncpus'], v.jobs, v.state)
    """
    await lab.hook(script, event="runjob")
    slots = lab.tables.hosts.rows["n1"].slots
    await lab.submit(nodes=f"n1:ppn={slots}", attributes={"Resource_List.mem": "1mb"})
    [report] = await lab.runs(1)
    assert report.output == f"(n1:ncpus={slots}:mem=1mb) 0 None 0\n"


async def test_a_hosts_hook_changes_only_its_host_and_its_jobs(lab):
    ids = [await lab.submit("sleep 600", nodes=host) for host in ("n1", "n2")]
    await eventually(lambda: all(lab.tables.jobs.rows[id].pid for id in ids))
    script = """
        here = pbs.get_local_nodename()
        assert list(e.vnode_list) == [here]
        e.vnode_list[here].comment = ' '.join(e.job_list)
        if here == 'n1':
            print([len(s.job(id).Variable_List) for id in '12'])
            s.vnode('n2').state = pbs.ND_OFFLINE
            s.create(pbs.vnode('n9'))
            for job in s.jobs(): job.delete()
    """
    await lab.hook(script, event="exechost_periodic", freq=5)
    await lab.clock.advance(5)
    first, _ = await lab.runs(2)
    assert first.output == "[1, 0]\n"
    assert [edit.target for edit in first.edits if edit.error] == ["node n2", "node n9", "job 2"]
    await lab.reaches("1", "cancelled")
    assert lab.tables.jobs.rows["2"].state == "active"
    assert [(await lab.attributes("node", n))["comment"] for n in ("n1", "n2")] == ids


async def test_a_host_reports_what_a_job_used(lab):
    await lab.manage("create", "resource", "joules", {"type": "long"})
    await lab.hook("e.job.resources_used['joules'] = 7", event="execjob_epilogue")
    await lab.hook("print(e.job.resources_used['joules'] + 1)", name="h2", event="execjob_end")
    await lab.hook("e.reject()", name="h3", event="modifyjob")
    await lab.reaches(await lab.submit(), "done")
    assert [report.output for report in await lab.runs(2)] == ["", "8\n"]


async def test_an_epilogue_adds_to_the_output_unless_the_user_chose_its_path(lab):
    script = "if path := e.job.stdout_file(): open(path, 'a').write('after')"
    await lab.hook(script, event="execjob_epilogue")
    for output, text in ((b"", b"own\nafter"), (b"chosen", b"own\n")):
        await lab.reaches(id := await lab.submit("echo own", output=output), "done")
        assert (await lab.ask(ReadLog(id))).data == text


async def test_an_agent_reads_only_for_its_own_runs(lab):
    wait, release = lab.gate()
    await lab.hook(f"pbs.logmsg(pbs.LOG_DEBUG, 'in')\n{wait}", event="exechost_periodic")
    running = asyncio.create_task(lab.ask(RunHook("h1", host="n2")))
    await lab.logs("pbs_mom@n2;in")
    sights = [await lab.hub.agents.receive(HostLook(h, "1", Look("node"))) for h in ("n1", "n2")]
    assert [list(sight.objects) for sight in sights] == [[], ["n1", "n2"]]
    release()
    assert (await running).run.host == "n2"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
async def test_pbsuser_runs_as_the_jobs_owner(lab):
    nobody = pwd.getpwnam("nobody")
    script = "print(os.getresuid(), os.getgroups(), open(pbs.hook_config_filename).read())"
    await lab.hook(script, event="execjob_prologue", user="pbsuser")
    await lab.ask(ImportHook("h1", b"1", config=True))
    caller = replace(lab.hub.caller, user="nobody", uid=nobody.pw_uid, gid=nobody.pw_gid)
    await lab.hub.door.ask(caller, Submit((b"/bin/true",), b"/", {}))
    [report] = await lab.runs(1)
    assert report.output == f"{(nobody.pw_uid,) * 3} [{nobody.pw_gid}] 1\n", report.traceback
