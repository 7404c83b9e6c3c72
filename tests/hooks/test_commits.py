"""What an accepted run changes: the manual's interfaces 5, 6 and 8."""

import pytest

from engine.hooks import history, reading
from engine.model.hooks import Edit, HookHistory, ReadRun, RunHook
from engine.model.hosts import Drain
from engine.model.manage import Inspect
from engine.model.resources import Resource
from tests.support.waiting import eventually

MAKES_ALL = """
n1 = pbs.vnode()
n1.name = "mom1"
n1.resources_available["ncpus"] = 32
pbs.server().create(n1)
q = s.queue()
q.name, q.enabled, q.started, q.queue_type = "extra", True, True, pbs.QTYPE_EXECUTION
s.create(q)
j1 = pbs.job()
j1.Resource_list["ncpus"] = int(2)
j1.executable = "<jsdl-hpcpa:Executable>top</jsdl-hpcpa:Executable>"
j1.Hold_Types = pbs.hold_types("u")
s.submit(j1)
r = s.resv()
r.reserve_start, r.reserve_duration, r.Authorized_Users = 1_900_000_000, "1:00:00", "user1@*,user2"
r.Resource_List["select"] = pbs.select("1:ncpus=2")
s.submit(r)
"""


def census(lab):
    tables = (lab.tables.hosts, lab.tables.partitions, lab.tables.jobs, lab.tables.reservations)
    return [sorted(table.rows) for table in tables]


async def test_create_submit_and_delete_take_effect_only_on_accept(lab):
    before = census(lab)
    await lab.run(MAKES_ALL + "e.reject()")
    await lab.run(MAKES_ALL + "1 / 0")
    dry = await lab.run(MAKES_ALL, dry=True)
    assert census(lab) == before
    assert Edit("node mom1", "resources_available.ncpus", "", "32") in dry.edits

    report = await lab.commit(MAKES_ALL)
    await lab.start()
    assert census(lab) == [["mom1", "n1", "n2"], ["extra", "main"], ["1"], ["R1"]]
    host, resv = lab.tables.hosts.rows["mom1"], lab.tables.reservations.rows["R1"]
    assert (host.slots, "hook h1" in host.origin) == (32, True)
    assert (resv.end - resv.start, resv.users) == (3600, ("user1", "user2"))
    assert (lab.tables.jobs.rows["1"].slots, (await lab.submission("1")).command) == (2, (b"top",))
    assert Edit("job 1", "", "", "submitted") in report.edits
    mine = [e for e in lab.tables.events.rows.values() if e.hook_run == report.run.id]
    assert [event.user for event in mine] == ["hook h1"] * 4

    await lab.commit("""
        for old in (s.job('1.n1'), s.resv('R1'), s.vnode('mom1'), s.queue('extra')): s.delete(old)
    """)
    assert census(lab) == [*before[:2], ["1"], []]
    assert lab.tables.jobs.rows["1"].state == "cancelled"


async def test_a_submitted_job_runs_with_its_arguments_and_variables(lab):
    await lab.commit(f"""
        j = s.job()
        j.executable = '/bin/sh'
        j.argument_list = ''.join(
            f'<jsdl-hpcpa:Argument>{{word}}</jsdl-hpcpa:Argument>'
            for word in ('-c', 'echo $WORD &gt; {lab.scratch}/$WORD'))
        for word in 'ab':
            j.Variable_List['WORD'] = word
            s.submit(j)
    """)
    for id, word in zip("12", "ab", strict=True):
        await lab.reaches(id, "done")
        assert (lab.scratch / word).read_text() == f"{word}\n"


async def test_wrong_uses_raise_what_pbs_raises(lab):
    for script, error in {
        "s.create(pbs.job())": "TypeError",
        "s.submit(pbs.vnode())": "TypeError",
        "s.delete(s)": "TypeError",
        "e.job": "EventIncompatibleError",
        "v.nope = 1": "UnsetAttributeNameError: vnode attribute 'nope' not found",
        "v.state = 'offline'": "BadAttributeValueTypeError",
        "v.resources_available['nope'] = 1": "UnsetResourceNameError",
        "v.resources_available['mem'] = '7gb'": "BadResourceValueTypeError",
        "v.resources_available['ncpus'] = 'many'": "BadResourceValueTypeError",
    }.items():
        assert (await lab.run(f"v = s.vnode('n1')\n{script}")).run.message.startswith(error)


async def test_a_change_that_fails_is_logged_and_the_rest_go_on(lab):
    report = await lab.run("""
        s.create(pbs.vnode('n2'))
        v = e.vnode_list['n1']
        v.name, v.comment = 'other', 'kept'
        s.submit(pbs.job())
        e.vnode_list['nope'] = pbs.vnode('nope'); e.vnode_list['nope'].comment = 'x'
        s.queue('main').Priority = 5
    """)
    failed = [edit.target for edit in report.edits if edit.error]
    assert (failed, report.run.changes) == (["node n2", "node n1", "job", "node nope"], 2)
    assert "0001;Hook;h1;failed to commit node n2: created: Node name already exists" in lab.log()
    assert (await lab.attributes("node", "n1"))["comment"] == "kept"
    assert (await lab.attributes("queue", "main"))["Priority"] == "5"


