"""The launcher, in real jobs on a real cluster."""

import shlex

import pytest

from engine.model.base import Refusal
from engine.model.jobs import Job
from engine.model.parts import RunOnHost
from engine.runtime.helpers import python_module
from tests.keeper.bench import gate, stopped
from tests.support.cluster import alive
from tests.support.waiting import until

LAUNCH = shlex.join(python_module("engine.farmd.launcher"))


def submit(cluster, script, nodes="n1+n2"):
    return cluster.pse("submit", "-l", f"nodes={nodes}", "--", "sh", "-c", script)


def ended(cluster, id):
    cluster.run("wait", id)
    with cluster.client() as client:
        return next(job for job in client.read(Job) if job.id == id)


def pid_in(cluster, name):
    path = cluster.folder.root.parent / name
    return int(until(lambda: path.exists() and path.read_text().strip()))


def test_a_part_runs_on_the_jobs_host_and_is_charged_to_it(cluster):
    cluster.up()
    burn = 'until [ $(cut -d" " -f14 /proc/$$/stat) -ge 30 ]; do i=0; '
    burn += "while [ $i -lt 9999 ]; do i=$((i+1)); done; done"
    id = submit(cluster, f"{LAUNCH} n2 '{burn}; echo $PSE_HOST $PSE_JOB_ID $PWD; exit 5'")
    job = ended(cluster, id)
    assert job.exit_code == 5
    assert job.cpu_seconds >= 0.3
    assert cluster.pse("log", id) == f"n2 {id} {cluster.folder.root.parent}"

    alone = submit(cluster, f"{LAUNCH} n2 true", nodes="n1")
    assert ended(cluster, alone).exit_code == 255
    assert f"n2 is not a host of job {alone}" in cluster.pse("log", alone)
    with cluster.client() as client, pytest.raises(Refusal, match="not running"):
        client.call(RunOnHost(id, "n2", b"true", "token"))


def test_a_part_is_stopped_and_ended_with_its_job(cluster):
    cluster.up()
    id = submit(cluster, f"{LAUNCH} n2 'echo $$ > part; exec sleep 600' & {gate()}")
    part = pid_in(cluster, "part")
    with cluster.client(read_only=True) as client, pytest.raises(Refusal, match="only job"):
        client.call(RunOnHost(id, "n2", b"true", "token"))
    cluster.pse("suspend", id)
    until(lambda: stopped(part))
    cluster.pse("resume", id)
    until(lambda: not stopped(part))
    (cluster.folder.root.parent / "gate").touch()
    until(lambda: not alive(part))


def test_a_part_outlives_the_head_and_runs_once(cluster):
    cluster.up()
    id = submit(cluster, f"{LAUNCH} n2 'echo $$ >> part; {gate()}; exit 6'")
    part = pid_in(cluster, "part")
    cluster.kill_head()
    (cluster.folder.root.parent / "gate").touch()
    until(lambda: not alive(part))
    cluster.up()
    assert ended(cluster, id).exit_code == 6
    assert pid_in(cluster, "part") == part
