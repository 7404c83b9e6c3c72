from __future__ import annotations

import argparse
import time
from operator import attrgetter

import msgspec

from engine.cli.common import add_json, connected, print_json, print_table
from engine.client import Client
from engine.model.job_requests import ArrayTasks, JobHistory
from engine.model.jobs import ENDED, Ageing, Job
from engine.model.units import format_duration, format_size

NAME_WIDTH = 60
FIELDS = [name for name in Job.__struct_fields__ if name not in ("order", "priority", "tasks")]
Listed = msgspec.defstruct("Listed", [*FIELDS, "priority"], gc=False)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-a", "--all", action="store_true", help="add the jobs that have ended")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        jobs = _jobs(client, args.all)
        ageing = next(iter(client.read(Ageing)), Ageing())
    priorities = list(map(ageing.priority, jobs))
    if args.json:
        values = map(attrgetter(*FIELDS), jobs)
        listed = [Listed(*row, priority) for row, priority in zip(values, priorities, strict=True)]
        print_json(listed)
    else:
        _print(jobs, priorities)
    return 0


def _jobs(client: Client, with_ended: bool) -> list[Job]:
    """In queue order; then the ended ones, oldest first."""
    rows = sorted(client.read(Job), key=attrgetter("order"))
    jobs: list[Job] = []
    for row in rows:
        if row.state not in ENDED:
            jobs += client.call(ArrayTasks(row.id)) if row.tasks > 1 else (row,)
    if not with_ended:
        return jobs
    history = client.call(JobHistory()) if JobHistory.__name__ in client.welcome.can else []
    ended = {job.id: job for job in (*history, *rows) if job.state in ENDED}
    return [job for job in jobs if job.id not in ended] + list(ended.values())


def _print(jobs: list[Job], priorities: list[int]) -> None:
    now = time.time()
    sizes = {size: format_size(size) if size else "" for size in {job.pmem for job in jobs}}
    columns: dict[str, list[object]] = {
        "ID": [job.id for job in jobs],
        "NAME": [_clipped(job.name) for job in jobs],
        "USER": [job.user for job in jobs],
        "PARTITION": [job.partition for job in jobs],
        ">PRI": list(priorities),
        ">PMEM": [sizes[job.pmem] for job in jobs],
        "STATE": [job.state for job in jobs],
    }
    # Most rows have nothing for these, so a column is made only where a job has.
    if any(job.started or job.exit_code is not None for job in jobs):
        runs = [job if job.started or job.exit_code is not None else None for job in jobs]
        columns |= {
            ">PID": [job and job.pid for job in runs],
            ">TIME": [job and _run_time(job, now) for job in runs],
            ">CPU": [job and _cpu_time(job) for job in runs],
            ">MEM": [job and (format_size(job.memory) if job.memory else "") for job in runs],
            "HOSTS": [job and ",".join(job.hosts) for job in runs],
        }
        if any(job.exit_code is not None for job in jobs):
            columns[">EXIT"] = [job.exit_code for job in jobs]
    print_table(columns | {"WHY": [job.reason for job in jobs]})


def _clipped(name: str) -> str:
    """One long name must not push everyone's columns off the screen. `--json` has it whole."""
    return name if len(name) <= NAME_WIDTH else name[: NAME_WIDTH - 3] + "..."


def _run_time(job: Job, now: float) -> str:
    return format_duration((job.ended or now) - job.started) if job.started else ""


def _cpu_time(job: Job) -> str:
    return "" if job.cpu_seconds is None else format_duration(job.cpu_seconds)
