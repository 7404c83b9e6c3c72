"""Listing, submitting and steering jobs on a real Slurm."""

import os

import pytest

from engine.model.base import Link, Refusal
from engine.model.job_requests import (
    Alter,
    ArrayTasks,
    Cancel,
    Describe,
    Hold,
    JobHistory,
    Move,
    ReadLog,
    Release,
    Requeue,
    Resume,
    Suspend,
    TrySubmit,
    Wait,
    Why,
)
from engine.model.jobs import Job
from engine.model.text import decode
from tests.slurm.sandbox import AWKWARD_NAMES
from tests.slurm.site import submission

pytestmark = pytest.mark.xdist_group("slurm")


async def test_no_name_or_comment_breaks_a_row(slurm, site, monkeypatch):
    monkeypatch.setenv("SQUEUE_USERS", "nobody")
    monkeypatch.setenv("SQUEUE_PARTITION", "debug")
    ids = {slurm.sbatch("-H", "-J", n, b"--comment=" + n, user="games"): n for n in AWKWARD_NAMES}
    jobs = await site.read(Job)
    assert {id for id, job in jobs.items() if job.state == "held"} == set(ids)
    for id, name in ids.items():
        assert (jobs[id].name, jobs[id].user, jobs[id].partition) == (
            decode(name),
            "games",
            "batch",
        )
        facts = dict((await site.ask(Describe(id))).facts)
        assert (facts["Comment"], facts["Slurm state"]) == (decode(name), "PENDING")


async def test_a_job_gets_its_submitters_arguments_folder_and_environment(slurm, site):
    words = ["a b", "it's", "$HOME", "x\r\ny", "#SBATCH --hold", b"\xff"]
    script = 'printf "%s|" "$@" "$(id -un)" "$PWD" "$COLOUR" "$(umask)"; exit 3'
    environment = {b"PATH": b"/usr/bin:/bin", b"COLOUR": b"red", b"SLURM_CONF": b"/nowhere"}
    submit = submission(slurm.work, "sh", "-c", script, "sh", *words, environment=environment)
    id = await site.ask(submit, "games")
    (job,) = await site.ask(Wait((id,)), "games")
    assert (job.name, job.user, job.state, job.exit_code) == ("sh", "games", "failed", 3)
    chunk = await site.ask(ReadLog(id), "games")
    expected = b"a b|it's|$HOME|x\r\ny|#SBATCH --hold|\xff|games|%s|red|0022|" % bytes(slurm.work)
    assert (chunk.data, chunk.ended) == (expected, True)
    assert (await site.ask(ReadLog(id, -5, 4))).data == b"0022"
    assert id in [job.id for job in await site.ask(JobHistory())]


async def test_submit_options_reach_slurm(slurm, site):
    first = slurm.sbatch("-H")
    options = {"nodes": "n02:ppn=2", "limit": 90.0, "after": (first,), "partition": "staff"}
    options |= {"requirement": "select[amd] rusage[matlab=1:fpga=2]", "hold": True, "name": "x"}
    detail = await site.ask(Describe(await site.ask(submission(slurm.work, "true", **options))))
    job, facts = detail.job, dict(detail.facts)
    assert (job.name, job.partition, job.state, job.slots, job.limit) == (
        "x",
        "staff",
        "held",
        2,
        120,
    )
    assert (facts["Licences"], facts["Features"], facts["Required nodes"]) == (
        "matlab:1",
        "amd",
        "n02",
    )
    assert "fpga:2" in facts["On each node"]
    assert Link("jobs", first) in detail.links


async def test_mpiprocs_leaves_the_other_slots_to_threads(slurm, site):
    shape = {"nodes": "1:ppn=4", "attributes": {"Resource_List.mpiprocs": "2"}, "hold": True}
    id = await site.ask(submission(slurm.work, "true", **shape))
    assert slurm.run("squeue", "-hj", id, "-O", "NumCPUs,NumTasks").split() == ["4", "2"]


async def test_a_script_gets_its_arguments(slurm, site):
    id = await site.ask(submission(slurm.work, "one", script=b'echo "got $1"\n'), "nobody")
    await site.ask(Wait((id,)))
    assert (await site.ask(ReadLog(id))).data == b"got one\n"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"pmem": 1}, "--pmem"),
        ({"priority": 0}, "--priority"),
        ({"pref_comm": ("shm",)}, "--pref-comm"),
        ({"requirement": "select[scratch>10]"}, "scratch>10"),
        ({"requirement": "order[scratch]"}, "order"),
        ({"nodes": "1:ppn=2+1:ppn=3"}, "nodes="),
        ({"attributes": {"project": "x"}}, "project"),
        ({"partition": "nope"}, "invalid partition"),
    ],
)
async def test_what_slurm_cannot_do_is_refused_by_name(slurm, site, fields, named):
    submit = submission(slurm.work, "true", **fields)
    for request in (TrySubmit(submit), submit):
        with pytest.raises(Refusal, match=named):
            await site.ask(request)


async def test_each_task_has_its_own_log(slurm, site):
    script = "echo task $SLURM_ARRAY_TASK_ID"
    patterns = ([], ["-o", "%x-%u-%A-%3a.txt"], ["-o", "raw%j%%"])
    arrays = [slurm.sbatch("-a", "1-3", *option, script=script) for option in patterns]
    assert len(await site.ask(Wait(tuple(arrays)))) == 9
    for array in arrays:
        for task in (1, 2, 3):
            assert (await site.ask(ReadLog(f"{array}_{task}"))).data == b"task %d\n" % task
        with pytest.raises(Refusal, match="is an array"):
            await site.ask(ReadLog(array))


