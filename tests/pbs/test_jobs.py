import json
import subprocess
from datetime import datetime

import pytest

from engine.model.base import Link, Refusal
from engine.model.folder import Folder
from engine.model.hosts import Host
from engine.model.job_requests import (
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
from engine.model.partitions import Partition
from engine.schedulers.pbs.steering import read_errors
from engine.schedulers.site import commands
from tests.pbs.server import RECORDINGS
from tests.slurm.site import site_head, submission

NAMES = json.loads((RECORDINGS / "names.json").read_text())
CASES = [json.loads(line) for line in (RECORDINGS / "commands.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("chunk", [97, commands.CHUNK])
async def test_all_jobs_have_their_true_names(site, monkeypatch, chunk):
    monkeypatch.setattr(commands, "CHUNK", chunk)
    names = {id: job.name for id, job in (await site.read(Job)).items()}
    assert len(names) == 26
    assert names.items() <= NAMES.items()
    assert {"005", "1e5", ".5", "inf"} <= set(names.values())


async def test_rows_and_reasons(site):
    jobs = await site.read(Job)
    sim = jobs["1707.head"]
    assert (sim.user, sim.state, sim.slots, sim.limit) == ("user1", "active", 2, 7_200)
    assert datetime.fromtimestamp(sim.started) == datetime(2027, 1, 2, 13, 58, 8)
    assert jobs["1709.head"].hosts == ("head[0]",)
    assert jobs["1712.head"].reason == "Not Running: Queue not started."
    assert (jobs["1713.head"].state, jobs["1713.head"].reason) == ("held", "a user hold")
    assert "Jan  3 13:58" in jobs["1715.head"].reason
    assert (await site.ask(Why("1711"))).text.startswith("Can Never Run: Insufficient amount")
    assert (await site.ask(Why("1714.head"))).blockers == (Link("jobs", "1707.head"),)
    assert dict((await site.ask(Describe("1707"))).facts)["Account"] == "grant42"
    tasks = await site.ask(ArrayTasks("1710[].head"))
    assert [task.state for task in tasks] == ["active"] * 5 + ["queued"]
    assert jobs["1710[].head"].tasks == len(tasks)


async def test_ended_jobs(pbs, site, tmp_path):
    ended = {job.id: (job.state, job.exit_code) for job in await site.ask(JobHistory())}
    assert ended == {
        **dict.fromkeys(("1702.head", "1704[1].head", "1704[2].head"), ("done", 0)),
        **dict.fromkeys(("1705.head", "1706.head"), ("cancelled", None)),
        "1703.head": ("failed", 3),
    }
    assert [job.id for job in await site.ask(Wait(("1704[]",)))] == ["1704[1].head", "1704[2].head"]
    pbs.edit("qstat_fxt_wide.txt", b"/home/user1", bytes(tmp_path))
    (tmp_path / "done_array.o1704.2").write_text("second")
    assert (await site.ask(ReadLog("1704[2]"))).data == b"second"


async def test_a_job_that_leaves_the_listing_shows_how_it_ended(pbs, site):
    pbs.edit("qstat_f_wide.txt", b"Job Id: 1708.head", b"Job Id: 1703.head")
    assert (await site.read(Job))["1703.head"].state == "active"
    pbs.edit("qstat_f_wide.txt", b"Job Id: 1703.head", b"Job Id: 1708.head")
    assert (await site.read(Job))["1703.head"].exit_code == 3


async def test_a_server_without_history(pbs, site):
    pbs.answer("qstat -fx", 1, "qstat: PBS is not configured to maintain job history\n")
    assert (await site.ask(Describe("1707"))).job.name == "sim"
    assert await site.ask(JobHistory()) == []


async def test_one_command_serves_a_batch_and_each_id_has_its_result(pbs, site):
    pbs.answer("qdel", 159, "qdel: Unauthorized Request  1708.head\n")
    ids = (
        "9999",
        "1707.head",
        "not-an-id",
        "1702.head",
        "1708",
        "-Wforce",
        "1710[6]",
        "1707.other",
    )
    errors = await site.errors(Cancel(ids))
    assert pbs.calls("qdel") == [["1707.head", "1708", "1710[6]"]]
    assert (errors["1707.head"], errors["1708"], errors["1710[6]"]) == (
        "",
        "Unauthorized Request",
        "",
    )
    assert all("unknown" in errors[id] for id in ("9999", "not-an-id", "-Wforce", "1707.other"))
    assert "finished" in errors["1702.head"]


async def test_an_exit_status_of_0_is_not_taken_on_trust(pbs, site):
    assert "is active" in (await site.errors(Hold(("1707", "1711"))))["1707"]
    assert pbs.calls("qhold") == [["1711"]]
    assert "still held: waits for 1707.head" in (await site.errors(Release(("1714",))))["1714"]
    await site.ask(Suspend(("1707",)))
    await site.ask(Move(("1711",), "slow"))
    await site.ask(Requeue(("1708",)))
    assert pbs.calls("qrerun") == [["1708"]]
    assert pbs.calls("qsig") + pbs.calls("qmove") == [["-s", "suspend", "1707"], ["slow", "1711"]]


async def test_pbs_itself_judges_a_release_and_a_resume(pbs, site):
    assert await site.errors(Release(("1707", "1713"))) == {"1707": "", "1713": ""}
    assert (pbs.calls("qrls"), len(pbs.calls("qstat"))) == ([["1707", "1713"]], 1)
    pbs.answer("qsig", 168, "qsig: Request invalid for state of job 1707.head\n")
    assert await site.errors(Resume(("1707",))) == {"1707": "Request invalid for state of job"}


async def test_an_id_of_another_server_does_not_stop_a_batch(pbs, site):
    pbs.answer("qstat -fx", 255, "qstat: cannot connect to server other (errno=15008)\n")
    errors = await site.errors(Cancel(("1707.other", "1711")))
    assert ("unknown" in errors["1707.other"], errors["1711"]) == (True, "")
    assert pbs.calls("qdel") == [["1711"]]


async def test_an_error_without_an_id_goes_to_the_jobs_that_did_not_change(pbs, site):
    pbs.answer("qhold", 35, "qhold: Job has finished\n")
    errors = await site.errors(Hold(("1711", "1713")))
    assert errors == {"1711": "qhold: Job has finished", "1713": ""}


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["server"] == "up"], ids=lambda c: c["command"]
)
def test_recorded_answers(case):
    program, *words = case["command"].split()
    ids = [word for word in words if word[:2] in ("17", "99", "no")]
    errors = read_errors(commands.Done(program, case["exit"], b"", case["stderr"]), ids)
    assert bool(errors) == bool(case["exit"])
    assert errors.keys() <= {ids[0], ""}
    assert all(error in case["stderr"] for error in errors.values())


async def test_an_outage_is_reported_as_one(pbs, site, tmp_path):
    before = await site.read(Job)
    (pbs.folder / "down").touch()
    for row in (Job, Host, Partition):
        with pytest.raises(Refusal, match="PBS is not answering: Connection refused"):
            await site.read(row)
    for request in (Cancel(("1707",)), Why("1711"), submission(tmp_path, "true")):
        with pytest.raises(commands.Outage):
            await site.ask(request)
    assert site.tables.jobs.rows == before
    assert site.tables.status.rows
    (pbs.folder / "down").unlink()
    assert await site.read(Job) == before
    assert not site.tables.status.rows


async def test_submit(pbs, site, tmp_path):
    options = {"nodes": "2:fast:ppn=4", "limit": 90, "hold": True, "output": b"out"}
    options |= {"requirement": "rusage[gpu=1:nlic=2]", "after": ("1707.head",), "partition": "gpu"}
    submit = submission(tmp_path, "sh", "-c", 'echo "$PWD" "$0"', "it's $x", **options)
    assert await site.ask(submit) == "1746.head"
    resources = "nlic=2,select=2:ncpus=4:mpiprocs=4:fast=true:ngpus=1,place=scatter,walltime=90"
    assert " ".join(pbs.calls("qsub")[0]) == (
        f"-f -V -W umask=022 -N sh -q gpu -S /bin/sh -j oe -l {resources} -o {tmp_path}/out "
        "-W depend=afterok:1707.head -h"
    )
    ran = subprocess.run(["sh", pbs.folder / "script"], capture_output=True, text=True)
    assert ran.stdout == f"{tmp_path} it's $x\n"


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ("select=2:ncpus=4:mpiprocs=2:mem=1gb:ngpus=1",) * 2,
        ("ncpus=4,mpiprocs=2,mem=1mb", "select=1:ncpus=4:mpiprocs=2:mem=1024kb,place=scatter"),
    ],
)
def test_nothing_of_a_chunk_stands_beside_select(pbs, cluster, asked, sent):
    cluster.pse("--farm", "pbs", "qsub", "-l", asked, "--", "true")
    assert pbs.calls("qsub")[0][-2:] == ["-l", sent]


async def test_refused_submissions(pbs, site, tmp_path):
    for fields, named in (({"pmem": 1}, "--pmem"), ({"array": "1,5"}, "--array")):
        with pytest.raises(Refusal, match=named):
            await site.ask(submission(tmp_path, "true", **fields))
    with pytest.raises(Refusal, match="acl_users"):
        await site.ask(TrySubmit(submission(tmp_path, "true", partition="gpu")))
    pbs.answer("qsub", 188, "qsub: Job violates queue and/or server resource limits\n")
    with pytest.raises(Refusal, match="violates"):
        await site.ask(submission(tmp_path, "true"))


async def test_a_shared_head_hides_jobs_as_the_server_does(pbs, tmp_path):
    pbs.edit("qstat_Bf_wide.txt", b"query_other_jobs = True", b"query_other_jobs = False")
    pbs.edit("qstat_f_wide.txt", b"user3@", b"nobody@")
    async with site_head("pbs", folder=Folder(tmp_path)) as site:
        assert (await site.read(Job, "nobody")).keys() == {"1709.head", "1712.head"}
        assert len(await site.read(Job)) == 26
