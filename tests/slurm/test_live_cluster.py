"""Nodes, partitions, resources, outages and a shared head, on a real Slurm."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from engine import farm
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.hosts import Drain, Host, Undrain
from engine.model.job_requests import Describe, JobHistory, ReadLog, Why
from engine.model.jobs import Job
from engine.model.partitions import Access, Partition
from engine.model.resources import Holder, Resource
from engine.model.session import Event, Status
from tests.console.standin import Screen
from tests.slurm import sandbox
from tests.slurm.site import site_head, stand_in, submission
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("slurm")

ROOT = Path(__file__).parents[2]
SENSOR = """#!/bin/sh
while true; do
  printf -- '- {{resource: temperature, type: number, value: %s, locale: n02}}\\n---\\n' $(cat {})
  sleep 0.2
done
"""


async def test_licences_gres_and_features_are_resources(slurm, site):
    id = slurm.sbatch("-L", "matlab:2", "--gres=fpga:1", "-n2", user="games")
    slurm.await_state(id, "RUNNING")
    resources = await site.read(Resource)
    matlab, fpga = resources["matlab@all"], resources["fpga@n02"]
    assert (matlab.value, matlab.reserved, matlab.holders) == (2, 2, (Holder(id, "games", 2),))
    assert (fpga.value, fpga.reserved, fpga.holders) == (2, 1, (Holder(id, "games", 1),))
    assert resources["intel@n01 n03"].type == "tag"
    host = (await site.read(Host))["n02"]
    assert (host.state, host.slots, host.slots_used) == ("up", 4, 2)


async def test_drain_and_undrain(slurm, site):
    reason = '"sdb" [red]bad[/] | State=DOWN'
    await site.ask(Drain("n01", reason))
    host = (await site.read(Host))["n01"]
    assert (host.state, host.reason) == ("drained", reason)
    for name, user in (("ALL", None), ("n[02-03]", None), ("n02", "games")):
        with pytest.raises(Refusal):
            await site.ask(Drain(name, "no"), user)
    await site.ask(Undrain("n01"))
    assert not any(host.drained or host.reason for host in (await site.read(Host)).values())
    assert (site.caller().manager, site.caller("games").manager) == (True, False)


async def test_access_is_what_slurm_does(slurm, site):
    assert (await site.read(Partition))["debug"].users == ("!account=banned",)
    tried = []
    for user in ("games", "nobody"):
        for name, decision in (await site.ask(Access(user))).items():
            words = ["sbatch", "--parsable", "-p", name, "-t", "1", "--wrap", "true"]
            if name != "parked":
                tried.append((slurm.run(*words, user=user, check=False), decision))

    def fate(id):
        said = (
            slurm.run("squeue", "-h", "-t", "all", "-j", id, "-o", "%T %r") if id else "can't use"
        )
        return "ran" if "COMPLETED" in said else "barred" if "can't use" in said else None

    for id, decision in tried:
        assert until(partial(fate, id)) == ("ran" if decision.allowed else "barred"), decision
    assert [decision.allowed for _, decision in tried].count(False) == 3


async def test_a_dead_controller_is_an_outage_and_keeps_the_rows(slurm, site):
    id = slurm.sbatch("-H")
    await site.read(Job)
    slurm.stop_controller()
    try:
        with pytest.raises(Refusal, match="not answering"):
            await site.read(Job)
        assert "not answering" in (await site.read(Status))[""].outage
        assert id in site.tables.jobs.rows
    finally:
        slurm.start_controller()
    assert id in await site.read(Job)
    assert not await site.read(Status)


async def test_a_shared_head_hides_what_private_data_hides(slurm, tmp_path):
    async with site_head("slurm", folder=Folder(tmp_path)) as site:
        own = await site.ask(submission(slurm.work, "true", hold=True), "games")
        secret = submission(slurm.work, "sleep", "600", requirement="rusage[matlab=1]")
        other = await site.ask(secret, "nobody")
        slurm.await_state(other, "RUNNING")
        assert {own, other} <= (await site.read(Job)).keys()
        seen = await site.read(Job, "games")
        assert own in seen
        assert {job.user for job in (*seen.values(), *await site.ask(JobHistory(), "games"))} == {
            "games"
        }
        assert {event.user for event in (await site.read(Event, "games")).values()} == {"games"}
        licence = (await site.read(Resource, "games"))["matlab@all"]
        assert (licence.reserved, licence.holders) == (1, ())
        for request in (Describe, Why, ReadLog):
            await site.ask(request(other), "nobody")
            with pytest.raises(Refusal, match="there is no job"):
                await site.ask(request(other), "games")


async def test_a_submitters_path_does_not_choose_the_program(slurm, site, monkeypatch):
    path = os.environ["PATH"]
    stand_in(slurm.work / "bin", monkeypatch, sbatch="echo 1", env="echo 1")
    environment = {b"PATH": os.environb[b"PATH"]}
    monkeypatch.setenv("PATH", path)
    submit = submission(slurm.work, "true", hold=True, name="real", environment=environment)
    id = await site.ask(submit, "games")
    assert (await site.read(Job))[id].name == "real"


def test_the_commands_work(slurm, cluster):
    def pse(*words):
        return cluster.pse("--farm", "slurm", *words, cwd=slurm.work)

    id = pse("submit", "-N", "L" * 200, "--hold", "--array", "1-2", "--", "echo", "hello")
    listed = [line.split()[:2] for line in pse("mpq").splitlines()[1:]]
    assert listed == [[f"{id}_{task}", "L" * 57 + "..."] for task in (1, 2)]
    assert "held" in pse("why", id)
    assert "!account=banned" in pse("lspart")
    pse("release", id)
    assert pse("log", "-f", f"{id}_2") == "hello"
    pse("wait", id)
    refused = cluster.run("--farm", "slurm", "hook-runs")
    assert (refused.returncode, "not supported" in refused.stderr) == (1, True)


def test_a_sensor_makes_a_hook_drain_a_node_and_the_console_shows_all_three(slurm, cluster):
    reading = cluster.folder.root / "reading"
    reading.write_text("40")
    sensor = cluster.folder.sensors / "ress.master"
    sensor.write_text(SENSOR.format(reading))
    sensor.chmod(0o755)
    cluster.folder.database.unlink()
    cluster.up(site="scheduler: slurm\n")
    cluster.pse("qmgr", "-c", "create hook overheat event=periodic,freq=1")
    script = ROOT / "examples/hooks/drain_on_sensor.py"
    cluster.pse("qmgr", "-c", f"import hook overheat application/x-python default {script}")
    until(lambda: cluster.json("hook-runs"))
    assert slurm.run("sinfo", "-hR") == ""
    reading.write_text("91")
    until(lambda: "temperature is 91" in slurm.run("sinfo", "-hR", "-n", "n02", "-o", "%E"))
    with closing(farm.locate(str(cluster.folder.root))) as found:
        screen = Screen(found)
        with closing(screen.feed):
            screen.wait("drained").wait("overheat")
            screen.press("5").wait("temperature").wait("91")


def test_slurm_starts_on_an_exported_configuration(shared_sandbox, cluster):
    cluster.write(
        cluster.folder.database.read_text().replace("PARTITIONS main", "PARTITIONS main few no")
        + "few PSE_MEMBERS n1\nfew PSE_GROUPS games\nno PSE_MEMBERS n2\nno PSE_USERS !nobody\n"
    )
    with sandbox.Sandbox(cluster.pse("export", "slurm")) as exported:
        listed = exported.run("sinfo", "-h", "-o", "%P %N %c").splitlines()
        assert listed == ["main* n[1-2] 2", "few n1 2", "no n2 2"]
        exported.await_state(exported.sbatch("-p", "few", script="true", user="games"), "COMPLETED")
        for partition in ("few", "no"):
            with pytest.raises(AssertionError, match=r"not permitted|denied"):
                exported.sbatch("-p", partition, user="nobody")
