"""A job's virtual processors (VPs), and the two orders in which processes are put on them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, cycle, islice

from engine.model import hostlist
from engine.model.base import Refusal

PROCESS_LIMIT = 1_000_000
FILE_LIMIT = 32 << 20


def vp_order(vps: Sequence[str], processes: int) -> list[str]:
    return list(islice(cycle(vps), processes))


def node_order(vps: Sequence[str], processes: int) -> list[str]:
    free = Counter(vps)
    return list(islice(chain(_rounds(free), cycle(free)), processes))


def _rounds(free: dict[str, int]) -> Iterator[str]:
    while free:
        yield from free
        free = {host: count - 1 for host, count in free.items() if count > 1}


def job_vps(environment: Mapping[str, str]) -> list[str]:
    """The host of each VP of the job that has this environment."""
    if path := environment.get("PBS_NODEFILE"):
        return _node_file(path)
    if hosts := environment.get("SLURM_JOB_NODELIST"):
        counts = environment.get("SLURM_TASKS_PER_NODE", "")
        return _slurm_vps(hostlist.expand(hosts), counts)
    raise Refusal("PBS_NODEFILE is not set; run this inside a job, as from `pse qsub`")


def _node_file(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="backslashreplace") as file:
            text = file.read(FILE_LIMIT + 1)
    except OSError as error:
        raise Refusal(f"cannot read PBS_NODEFILE, {path}: {error.strerror}") from error
    if len(text) > FILE_LIMIT:
        raise Refusal(f"{path} is larger than {FILE_LIMIT >> 20} MB")
    lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    for host in dict.fromkeys(lines):
        if host and not re.fullmatch(r"\w[\w.-]*", host):
            place = f"{path}:{lines.index(host) + 1}"
            raise Refusal(f"{place}: {host[:40]!r} is not a host's name; write one to a line")
    if not any(lines):
        raise Refusal(f"{path} names no host")
    return list(filter(None, lines))


def _slurm_vps(hosts: list[str], counts: str) -> list[str]:
    """`2(x3),1` is two tasks on each of three hosts, and one on the fourth."""
    runs = re.findall(r"([0-9]{1,6})(?:\(x([0-9]{1,6})\))?", counts)
    repeated = (int(count) for count, times in runs for _ in range(int(times or 1)))
    tasks = list(islice(repeated, len(hosts) + 1))
    if len(tasks) != len(hosts) or not any(tasks):
        raise Refusal(f"SLURM_TASKS_PER_NODE={counts[:40]} does not match the job's hosts")
    if sum(tasks) > PROCESS_LIMIT:
        raise Refusal(f"SLURM_TASKS_PER_NODE has more tasks than the limit of {PROCESS_LIMIT:,}")
    return [host for host, count in zip(hosts, tasks, strict=True) for _ in range(count)]