async def test_a_log_is_read_with_the_callers_rights(slurm, site):
    id = slurm.sbatch("-o", "own.txt", script="echo mine", user="games")
    await site.ask(Wait((id,)))
    secret = slurm.root / "secret"
    secret.touch(0o600)
    secret.write_text("root's")
    (slurm.work / "own.txt").unlink()
    (slurm.work / "own.txt").symlink_to(secret)
    with pytest.raises(Refusal, match="Permission denied"):
        await site.ask(ReadLog(id), "games")


async def test_no_stale_id_stops_a_bulk_cancel(slurm, site):
    first, ended, last = (slurm.sbatch("-H", user="games") for _ in range(3))
    slurm.run("scancel", ended)
    foreign, array = slurm.sbatch("-H"), slurm.sbatch("-H", "-a", "1-99:7%2", user="games")
    row = next(id for id in await site.read(Job) if id.startswith(f"{array}_"))
    assert len(await site.ask(ArrayTasks(row))) == 15
    bad = ("999999", "x", "-u", "", ended, foreign, f"{array}_2")
    errors = await site.errors(Cancel((first, *bad, row, last)), "games")
    assert {id for id, error in errors.items() if error} == set(bad)
    assert "unknown" in errors["999999"]
    assert "finished" in errors[ended]
    assert [slurm.states(id) for id in (first, array, last)] == [{"CANCELLED"}] * 3
    assert slurm.states(foreign) == {"PENDING"}


async def test_each_action_reports_each_jobs_real_result(slurm, site):
    running, waiting = slurm.sbatch(user="games"), slurm.sbatch("-p", "parked", user="games")
    slurm.await_state(running, "RUNNING")

    async def refused(action, user=None):
        return [id for id, error in (await site.errors(action, user)).items() if error]

    async def state(id):
        return (await site.read(Job))[id].state

    both = (running, waiting)
    assert (await refused(Hold(both)), await state(waiting)) == ([running], "held")
    assert await refused(Release(both), "games") == [running, waiting]  # root's hold
    assert (await refused(Release(both)), await state(waiting)) == ([running], "queued")
    assert "denied" in (await site.errors(Suspend(both), "games"))[running]
    assert (await refused(Suspend(both)), await state(running)) == ([waiting], "suspended")
    assert (await refused(Resume(both)), await state(running)) == ([waiting], "active")
    assert "partition" in (await site.errors(Move(both, "nope")))[waiting]
    assert await refused(Alter(both, name="new name", limit=600)) == [running]
    assert await refused(Move(both, "physics")) == [running]
    job = (await site.read(Job))[waiting]
    assert (job.name, job.limit, job.partition) == ("new name", 600, "physics")
    assert await refused(Requeue(both)) == [waiting]
    slurm.await_state(running, "PENDING")


async def test_a_task_is_cancelled_alone_and_never_by_its_raw_number(slurm, site):
    array = slurm.sbatch("-a", "1-4%2")
    slurm.await_state(array, "RUNNING", "PENDING")
    raw = slurm.run("squeue", "-h", "-j", f"{array}_1", "-o", "%A")
    errors = await site.errors(Cancel((raw, f"{array}_4")))
    assert (bool(errors[raw]), errors[f"{array}_4"]) == (True, "")
    assert slurm.states(f"{array}_1") == {"RUNNING"}
    assert f"{array}_4" not in slurm.run("squeue", "-hr", "-o", "%i").split()


async def test_why_names_the_blocker(slurm, site):
    slurm.run("scontrol", "update", "NodeName=n03", "State=DRAIN", "Reason=bad fan")
    holder = slurm.sbatch("-L", "matlab:2", user="games")
    slurm.await_state(holder, "RUNNING")
    cases = {
        ("-d", f"afterok:{holder}"): (f"job {holder} (afterok)", Link("jobs", holder)),
        ("-L", "matlab"): (f"job {holder} (games) holds 2", Link("resources", "matlab@all")),
        ("-w", "n03"): ("n03 is drained (bad fan)", Link("hosts", "n03")),
        ("-p", "debug", "-t", "120"): ("debug is 30:00", Link("partitions", "debug")),
        ("-p", "parked"): ("parked starts no jobs", Link("partitions", "parked")),
    }
    for options, (text, link) in cases.items():
        why = await site.ask(Why(slurm.sbatch(*options)))
        assert text in why.text
        assert link in why.blockers
    assert "not waiting" in (await site.ask(Why(holder))).text


@pytest.mark.parametrize("reader", [None, "games"])
async def test_a_log_that_is_gone_or_no_file_is_named(slurm, site, reader):
    id = slurm.sbatch("-o", "gone-%j", script="true", user="games")
    await site.ask(Wait((id,)))
    (slurm.work / f"gone-{id}").unlink()
    with pytest.raises(Refusal, match="is not on this machine"):
        await site.ask(ReadLog(id), reader)
    os.mkfifo(slurm.work / f"gone-{id}")
    with pytest.raises(Refusal, match="keeps nothing"):
        await site.ask(ReadLog(id), reader)
