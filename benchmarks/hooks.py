"""How late a periodic hook starts, and what a hook adds to a submission: on real daemons."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.result import Result
from engine.client import Client
from engine.model.hooks import Hook, HookHistory, ImportHook, ReadRun, RunHook
from engine.model.job_requests import Submit
from engine.model.manage import Assignment, Manage, ManageHook
from engine.model.session import Read
from tests.support.cluster import Cluster
from tests.support.waiting import until

TICKS = 8
ROUNDS, SUBMISSIONS = 5, 40
COMMAND_SECONDS = 0.03  # as in a shell's loop: too long for a hook to keep its process
WAITING = 100_000
HELD = Submit((b"true",), b"/", {b"V%d" % n: b"x" * 40 for n in range(40)}, hold=True)
TRIVIAL = b"import pbs\npbs.event().accept()"
STAMP = b"import time\nprint(time.time())\nimport pbs\npbs.event().vnode_list"
READER = b"import pbs\nprint(sum(j.job_state == pbs.JOB_STATE_QUEUED for j in pbs.server().jobs()))"


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        cluster = Cluster(Path(scratch) / "lab")
        try:
            with cluster.up().client() as client:
                client.call(Manage("set", "server", "", (Assignment("scheduling", "false"),)))
                yield from _goals(client, "")
                client.call(Submit((b"true",), b"/", {}, array=f"1-{WAITING}"))
                yield from _goals(client, f", {WAITING:,} waiting")
                work = f"slowest answer while a hook reads {WAITING:,} jobs"
                yield Result(work, _slowest_answer(cluster, client), "ms", "limit", 50, 1)
        finally:
            cluster.destroy()


def _goals(client: Client, load: str) -> Iterator[Result]:
    late = _lateness(client)
    yield Result(f"periodic hook, latest start{load}", max(late), "ms", "limit", 20, 1)
    for pause, how in ((COMMAND_SECONDS, ""), (0, ", back to back")):
        added = _added(client, pause)
        yield Result(f"queuejob hook, added to a submission{how}{load}", added, "ms", "limit", 2, 1)


def _install(client: Client, script: bytes, **attributes: str) -> None:
    client.call(ManageHook("create", "h", tuple(Assignment(*item) for item in attributes.items())))
    client.call(ImportHook("h", script))


def _lateness(client: Client) -> list[float]:
    """From each due time to the script's first line."""
    _install(client, STAMP, event="periodic", freq="1")
    first = client.read(Hook)[0].next_run or 0
    time.sleep(TICKS + 0.5)
    client.call(ManageHook("delete", "h"))
    runs = client.call(HookHistory("h", TICKS))
    begun = [float(client.call(ReadRun(run.id)).output) for run in runs]
    return [(moment - first - tick) * 1000 for tick, moment in enumerate(begun)]


def _added(client: Client, pause: float) -> float:
    """Rounds with the hook and without take turns, so that both meet the same machine."""
    _install(client, TRIVIAL, event="queuejob")
    times: dict[str, list[float]] = {"true": [], "false": []}
    for _ in range(ROUNDS):
        for enabled, spent in times.items():
            client.call(ManageHook("set", "h", (Assignment("enabled", enabled),)))
            spent.append(mean(_submission(client, pause) for _ in range(SUBMISSIONS)))
    client.call(ManageHook("delete", "h"))
    return median(times["true"]) - median(times["false"])


def _submission(client: Client, pause: float) -> float:
    time.sleep(pause)
    began = time.perf_counter()
    client.call(HELD)
    return (time.perf_counter() - began) * 1000


def _slowest_answer(cluster: Cluster, client: Client) -> float:
    _install(client, READER, event="periodic")
    reports, slowest = [], 0.0
    with cluster.client() as other:
        other.start(RunHook("h"), reports.append, reports.append)
        until(lambda: client.read(Hook)[0].running)
        running = True
        while running:
            time.sleep(0.001)
            began = time.perf_counter()
            running = client.call(Read(Hook.table))[0].running
            slowest = max(slowest, time.perf_counter() - began)
        other.pump()
    assert reports[0].output == f"{WAITING}\n", reports
    return slowest * 1000
