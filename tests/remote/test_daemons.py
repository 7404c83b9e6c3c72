"""Several daemons on one machine, each at a loopback address of its own. They need no root."""

import os
import shutil
import signal

import pytest

from engine import config
from engine.client import Disconnected
from engine.farm import FolderFarm
from engine.model.base import Refusal
from engine.model.hooks import HookHistory
from engine.model.hosts import Host
from engine.model.machine import this_host
from engine.model.session import Daemon
from engine.remote import roles
from tests.support.cluster import Cluster
from tests.support.waiting import until

DATABASE = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS {servers}
configuration_data PSE_SERVICEPORT {port}
main PSE_MEMBERS {members}
"""
SITE = """\
dpumanager: {slice_ms: 200}
hosts:
  n1: {address: 127.0.0.1, slots: 2}
  n2: {address: 127.0.0.2, slots: 2}
  n3: {address: 127.0.0.3, slots: 2, dpus: [{memory: 64M}]}
"""


@pytest.fixture
def lab(cluster, free_port):
    """Only the head is up."""
    return cluster.up(DATABASE.format(servers="n1 n2", port=free_port, members="n[1-3]"), SITE)


@pytest.fixture
def elsewhere(tmp_path):
    other = Cluster(tmp_path / "elsewhere")
    shutil.rmtree(other.folder.root)
    yield other
    other.destroy()


def state(lab, name):
    with lab.client() as client:
        return next(host.state for host in client.read(Host) if host.name == name)


def join(lab, name):
    lab.pse("up", "--host", name)
    until(lambda: state(lab, name) == "up")


def head_of(lab):
    try:
        with lab.client() as client:
            return next(daemon.host for daemon in client.read(Daemon) if daemon.role == "head")
    except Disconnected:
        return None


def roles_of(lab, name):
    return {daemon["role"] for daemon in lab.json("status") if daemon["host"] == name}


def add_hook(lab, name, attributes, script):
    path = lab.folder.root.parent / f"{name}.py"
    path.write_text(f"import pbs\n{script}\n")
    lab.pse("qmgr", "-c", f"create hook {name} {attributes}")
    lab.pse("qmgr", "-c", f"import hook {name} application/x-python default {path}")


def runs(lab):
    with lab.client() as client:
        return client.call(HookHistory())


@pytest.mark.parametrize(
    ("servers", "members", "site", "name"),
    [
        ("n1", "n1 n2", "n[1-2]: {local: true}", "n1"),
        ("srv", "n1", "n1: {local: true}", "srv"),
        ("srv", "n1 n2", "n1: {local: true}", "srv"),
        ("localhost", "n1 n2", "n1: {slots: 1}", "localhost"),
        ("n1", "n1 localhost", "n1: {local: true}", "n1"),
        ("n1", "n1 n2", "{n1: {local: true}, n2: {address: 127.0.0.1}}", "n1"),
        ("n1", "n1 n2", "{n1: {address: 127.0.0.2}, n2: {address: 127.0.0.1}}", "n1"),
        ("n1", f"n1 {this_host()}", "n1: {local: true}", this_host()),
        ("n1", "n1 n2", "n1: {slots: 1}", None),
    ],
)
def test_a_machine_finds_its_own_host(cluster, servers, members, site, name):
    cluster.write(DATABASE.format(servers=servers, port=6666, members=members), f"hosts:\n {site}")
    settings = config.load(cluster.folder)
    if name:
        assert roles.own_name(cluster.folder, settings, "") == name
    else:
        with pytest.raises(Refusal, match="pse up --host n1"):
            roles.own_name(cluster.folder, settings, "")


def test_a_standby_takes_over_and_restarts_the_hook_timers(lab):
    join(lab, "n2")
    assert roles_of(lab, "n2") == {"farmd", "standby"}
    add_hook(lab, "tick", "event=periodic,freq=1", "pbs.event().accept()")
    until(lambda: runs(lab))
    lab.kill_head()

    until(lambda: head_of(lab) == "n2")
    before = len(runs(lab))
    until(lambda: len(runs(lab)) > before)
    assert {run.outcome for run in runs(lab)} == {"accepted"}


def test_a_copy_of_a_running_heads_folder_makes_no_second_head(lab, elsewhere):
    shutil.copytree(lab.folder.root, elsewhere.folder.root, ignore=shutil.ignore_patterns("*.sock"))
    elsewhere.pse("up", "--host", "n2")
    until(lambda: state(lab, "n2") == "up")
    assert roles_of(lab, "n2") == {"farmd", "loadserver"}
    lab.kill_head()

    until(lambda: "the head is down" in elsewhere.run("submit", "--", "true").stderr)
    lab.pse("up")
    until(lambda: state(lab, "n2") == "up")
    assert head_of(elsewhere) is None


def test_hooks_and_dpu_jobs_run_on_a_remote_host(lab, elsewhere, tmp_path):
    lab.pse("host-key", "n3")
    elsewhere.pse("up", "--key", "n3.key")
    note = "open({!r}, 'a').write(pbs.get_local_nodename() + '\\n')"
    add_hook(lab, "begin", "event=execjob_begin", note.format(str(tmp_path / "begin")))
    add_hook(lab, "tick", "event=exechost_periodic,freq=1", note.format(str(tmp_path / "tick")))

    job = lab.pse("submit", "--pmem", "16M", "--wait", "--", "sh", "-c", "echo $PSE_FARM $PSE_DPU")
    assert lab.pse("log", job) == f"{elsewhere.folder.root} 0"
    assert (tmp_path / "begin").read_text() == "n3\n"
    until(lambda: (tmp_path / "tick").exists() and "n3" in (tmp_path / "tick").read_text())


def test_a_running_host_takes_a_new_key(lab, elsewhere):
    lab.pse("host-key", "n3")
    elsewhere.pse("up", "--key", "n3.key")
    lab.pse("host-key", "n3")
    until(lambda: state(lab, "n3") == "silent")
    elsewhere.pse("up", "--key", "n3.key")
    until(lambda: state(lab, "n3") == "up")


def test_a_stopped_agent_holds_nobody_up_and_its_job_goes_on(lab, tmp_path):
    join(lab, "n3")
    script = f"echo once; until [ -e {tmp_path}/end ]; do sleep 0.1; done"
    job = lab.pse("submit", "-l", "nodes=n3", "--", "sh", "-c", script)
    until(lambda: lab.pse("log", job))
    [(_, agent)] = FolderFarm(lab.folder).members()
    os.kill(agent.pid, signal.SIGSTOP)

    assert "link" in lab.run("log", job).stderr
    assert state(lab, "n3") == "silent"
    (tmp_path / "end").touch()
    os.kill(agent.pid, signal.SIGCONT)
    lab.pse("wait", job)
    assert lab.pse("log", job) == "once"
