"""The sample cluster, from the checkout and from a wheel."""

import subprocess
import sys
import zipfile
from pathlib import Path

import sample_cluster
from engine import farm
from engine.model.hooks import HookRun
from engine.model.hosts import Host
from engine.model.job_requests import ReadLog
from engine.model.jobs import Dpu, Job
from engine.model.resources import Resource, Sensor
from engine.model.session import Finding
from tests.support.waiting import until

SOURCE = Path(__file__).parents[2]
PACKAGES = ("console", "engine", "themes", "sample_cluster")


def test_every_table_comes_alive_and_nothing_is_left_behind(cluster):
    sample = farm.open_sample()
    cluster.folder = sample.folder
    try:
        client = sample.attach()
        until(lambda: {run.hook for run in client.read(HookRun)} == sample_cluster.HOOKS.keys())
        assert {run.outcome for run in client.read(HookRun)} == {"accepted"}
        assert [host.state for host in client.read(Host)] == ["up"] * 8
        assert [sensor.state for sensor in client.read(Sensor)] == ["ok"] * 2
        assert {"scratch", "kernel"} < {resource.name for resource in client.read(Resource)}
        assert {job.state for job in client.read(Job)} >= {"active", "swapped", "queued"}
        assert len(client.read(Dpu)[0].loaded) > 1
        assert client.read(Finding) == []
        until(lambda: b"round 1: " in client.call(ReadLog("1")).data)
    finally:
        sample.close()

    assert not sample.folder.root.exists()
    until(lambda: not cluster.processes())


def test_init_makes_a_sample_that_stays(cluster, tmp_path):
    cluster.pse("init", "--sample", tmp_path / "kept")
    cluster.folder = farm.locate(str(tmp_path / "kept")).folder
    assert cluster.up().pse("qmgr", "-c", "list hook").count("Hook ") == len(sample_cluster.HOOKS)


def test_the_wheel_has_every_file_of_the_four_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=SOURCE, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    files = (path for package in PACKAGES for path in (SOURCE / package).rglob("*"))
    wanted = {str(f.relative_to(SOURCE)) for f in files if f.is_file() and f.suffix != ".pyc"}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name} == wanted
