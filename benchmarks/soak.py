"""Mixed load on the sample cluster, with kills and clock jumps: `python -m benchmarks.soak`.

In the second half the head is spared, so that a leak in it can add up.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks._soak_work import Work
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.job_requests import JobHistory, Resume
from engine.model.jobs import ENDED, Job
from tests.support.cluster import Cluster
from tests.support.waiting import until

KEEP = "4m"  # longer than a jump of the clock, and short enough to see the disk level off


def faked_clock(offset: Path) -> dict[str, str]:
    offset.write_bytes(bytes(8))
    library, source = offset.with_suffix(".so"), Path(__file__).with_name("jumping_clock.c")
    subprocess.check_call(["cc", "-shared", "-fPIC", f'-DOFFSET="{offset}"', "-o", library, source])
    return {"LD_PRELOAD": str(library)}


def footprint(cluster: Cluster) -> dict[str, float]:
    processes = cluster.processes()
    daemons = [p for p in processes if any(word.startswith("engine.") for word in p.cmdline())]
    head = next((p for p in daemons if "engine.head" in p.cmdline()), daemons[0])
    files = [path for path in cluster.folder.state.rglob("*") if path.is_file()]
    return {
        "the head's memory, MB": head.memory_info().rss / 2**20,
        "the head's descriptors": head.num_fds(),
        "the daemons' memory, MB": sum(p.memory_full_info().pss for p in daemons) / 2**20,
        "processes": len(processes),
        "files": len(files),
        "disk, MB": sum(path.stat().st_size for path in files) / 2**20,
    }


def note_ends(cluster: Cluster, ends: dict[str, Job]) -> bool:
    """Whether any of the soak's jobs is still to end."""
    with cluster.client() as client:
        live = [job for job in client.read(Job) if job.state not in ENDED and job.name == "soak"]
        # All of it: once the clock has been set back, the latest ends are not the last.
        ends |= {job.id: job for job in client.call(JobHistory())}
    return bool(live)


def faults(work: Work, ends: dict[str, Job], strays: list[psutil.Process]) -> dict[str, list]:
    starts = Counter(work.starts.read_text().split())
    whole = {id: code for id, code in work.expected.items() if id not in work.cancelled}
    return {
        "lost": [id for id in work.expected if id not in ends],
        "never run": [id for id in whole if not starts[id]],
        "run twice": [id for id, count in starts.items() if count > 1],
        "ids used twice": work.reused,
        "wrong exit codes": [ends[i] for i in whole if i in ends and ends[i].exit_code != whole[i]],
        "consoles that crashed": work.crashed_consoles,
        "stray processes": [process.cmdline() for process in strays],
    }


def soak(cluster: Cluster, work: Work, seconds: float) -> tuple[dict[str, Job], list[dict]]:
    ends: dict[str, Job] = {}
    samples = []
    steps = {work.submit: 0.1, work.steer: 1, work.visit: 2, work.kill: 8, work.jump: 20}
    began = time.monotonic()
    with ThreadPoolExecutor(len(steps)) as pool:
        threads = [pool.submit(work.repeat, step, pause) for step, pause in steps.items()]
        try:
            while (elapsed := time.monotonic() - began) < seconds:
                work.spare_head = elapsed > seconds / 2
                with suppress(Refusal, psutil.Error, OSError):
                    note_ends(cluster, ends)
                    samples.append(footprint(cluster))
                time.sleep(1)
        finally:
            work.done.set()
    for thread in threads:
        thread.result()
    return ends, samples


def wind_down(cluster: Cluster, ends: dict[str, Job]) -> list[psutil.Process]:
    cluster.pse("qmgr", "-c", "delete hook feed")
    with cluster.client() as client:
        client.call(Resume(tuple(job.id for job in client.read(Job) if job.state == "suspended")))
    while note_ends(cluster, ends) or cluster.json("mpq"):
        time.sleep(1)
    cluster.pse("down")
    with suppress(AssertionError):
        until(lambda: not cluster.processes())
    return cluster.processes()


def main(minutes: float) -> int:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cluster = Cluster(scratch / "unused")
        cluster.pse("init", "--sample", scratch / "lab")
        cluster.folder = Folder(scratch / "lab")
        site = cluster.folder.site.read_text()
        cluster.write(site=site.replace("keep: 1h", f"keep: {KEEP}").replace("4000", "300"))
        work = Work(cluster, scratch, faked_clock(scratch / "clock"))
        try:
            cluster.pse("up", env=work.environment)
            ends, samples = soak(cluster, work, 60 * minutes)
            found = faults(work, ends, wind_down(cluster, ends))
            log = cluster.folder.server_log.read_text().splitlines()
            found["faults in server.log"] = [line for line in log if "Traceback" in line]
        finally:
            cluster.destroy()
    print(f"{len(work.expected):,} jobs, {work.consoles} consoles, ", end="")
    print(f"{work.kills} kills, {work.jumps} jumps of the clock")
    for name, cases in found.items():
        print(f"{name}: {len(cases)}", *cases[:30], sep="\n    ")
    tenth = len(samples) // 10
    print("Medians of each tenth of the run:")
    for name in samples[0]:
        tenths = (samples[n * tenth : (n + 1) * tenth] for n in range(10))
        medians = [statistics.median(sample[name] for sample in part) for part in tenths]
        print(f"{name:>24}", *(f"{median:7.1f}" for median in medians))
    return int(any(found.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    sys.exit(main(parser.parse_args().minutes))
