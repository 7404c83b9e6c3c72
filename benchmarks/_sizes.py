"""A running cluster at so many times the usual size, and an sshd on loopback to reach it by."""

from __future__ import annotations

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.hooks.history import History
from engine.model.config import Config
from engine.model.hooks import HookRun, ImportHook, RunReport
from engine.model.job_requests import Cancel, Submit
from engine.model.manage import Assignment, ManageHook
from engine.model.resources import Resource
from engine.runtime.clock import Clock
from engine.runtime.hub import Hub
from tests.support.cluster import Cluster
from tests.support.waiting import until

HOSTS, JOBS, PARTITIONS, RESOURCES, HOOKS, PAST = 100, 10_000, 50, 1_000, 20, 100_000
TASKS = 10  # in each submission


@contextmanager
def sized(times: int) -> Iterator[Cluster]:
    """As many jobs have ended as are waiting. None can start, since its partition is stopped."""
    with tempfile.TemporaryDirectory() as scratch:
        cluster = Cluster(Path(scratch) / "lab")
        try:
            _write(cluster, times)
            asyncio.run(_write_past(cluster, times))
            _fill(cluster.up(), times)
            yield cluster
        finally:
            cluster.destroy()


def _write(cluster: Cluster, times: int) -> None:
    names = " ".join(f"part{n}" for n in range(PARTITIONS * times))
    records = [
        f"configuration_data PSE_PARTITIONS main {names}",
        "configuration_data PSE_LOADSERVERS node0",
        "configuration_data PSE_SERVICEPORT 6666",
        f"main PSE_MEMBERS {names}",
        *(f"part{n} PSE_MEMBERS node[{2 * n}-{2 * n + 1}]" for n in range(PARTITIONS * times)),
    ]
    cluster.write("\n".join(records), f"hosts:\n  node[0-{HOSTS * times - 1}]: {{local: true}}\n")
    entry = "- resource: licence&\\n  type: number\\n  value: &\\n  locale: all"
    sensor = cluster.folder.sensors / "ress.master"
    sensor.write_text(
        f"#!/bin/sh\nseq {RESOURCES * times} | sed 's/.*/{entry}/'\necho ---\nexec sleep 1d\n"
    )
    sensor.chmod(0o755)


async def _write_past(cluster: Cluster, times: int) -> None:
    cluster.folder.make_state()
    hub = Hub(cluster.folder, Config(), "node0", Clock())
    history = History(hub.store, hub.tables.hook_runs)
    for number in range(PAST * times):
        hook = f"hook{number % (HOOKS * times)}"
        hub.events.record(None, f"something happened, for the {number}th time")
        history.record(RunReport(HookRun(history.next_id(), hook, 1.7e9 + number, 0.1, "accepted")))
    hub.store.close()


def _fill(cluster: Cluster, times: int) -> None:
    cluster.pse("qmgr", "-c", "set queue main started=false")
    with cluster.client() as client:
        ids = [
            client.call(Submit((b"true",), b"/", {}, name=f"job-{number}", array=f"1-{TASKS}"))
            for number in range(2 * JOBS * times // TASKS)
        ]
        for first in range(1, len(ids), 200):
            client.call(Cancel(tuple(ids[first : first + 200 : 2])))
        for number in range(HOOKS * times):
            periodic = (Assignment("event", "periodic"), Assignment("freq", "86400"))
            client.call(ManageHook("create", f"hook{number}", periodic))
            client.call(ImportHook(f"hook{number}", b"pass"))
        until(lambda: len(client.read(Resource)) == RESOURCES * times)


@contextmanager
def loopback_ssh() -> Iterator[list[str] | None]:
    """What to put before a command so that `ssh://bench` is this account, given an sshd."""
    sshd = shutil.which("sshd", path="/usr/sbin:/usr/bin")
    if sshd is None:
        yield None
        return
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with tempfile.TemporaryDirectory() as root, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        subprocess.check_call(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", f"{root}/key"])
        Path(root, "known").write_text("* " + Path(root, "key.pub").read_text())
        ours = f"-oHostName=127.0.0.1 -p{port} -i{root}/key -oUserKnownHostsFile={root}/known"
        Path(root, "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} {ours} "$@"\n')
        Path(root, "ssh").chmod(0o755)
        theirs = [
            *(f"ListenAddress=127.0.0.1:{port}", f"HostKey={root}/key", "PidFile=none"),
            *(f"AuthorizedKeysFile={root}/key.pub", "StrictModes=no", "PasswordAuthentication=no"),
            # The account's own start-up files are not ours to time.
            f"SetEnv=HOME={root}",
        ]
        with subprocess.Popen([sshd, "-D", "-f/dev/null", *(f"-o{o}" for o in theirs)]) as server:
            try:
                until(lambda: subprocess.call([f"{root}/ssh", "-q", "bench", "true"]) == 0)
                yield ["env", f"PATH={root}:{os.environ['PATH']}"]
            finally:
                server.terminate()
