import os
import random
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from engine.client import Disconnected
from engine.farm import FolderFarm
from engine.keeper.journal import BOOT_ID, SEALED
from engine.model.base import Refusal
from engine.model.job_requests import Cancel, JobHistory, Wait
from engine.model.jobs import Job
from engine.model.session import Daemon
from tests.jobs.lab import ONE_HOST, ended, job, output, running, shell, site
from tests.support.cluster import Cluster, alive, of_module
from tests.support.waiting import until

KILLS = 50
# Each run leaves its id, and ends with a status that follows from it.
MARKED = "echo $PSE_JOB_ID >> ran; sleep $PAUSE; exit $(((CODE + ${PSE_ARRAY_INDEX:-0}) % 5))"


def test_nothing_is_lost_when_the_head_is_killed_at_random(cluster, tmp_path):
    chance, farm, accepted = random.Random(4), FolderFarm(cluster.folder), []
    for _ in range(KILLS):
        farm.up()
        with cluster.client() as client:
            pid = next(row.pid for row in client.read(Daemon) if row.role == "head")
            killer = threading.Timer(chance.uniform(0, 0.15), os.kill, (pid, signal.SIGKILL))
            killer.start()
            with suppress(Disconnected):
                while True:
                    code, tasks = chance.randrange(5), chance.choice([0, 0, 0, 20])
                    pause = b"0" if tasks else chance.choice([b"0", b"0.05"])
                    options = {"environment": {b"CODE": b"%d" % code, b"PAUSE": pause}}
                    array = f"1-{tasks}" if tasks else ""
                    id = client.call(shell(MARKED, tmp_path, array=array, **options))
                    accepted += [(f"{id}_{n}", (code + n) % 5) for n in range(1, tasks + 1)]
                    accepted += [] if tasks else [(id, code)]
                    if len(accepted) > 40 * (len(client.call(JobHistory())) // 40 + 2):
                        client.call(Wait((id,)))
        until(lambda pid=pid: not alive(pid))
    farm.up()
    with cluster.client() as client:
        client.call(Wait())
        codes = {row.id: row.exit_code for row in client.call(JobHistory())}
    assert len(accepted) == len(dict(accepted)) > KILLS
    assert {id: codes.get(id) for id, _ in accepted} == dict(accepted)
    assert Counter((tmp_path / "ran").read_text().split()) == dict.fromkeys(codes, 1)


@pytest.mark.parametrize("rebooted", [False, True])
def test_jobs_on_standby_are_not_lost(cluster, tmp_path, rebooted):
    """Everything is killed; or the head is, and later the machine restarts."""
    cluster.up(ONE_HOST, site(1))
    with cluster.client() as client:
        head = psutil.Process(cluster.head_pid())
        # Task 50 stops the head, which then cannot take back those that stand by.
        stop = f"[ $PSE_ARRAY_INDEX != 50 ] || (kill -STOP {head.pid}; sleep 600)"
        client.call(shell(f"echo $PSE_ARRAY_INDEX >> ran; {stop}", tmp_path, array="1-200"))
    until(lambda: head.status() == psutil.STATUS_STOPPED)
    journal = cluster.folder.machine("n1") / "keeper" / "journal"
    if rebooted:
        head.kill()
        until(lambda: SEALED in journal.read_text())
    for process in cluster.processes():
        with suppress(psutil.NoSuchProcess):
            process.suspend()  # so that none sees another die
    cluster.destroy()
    if rebooted:
        boot = BOOT_ID.read_bytes().strip()
        for path in (journal, *journal.with_name("slates").iterdir()):
            path.write_bytes(path.read_bytes().replace(boot, b"0" * len(boot)))
    with cluster.up().client() as client:
        assert [row.id for row in client.call(Wait(("1",))) if row.state != "done"] == ["1_50"]
    assert (tmp_path / "ran").read_text().split() == [str(task) for task in range(1, 201)]


def test_jobs_on_a_host_that_was_removed_are_seen_to_their_end(cluster, tmp_path):
    os.mkfifo(tmp_path / "gate")
    with cluster.up().client() as client:
        scripts = ("cat gate; exit 7", "sleep 600")
        ids = [client.call(shell(script, tmp_path, nodes="n2")) for script in scripts]
        pids = [running(client, id).pid for id in ids]
    cluster.pse("down")
    (tmp_path / "gate").write_text("")
    with cluster.up(ONE_HOST, site()).client() as client:
        assert ended(client, ids[0]).exit_code == 7
        client.call(Cancel((ids[1],)))
        assert (ended(client, ids[1]).exit_code, alive(pids[1])) == (143, False)


def test_a_cancel_outlasts_the_head(cluster):
    cluster.up(ONE_HOST, site(1, more="dpumanager: {grace: 1}"))
    with cluster.client() as client:
        deaf, waiting = (client.call(shell("trap '' TERM; echo set; sleep 600")) for _ in range(2))
        until(lambda: output(client, deaf))
        pid = next(row.pid for row in client.read(Daemon) if row.role == "head")
        client.call(Cancel((deaf, waiting)))
        os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid))
    with cluster.up().client() as client:
        assert ended(client, deaf).state == "cancelled"
        assert (job(client, waiting).state, job(client, waiting).pid) == ("cancelled", None)


def test_jobs_are_reported_truly_when_the_keeper_is_killed(cluster, tmp_path):
    cluster.up(ONE_HOST, site(1))
    os.mkfifo(tmp_path / "gate")
    with cluster.client() as client:
        first = client.call(shell("echo 1 >> ran; cat gate; exit 7", tmp_path))
        second = client.call(shell("echo 2 >> ran", tmp_path))
        pid = running(client, first).pid

        def keepers():
            named = of_module("engine.keeper", cluster.processes())
            return [p for p in named if p.parent() not in named]

        [keeper] = keepers()
        keeper.kill()
        until(lambda: not alive(keeper.pid))
        assert alive(pid)
        assert (job(client, first).state, job(client, second).state) == ("active", "queued")
        (tmp_path / "gate").write_text("")
        assert (ended(client, first).exit_code, ended(client, second).state) == (7, "done")
    assert (tmp_path / "ran").read_text() == "1\n2\n"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], text=True)
    if mount.returncode:
        pytest.skip("mounting a small file system needs root")
    cluster = Cluster(disk / "lab")
    yield cluster
    cluster.destroy()
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_refuses_a_submission_and_harms_nothing(small_disk):
    cluster, filler = small_disk.up(), small_disk.folder.root.parent / "filler"
    with cluster.client() as client:
        kept = [client.call(shell("true", hold=True))]
        with suppress(OSError):
            filler.write_bytes(bytes(9 << 20))
        with pytest.raises(Refusal, match="disk is full"):
            while True:
                kept.append(client.call(shell("true", hold=True)))
        assert [row.id for row in client.read(Job)] == kept
    refused = cluster.run("submit", "--", "true")
    assert (refused.returncode, refused.stdout, "disk is full" in refused.stderr) == (1, "", True)
    cluster.kill_head()
    filler.unlink()
    cluster.up().pse("release", *kept)
    cluster.pse("submit", "--wait", "--", "true")
    cluster.pse("wait", *kept)
