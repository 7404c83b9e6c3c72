"""The console on a real Slurm, beside turm and lazyslurm. It needs what the Slurm tests need."""

from __future__ import annotations

import os
import re
import shutil
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import squeue_replay
from benchmarks.console import CONSOLE, LOG_BYTES, PATIENCE, SIZE, worst_while_busy
from benchmarks.result import Result
from benchmarks.tui_probe import Terminal, measure_idle, measure_keys, parse_args
from tests.slurm import sandbox

JOBS = 10_000
STARTS = 5
IDLE_SECONDS, KEY_SECONDS = 60, 20
COUNTED = ("squeue", "sinfo", "scontrol", "sacct", "sacctmgr", "sstat", "sshare", "sprio")
A_ROW = re.compile(r"job-\d")
OURS = (CONSOLE, "--farm", "slurm", "--view", "queue")
# lazyslurm lists only the users whom it is given.
PEERS = {"turm": ("turm",), "lazyslurm": ("lazyslurm", "--user", ",".join(sandbox.USERS))}
# The work, the figure, its unit, the peer and the goal.
AT_USUAL_SIZE = (
    ("first rows", "first", "ms", "lazyslurm", 0.3),
    ("median key", "p50_ms", "ms", "turm", 0.5),
    ("worst key", "max_ms", "ms", "lazyslurm", 0.1),
    ("idle CPU, with squeue", "cpu_pct", "%", "turm", 0.5),
    ("Slurm calls", "calls", "a minute", "turm", 0.5),
    ("bytes a key", "bytes_per_key_p50", "B", "lazyslurm", 1),
    ("idle bytes", "bytes_per_s", "B/s", "lazyslurm", 0.2),
)
AT_TEN_TIMES = (
    ("first rows", "first", "ms", "turm", 0.5),
    ("worst key", "max_ms", "ms", "turm", 0.25),
    ("worst key, sorting and filtering", "busy", "ms", "turm", 0.25),
    ("memory", "peak_rss_mb", "MB", "turm", 0.5),
)

Figures = dict[str, float]


@contextmanager
def filled() -> Iterator[sandbox.Sandbox]:
    with sandbox.Sandbox(f"{sandbox.CLUSTER}FirstJobId={squeue_replay.FIRST_ID}\n") as slurm:
        slurm.fill(JOBS)
        yield slurm


def prefix(root: Path, replayed: bool = False) -> list[str]:
    """Runs a program on the sandbox at `root`, where each call to Slurm adds a line to `calls`."""
    folder = root / ("replaying" if replayed else "counting")
    folder.mkdir(exist_ok=True)
    for name in COUNTED:
        program = shutil.which(name)
        if replayed and name == "squeue":
            program = f"{sys.executable} -IS {squeue_replay.__file__} {program} {folder}"
        (folder / name).write_text(f'#!/bin/sh\necho >>{root}/calls\nexec {program} "$@"\n')
        (folder / name).chmod(0o755)
    variables = [f"PATH={folder}:{os.environ['PATH']}", f"SLURM_CONF={root}/slurm.conf"]
    return ["env", f"HOME={root}", *variables]


@contextmanager
def opened(command: Sequence[str], ready: re.Pattern[str]) -> Iterator[tuple[Terminal, float]]:
    with closing(Terminal(command, *SIZE)) as terminal:
        seen = terminal.wait(PATIENCE, lambda: bool(ready.search(terminal.text())))
        assert seen, f"{command} never showed a row:\n{terminal.text()}"
        yield terminal, 1000 * (seen - terminal.started)


def measure(command: Sequence[str], calls: Path, idle_seconds: float = IDLE_SECONDS) -> Figures:
    starts = []
    for _ in range(STARTS):
        with opened(command, A_ROW) as (_, ms):
            starts.append(ms)
    with opened(command, A_ROW) as (terminal, _):
        terminal.wait(5)
        calls.write_text("")
        figures = measure_idle(terminal, idle_seconds)
        figures["calls"] = 60 * len(calls.read_text().splitlines()) / figures["seconds"]
        figures |= measure_keys(
            terminal, parse_args(f"--ready . --key-seconds {KEY_SECONDS} _".split())
        )
        # The peers are held to their worst key at rest.
        figures["busy"] = worst_while_busy(terminal) if CONSOLE in command else figures["max_ms"]
    return figures | {"first": statistics.median(starts)}


def compare(root: Path, replayed: bool) -> Iterator[Result]:
    goals = AT_TEN_TIMES if replayed else AT_USUAL_SIZE
    size = f"{JOBS * (squeue_replay.COPIES if replayed else 1):,} jobs"
    start, calls = prefix(root, replayed), root / "calls"
    ours = measure([*start, *OURS], calls)
    installed = {peer for _, _, _, peer, _ in goals if shutil.which(peer)}
    theirs = {peer: measure([*start, *PEERS[peer]], calls) for peer in sorted(installed)}
    for work, name, unit, peer, goal in goals:
        yield Result(
            f"{size}: {work}", ours[name], unit, peer, theirs.get(peer, {}).get(name), goal
        )


def opening_a_log(command: Sequence[str], keys: str) -> float:
    """Milliseconds from the keys that ask for the log until its end is shown."""
    with opened(command, re.compile("talker")) as (terminal, _):
        sent = time.perf_counter()
        terminal.send(keys)
        seen = terminal.wait(PATIENCE, lambda: "the last line" in terminal.text())
        assert seen, terminal.text()
    return 1000 * (seen - sent)


def large_log() -> Result:
    script = f"yes 'one of very many lines' | head -c {LOG_BYTES}; echo; echo the last line"
    with sandbox.Sandbox() as slurm:
        slurm.sbatch("-J", "talker", script=f"{script}; touch written; sleep 600")
        sandbox.until((slurm.work / "written").exists)
        os.sync()  # or whoever goes first competes with the writing
        start = prefix(slurm.root)
        ours = opening_a_log([*start, *OURS], "o")
        # lazyslurm opens the first job's log by itself.
        theirs = (
            opening_a_log([*start, *PEERS["lazyslurm"]], "") if shutil.which("lazyslurm") else None
        )
    return Result("Opening a 500 MB log", ours, "ms", "lazyslurm", theirs, 0.2)


def run() -> Iterator[Result]:
    if reason := sandbox.obstacle():
        print(f"skipped: {reason}", file=sys.stderr)
        return
    with filled() as slurm:
        yield from compare(slurm.root, replayed=False)
        yield from compare(slurm.root, replayed=True)
    yield large_log()
