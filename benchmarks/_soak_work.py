"""What the soak keeps doing to a cluster, each kind of work in a thread of its own."""

from __future__ import annotations

import itertools
import random
import shlex
import struct
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.console import CONSOLE
from benchmarks.tui_probe import Exited, Terminal
from engine.model.base import Refusal
from engine.model.job_requests import Cancel, Resume, Submit, Suspend
from engine.model.jobs import ENDED, Job
from tests.support.cluster import Cluster

BACKLOG = 60
VICTIMS = ("engine.head", "engine.keeper", "engine.sensors", "engine.hooks", "ress.master")
JUMPS = (-90, -30, 0, 45, 90)


class Work:
    def __init__(self, cluster: Cluster, scratch: Path, environment: dict[str, str]) -> None:
        self.cluster = cluster
        self.starts = scratch / "starts"
        self.clock = scratch / "clock"
        self.environment = environment
        self.done = threading.Event()
        self.expected: dict[str, int] = {}  # exit codes, by the id of each accepted job
        self.cancelled: set[str] = set()
        self.reused: list[str] = []
        self.crashed_consoles: list[str] = []
        self.spare_head = False
        self.kills = self.jumps = self.consoles = 0
        self._codes = itertools.cycle(range(100))

    def repeat(self, step: Callable[[random.Random], None], pause: float) -> None:
        chance = random.Random(step.__name__)
        while not self.done.wait(pause * chance.uniform(0.5, 1.5)):
            with suppress(Refusal):  # the head is being killed meanwhile
                step(chance)

    def submit(self, chance: random.Random) -> None:
        code, tasks = next(self._codes), chance.choice([0] * 9 + [20])
        body = chance.choice(["true", "sleep 0.3", "seq 1000", "setsid sleep 600 &"])
        body = "true" if tasks else body
        script = f"echo $PSE_JOB_ID >> {shlex.quote(str(self.starts))}\n{body}\nexit {code}"
        options = chance.choice(
            [{}, {}, {"pmem": 16 << 20}, {"nodes": "2:dual"}, {"requirement": "rusage[cores=1]"}]
        )
        job = Submit(
            (b"/bin/sh", b"-c", script.encode()),
            b"/",
            {b"PATH": b"/usr/bin:/bin"},
            name="soak",
            array=f"1-{tasks}" if tasks else "",
            **({} if tasks else options),
        )
        with self.cluster.client() as client:
            if sum(job.state not in ENDED for job in client.read(Job)) < BACKLOG:
                id = client.call(job)
                for task in [f"{id}_{n}" for n in range(1, tasks + 1)] or [id]:
                    self.reused += [task] if task in self.expected else []
                    self.expected[task] = code

    def steer(self, chance: random.Random) -> None:
        with self.cluster.client() as client:
            live = [job for job in client.read(Job) if job.state not in ENDED]
            client.call(Resume(tuple(job.id for job in live if job.state == "suspended")))
            for job in chance.sample(live, min(1, len(live))):
                action = chance.choice([Cancel, Suspend])
                self.cancelled |= {job.id} if action is Cancel else set()
                client.call(action((job.id,)))

    def visit(self, chance: random.Random) -> None:
        """A console looks at some views, and loses its terminal."""
        command = [CONSOLE, "--farm", str(self.cluster.folder.root), "--read-only"]
        with closing(Terminal(command, 120, 40)) as terminal:
            try:
                for key in chance.choices("1234567jk\r\x1bow", k=12):
                    terminal.wait(0.5)
                    terminal.send(key)
            except (Exited, OSError):
                if "pse up" not in terminal.text():
                    self.crashed_consoles.append(terminal.text())
        self.consoles += 1

    def kill(self, chance: random.Random) -> None:
        """Of those that bear a name, the oldest: the others are its forks."""
        name = chance.choice(VICTIMS[self.spare_head :])
        with suppress(psutil.Error):
            found = [p for p in self.cluster.processes() if name in " ".join(p.cmdline())]
            for process in sorted(found, key=psutil.Process.create_time)[:1]:
                process.kill()
                self.kills += 1
        self.cluster.pse("up", env=self.environment)

    def jump(self, chance: random.Random) -> None:
        with self.clock.open("r+b") as offset:
            offset.write(struct.pack("q", chance.choice(JUMPS)))
        self.jumps += 1
