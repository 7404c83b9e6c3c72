"""Every command and view, by each way of reaching a cluster, at the usual size and ten times it.

A command's memory is listed only where it misses the goal, and the worst of all once.
"""

from __future__ import annotations

import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence

from benchmarks import slurm, squeue_replay
from benchmarks._sizes import loopback_ssh, sized
from benchmarks.console import CONSOLE
from benchmarks.result import Result
from tests.slurm import sandbox
from tests.support.cluster import BIN

GOAL, ROUNDS = 12, 3
# They run in this order in each round, so each leaves its job or host ready for the next.
COMMANDS = """
    status; mpq; mpq --json; mpq --all; hosts; lspart; resources; events; metrics
    access root {partition}; why {job}; log {job}; hold {job}; release {job}
    submit --hold -- true; drain {host} --reason fan; undrain {host}
"""
BUILT_IN = """
    check; hook-runs; hook-run hook0; submit -p part0 --wait -- true; cancel {task}
    move main {job}; qsub -h -- true; qmgr -c 'list node @default'; qmgr -c 'print hook'
"""
# Each view, and what its first row shows.
VIEWS = {
    "overview": r"job-\d",
    "queue": r"job-\d",
    "load": r"node\d",
    "partitions": r"part\d",
    "resources": r"licence\d",
    "hooks": r"hook\d",
    "events": "ran hook",
}
SLURM_VIEWS = {"overview": r"job-\d", "queue": r"job-\d", "load": r"n0\d", "partitions": "batch"}

# By the work: milliseconds, and megabytes where they were measured.
Figures = dict[str, tuple[float, float]]


def timed(command: Sequence[str]) -> tuple[float, float]:
    began = time.perf_counter()
    process = subprocess.Popen(
        ["/usr/bin/time", "-f%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    _, errors = process.communicate()
    assert process.returncode == 0, (command, errors)
    return 1000 * (time.perf_counter() - began), int(errors.split()[-1]) / 1024


def commands(way: str, start: list[str], farm: str, lines: str, **names: str) -> Figures:
    found: dict[str, list[tuple[float, float]]] = {}
    for round in range(ROUNDS):
        for line in filter(None, map(str.strip, re.split("[;\n]", lines))):
            words = shlex.split(line.format(**names, task=f"3_{round + 1 + len(start) * 2}"))
            label = re.sub(r"{(\w+)}", lambda name: name[1].upper(), line)
            figures = timed([*start, f"{BIN}/pse", "--farm", farm, *words])
            found.setdefault(f"`{label}`, {way}", []).append(figures)
    return {work: statistics.median_low(figures) for work, figures in found.items()}


def views(way: str, start: list[str], farm: str, rows: dict[str, str]) -> Figures:
    def first_rows(view: str) -> tuple[float, float]:
        command = [*start, CONSOLE, "--farm", farm, "--view", view]
        with slurm.opened(command, re.compile(rows[view])) as (terminal, ms):
            terminal.wait(1)
            return ms, terminal.usage()[1] / 2**20

    return {f"View {view}, {way}": min(first_rows(view), first_rows(view)) for view in rows}


def built_in(times: int) -> Figures:
    found: Figures = {}
    with sized(times) as cluster, loopback_ssh() as ssh:
        root = str(cluster.folder.root)
        ways = [("socket", [], root), *([("SSH", ssh, f"ssh://bench{root}")] if ssh else [])]
        for way in ways:
            found |= commands(*way, COMMANDS + BUILT_IN, job="1_1", host="node1", partition="main")
            found |= views(*way, VIEWS)
        cluster.pse("down")
        found |= views("in-process", [], root, VIEWS)
    return found


def on_slurm(site: sandbox.Sandbox, replayed: bool) -> Figures:
    way = ("Slurm", slurm.prefix(site.root, replayed), "slurm")
    job = str(squeue_replay.FIRST_ID + slurm.JOBS // 2)
    found = commands(*way, COMMANDS, job=job, host="n01", partition="batch")
    return found | views(*way, SLURM_VIEWS)


def run() -> Iterator[Result]:
    usual, large = built_in(1), built_in(10)
    if not sandbox.obstacle():
        with slurm.filled() as site:
            usual, large = usual | on_slurm(site, False), large | on_slurm(site, True)
    for work, (ms, _) in large.items():
        yield Result(work, ms, "ms", "usual", usual[work][0], GOAL)
    memory = [
        Result(f"{work}: memory", megabytes, "MB", "usual", usual[work][1], GOAL)
        for work, (_, megabytes) in large.items()
    ]
    worst, *others = sorted(memory, key=lambda result: result.ratio, reverse=True)
    yield from (worst, *(result for result in others if not result.met))