async def test_only_what_the_hook_changed_is_written(lab):
    wait, release = lab.gate()
    script = "v = e.vnode_list['n1']\nv.state = pbs.ND_FREE\nv.resources_available['ncpus'] += 1\n"
    await lab.hook(f"{script}pbs.logmsg(pbs.LOG_DEBUG, 'read')\n{wait}", freq=1)
    await lab.clock.advance(1)
    await lab.logs(";read")
    await lab.ask(Drain("n1", "meanwhile"))
    release()
    [report] = await lab.runs(1)
    assert report.edits == (Edit("node n1", "resources_available.ncpus", "2", "3"),)
    host = lab.tables.hosts.rows["n1"]
    assert (host.slots, host.drained, host.reason) == (3, True, "meanwhile")


async def test_none_unsets_and_a_blank_vnode_in_the_list_stands_for_the_real_one(lab):
    await lab.commit("""
        v = e.vnode_list['n2'] = pbs.vnode('n2')
        v.state, v.comment, v.resources_available['vmem'] = pbs.ND_OFFLINE, 'why', pbs.size('1gb')
    """)
    assert lab.tables.hosts.rows["n2"].reason == "why"
    await lab.commit("""
        v = s.vnode('n2')
        v.state, v.comment, v.resources_available['vmem'] = v.state & ~pbs.ND_OFFLINE, None, None
    """)
    assert not lab.tables.hosts.rows["n2"].drained
    assert {"comment", "resources_available.vmem"}.isdisjoint(await lab.attributes("node", "n2"))


async def test_jobs_are_held_released_moved_and_altered(lab):
    await lab.manage("create", "queue", "slow", {"queue_type": "e", "enabled": "t"})
    await lab.manage("set", "node", "n2", {"queue": "slow"})
    await lab.manage("set", "server", "", {"scheduling": "false"})
    await lab.submit(), await lab.submit(hold=True)
    await lab.commit("""
        one, two = s.jobs()
        one.Hold_Types, two.Hold_Types = pbs.hold_types('u'), pbs.hold_types('n')
        one.queue, one.Job_Name, one.comment = s.queue('slow'), 'renamed', 'noted'
        two.Resource_List['walltime'], two.Resource_List['ncpus'] = pbs.duration('10:00'), 2
    """)
    one, two = (lab.tables.jobs.rows[id] for id in "12")
    assert (one.state, one.partition, one.name) == ("held", "slow", "renamed")
    assert (two.state, two.limit, two.slots) == ("queued", 600, 2)
    assert (await lab.commit("print(s.job(1).comment)")).output == "noted\n"
    fixed = await lab.run("j = s.job(1); j.Output_Path = '/x'; j.Resource_List['ngpus'] = 1")
    assert ["is fixed once" in edit.error for edit in fixed.edits] == [True, True]


async def test_jobs_are_read_in_pages_and_only_when_asked_for(lab, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_ROWS", 4)
    looks, look = [], reading.Reader.look
    monkeypatch.setattr(reading.Reader, "look", lambda r, it: looks.append(it.kind) or look(r, it))
    await lab.submit(array="1-10", hold=True)
    await lab.commit("s.name, s.total_jobs, [v.state for v in s.vnodes()], s.vnode('n1').comment")
    assert looks == ["server", "node"]
    looks.clear()
    report = await lab.commit("""
        print([j.array_index for j in s.jobs() if j.euser and j.Resource_List['ncpus']])
    """)
    assert (report.output, looks) == (f"{list(range(1, 11))}\n", ["job"] * 4)


async def test_a_busy_hook_pushes_out_only_its_own_runs(lab, monkeypatch):
    for name, value in {"SHOWN": 2, "KEPT_RUNS": 4, "KEPT_REPORTS": 2, "TRIM_EVERY": 1}.items():
        monkeypatch.setattr(history, name, value)
    monkeypatch.setattr(history, "PAGE_ROWS", 2)
    first = await lab.commit("print('kept')")
    await lab.hook("print('busy')", name="busy", event="queuejob")
    for _ in range(8):
        await lab.submit(hold=True)
    runs = await lab.ask(HookHistory())
    assert [run.id for run in runs] == ["1", "6", "7", "8", "9"]
    assert list(lab.tables.hook_runs.rows) == ["1", "8", "9"]
    assert await lab.ask(ReadRun("1")) == first
    assert [(await lab.ask(ReadRun(id))).output for id in "78"] == ["", "busy\n"]
    assert await lab.ask(HookHistory("busy", 1)) == runs[-1:]


@pytest.mark.parametrize("qmgr", ["'qmgr'", "pbs.pbs_conf['PBS_EXEC'] + '/bin/qmgr'"])
async def test_a_hook_can_run_qmgr(lab, qmgr):
    await lab.hook(f"import subprocess; subprocess.check_call([{qmgr}, '-c', 's n n1 comment=hi'])")
    assert (await lab.ask(RunHook("h1"))).run.outcome == "accepted"
    await eventually(lambda: any("comment = hi" in line for line in lab.log()))


async def test_a_value_that_all_nodes_share_is_read_on_each_but_sent_once(lab):
    lab.tables.resources.put(Resource("seats", "number", 5, ("all",), source="ress.master@n1"))
    await lab.commit(
        "assert [v.resources_available['seats'] for v in s.vnodes()] == [5, 5]\n"
        "assert 'seats' in s.vnode('n2').resources_available.keys()"
    )
    assert "seats" not in repr(await lab.ask(Inspect("node")))
    assert "seats" in repr(await lab.ask(Inspect("server")))
