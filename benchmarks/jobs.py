"""The engine beside task-spooler and pueue, on two slots, and the cost of a long queue."""

from __future__ import annotations

import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from msgspec.structs import replace

from benchmarks._queues import Pueue, Queue, Tsp
from benchmarks.result import Result
from engine.client import Client
from engine.model.job_requests import JobHistory, Submit, Wait
from tests.jobs.lab import ONE_HOST, site
from tests.support.cluster import BIN, Cluster

JOBS = 1_000
WAITING = 10_000
# MB with 10,000 waiting. It is not measured here: pueue rewrites its state for each job that is
# added, so that takes it many minutes.
PUEUE_GROWTH = 33
ROUNDS = 7
STARTS = 61  # pueue polls, so its median needs many


class Ours(Queue):
    def __init__(self, folder: Path) -> None:
        self.cluster = Cluster(folder / "lab").up(ONE_HOST, site(2, "[{memory: 100M}]"))
        super().__init__(folder, self.cluster.environment())

    def add(self, *command: str) -> None:
        self.call(BIN / "pse", "submit", "--", *command)

    def run_many(self, count: int) -> None:
        self.call(BIN / "pse", "submit", "--array", f"1-{count}", "--wait", "--", "true")

    def list_all(self, *options: str) -> None:
        self.call(BIN / "mpq", *options)

    def close(self) -> None:
        self.cluster.destroy()


def run() -> Iterator[Result]:
    yield _rate()
    yield _rate_when_new()
    yield from _starts()
    yield from _long_queue()
    yield from _flat()


@contextmanager
def _opened(kind: type[Queue]) -> Iterator[Queue]:
    with TemporaryDirectory() as folder:
        queue = kind(Path(folder))
        try:
            yield queue
        finally:
            queue.close()


def _peer(kind: type[Queue], measure: Callable[[Queue], float]) -> float | None:
    if not shutil.which(kind.program):
        return None
    with _opened(kind) as queue:
        return measure(queue)


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _rate() -> Result:
    """In alternate rounds, so that both meet the same drift of the machine."""
    with ExitStack() as stack:
        kinds = [Ours, Tsp] if shutil.which(Tsp.program) else [Ours]
        queues = [stack.enter_context(_opened(kind)) for kind in kinds]
        rounds = [[_seconds(partial(q.run_many, JOBS)) for q in queues] for _ in range(ROUNDS)]
        with queues[0].cluster.client() as client:
            assert [job.exit_code for job in client.call(JobHistory())] == [0] * JOBS * ROUNDS
    ours, *tsp = (JOBS / median(times) for times in zip(*rounds, strict=True))
    work = "1,000 jobs on 2 slots, to the last exit"
    return Result(work, ours, "jobs/s", "tsp", tsp[0] if tsp else None, 2, at_least=True)


def _rate_when_new() -> Result:
    """With daemons that have just started, and a separate command to wait."""

    def ours(queue: Ours) -> None:
        queue.call(BIN / "pse", "submit", "--array", f"1-{JOBS}", "--", "true")
        queue.call(BIN / "pse", "wait")

    def tsp(queue: Queue) -> float:
        return JOBS / _seconds(partial(queue.run_many, JOBS))

    rounds = []
    for _ in range(ROUNDS):
        with _opened(Ours) as queue:
            rounds.append((JOBS / _seconds(partial(ours, queue)), _peer(Tsp, tsp) or 0))
    rate, theirs = map(median, zip(*rounds, strict=True))
    work = "… on a new cluster, with `pse wait`"
    return Result(work, rate, "jobs/s", "tsp", theirs or None, 2, at_least=True)


def _start_ms(queue: Queue, add: Callable[..., object] | None = None) -> float:
    """Until the job's own first act, which is to open a pipe."""
    pipe, times = queue.folder / "pipe", []
    os.mkfifo(pipe)
    for _ in range(STARTS):
        time.sleep(random.uniform(0.05, 0.35))  # idle, and at any point of a peer's polling
        times.append(queue.until_opened(pipe, add or queue.add))
    pipe.unlink()
    return median(times) * 1000


def _starts() -> Iterator[Result]:
    with _opened(Ours) as ours, ours.cluster.client() as client:
        by_command = _start_ms(ours)
        by_console = _start_ms(ours, lambda *words: client.call(_submit(client, *words)))
    pueue, tsp = _peer(Pueue, _start_ms), _peer(Tsp, _start_ms)
    yield Result("submit to start, by command", by_command, "ms", "pueue", pueue, 0.25)
    yield Result("submit to start, from the console", by_console, "ms", "tsp", tsp, 2)


def _submit(client: Client, *words: str) -> Submit:
    login = client.login()
    return Submit(tuple(map(os.fsencode, words)), login.folder, login.environment)


def _listing_ms(queue: Queue, *options: str) -> float:
    times = (_seconds(partial(queue.list_all, *options)) for _ in range(2 * ROUNDS + 1))
    return median(times) * 1000


def _long_queue() -> Iterator[Result]:
    with _opened(Ours) as ours, ours.cluster.client() as client:
        client.call(Wait((client.call(_submit(client, "true")),)))
        client.call(replace(_submit(client, "sleep", "3600"), nodes="1:ppn=2"))
        head = psutil.Process(ours.cluster.head_pid())
        before = head.memory_info().rss
        for number in range(WAITING):
            client.call(_submit(client, "echo", str(number)))
        growth = (head.memory_info().rss - before) / 1e6
        listings = {options: _listing_ms(ours, *options) for options in ((), ("--json",))}

    def theirs(options: tuple[str, ...], queue: Queue) -> float:
        queue.fill(WAITING)
        return _listing_ms(queue, *options)

    for options, ms in listings.items():
        work = " ".join(("listing 10,000 jobs", *options))
        yield Result(work, ms, "ms", "pueue", _peer(Pueue, partial(theirs, options)), 0.5)
    work = "growth with 10,000 waiting"
    yield Result(work, growth, "MB", "pueue (recorded earlier, not in this run)", PUEUE_GROWTH, 0.5)


def _flat() -> Iterator[Result]:
    """Jobs of every priority, so that most submissions skip and age many others."""
    sizes = random.Random(1)
    with _opened(Ours) as ours, ours.cluster.client() as client:
        true = _submit(client, "true")
        client.call(replace(true, command=(b"sleep", b"3600"), exclusive=True))

        def cost_with(tasks_of_each_size: int) -> float:
            for size in range(1, 101):
                client.call(replace(true, pmem=size << 20, array=f"1-{tasks_of_each_size}"))
            submits = [replace(true, pmem=sizes.randint(1, 100) << 20) for _ in range(200)]
            return median(_seconds(partial(client.call, submit)) for submit in submits) * 1000

        short, long = cost_with(10), cost_with(990)
    yield Result("a submission with 100,000 waiting", long, "ms", "1,000 waiting", short, 1.5)
