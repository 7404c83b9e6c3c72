"""The console on replayed PBS jobs, held against itself on as many real Slurm jobs."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import slurm
from benchmarks.console import CONSOLE
from benchmarks.result import Result
from tests.pbs.server import RECORDINGS, ReplayedServer
from tests.slurm import sandbox

IDLE_SECONDS = 20
GOAL = 1.5
WORKS = (
    ("median key", "p50_ms", "ms"),
    ("worst key", "max_ms", "ms"),
    ("memory", "peak_rss_mb", "MB"),
)


def listing(count: int) -> bytes:
    """The recorded jobs over and over, under new ids and names."""
    recorded = (RECORDINGS / "qstat_f_wide.txt").read_bytes()
    bodies = re.findall(rb"(?s)Job Id: [0-9]+\.head\n    Job_Name = [^\n]*(.*?\n\n)", recorded)
    return b"".join(
        b"Job Id: %d.head\n    Job_Name = job-%d%s" % (n, n, bodies[n % len(bodies)])
        for n in range(count)
    )


def on_pbs() -> slurm.Figures:
    with tempfile.TemporaryDirectory() as root:
        server = ReplayedServer(Path(root))
        (server.folder / "qstat_f_wide.txt").write_bytes(listing(slurm.JOBS))
        variables = [f"{name}={value}" for name, value in server.environment.items()]
        command = ["env", *variables, CONSOLE, "--farm", "pbs", "--view", "queue"]
        return slurm.measure(command, server.folder / "calls", IDLE_SECONDS)


def run() -> Iterator[Result]:
    ours, theirs = on_pbs(), {}
    if not sandbox.obstacle():
        with slurm.filled() as filled:
            command = [*slurm.prefix(filled.root), *slurm.OURS]
            theirs = slurm.measure(command, filled.root / "calls", IDLE_SECONDS)
    for work, name, unit in WORKS:
        yield Result(
            f"{slurm.JOBS:,} jobs: {work}", ours[name], unit, "on Slurm", theirs.get(name), GOAL
        )
