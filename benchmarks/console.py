"""The console on the built-in engine, timed from outside on a pseudo-terminal.

A limit here is the figure that the goal against turm or lazyslurm comes to; the benchmark of the
site schedulers runs those two beside us.
"""

from __future__ import annotations

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from benchmarks.result import Result
from benchmarks.tui_probe import KEYS, Terminal, measure_idle, measure_keys, parse_args
from console.actions import VIEWS
from engine.client import Client
from engine.farm import FolderFarm
from engine.model.base import Refusal, Row
from engine.model.folder import Folder
from engine.model.job_requests import Submit, Wait
from engine.model.partitions import Partition
from tests.console import lab
from tests.console.standin import Screen

CONSOLE = str(Path(sys.executable).with_name("pse-console"))
SIZE = (160, 48)
STARTS = 7
SECONDS = 4
PATIENCE = 120
IN_FLIGHT = 200
WORST_KEY_MS, KEY_BYTES, IDLE_BYTES, LOG_MS, MEMORY_MB = 50, 970, 620, 100, 145
LOG_BYTES = 500 << 20
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""
DATABASE = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
main PSE_MEMBERS n1
"""


def await_text(terminal: Terminal, text: str) -> float:
    """When it was first on the screen."""
    seen = terminal.wait(PATIENCE, lambda: text in terminal.text())
    assert seen, f"{text!r} never came:\n{terminal.text()}"
    return seen


@contextmanager
def opened(command: Sequence[str], ready: str) -> Iterator[tuple[Terminal, float]]:
    """With the milliseconds until it was ready."""
    with closing(Terminal(command, *SIZE)) as terminal:
        yield terminal, 1000 * (await_text(terminal, ready) - terminal.started)


def first_screen() -> Result:
    ours, empty = [], []
    for _ in range(STARTS):
        with opened([CONSOLE, "--sample"], " up  ") as (_, ms):
            ours.append(ms)
        with opened([sys.executable, "-c", EMPTY_APP], "ready") as (_, ms):
            empty.append(ms)
    median = statistics.median
    return Result("The sample's first screen", median(ours), "ms", "empty app", median(empty), 3)


def keys(terminal: Terminal, span: int = 15) -> dict[str, float]:
    options = f"--ready . --gap 0.05 --key-timeout 2 --span {span} --key-seconds {SECONDS} console"
    return measure_keys(terminal, parse_args(options.split()))


def views() -> Iterator[Result]:
    with opened([CONSOLE, "--sample"], "active") as (terminal, _):
        terminal.wait(45)  # until its jobs end and are replaced, as they then do all day
        for key, view in enumerate(VIEWS, 1):
            terminal.send(f"{key}g")
            terminal.wait(0.5)
            idle = measure_idle(terminal, 30 if view == "overview" else 10)["bytes_per_s"]
            pressed = keys(terminal, span=2)
            for work, ours, unit, limit in (
                ("worst key", pressed["max_ms"], "ms", WORST_KEY_MS),
                ("bytes a key", pressed["bytes_per_key_p50"], "B", KEY_BYTES),
                ("idle", idle, "B/s", IDLE_BYTES),
            ):
                yield Result(f"The sample's {view}: {work}", ours, unit, "limit", limit, 1)


@contextmanager
def cluster(prepare: Callable[[Client], object]) -> Iterator[list[str]]:
    """The command for a console that runs the daemons itself, and so shares its process."""
    with tempfile.TemporaryDirectory() as root:
        folder = Folder(root)
        folder.database.write_text(DATABASE)
        folder.site.write_text("hosts: {n1: {slots: 2, local: true}}\n")
        with closing(FolderFarm(folder)) as farm, farm.attach() as client:
            prepare(client)
        yield [CONSOLE, "--farm", root]


def fill(client: Client, count: int) -> None:
    def refused(refusal: Refusal) -> None:
        raise refusal

    ids: list[str] = []
    for number in range(count):
        name = f"job_{number * 7919 % count}"
        client.start(Submit((b"true",), b"/", {}, name=name, hold=True), ids.append, refused)
        while len(ids) <= number - (IN_FLIGHT if number < count - 1 else 0):
            client.pump()


def worst_while_busy(terminal: Terminal) -> float:
    """Each key sorts or filters anew, and all but the first come while that is going on."""

    def asked_for() -> list[object]:
        """The order that the title names, and the footer: rows that arrive change neither."""
        text = terminal.text()
        return [re.findall(r"[▲▼]\S*", text), text.splitlines()[-1]]

    worst = 0.0
    for key in [*">>>>>I<<<<<I/job_12", "\x7f", "\x7f", "\x15", KEYS["esc"]]:
        before, sent = asked_for(), time.perf_counter()
        terminal.send(key)
        answered = terminal.wait(PATIENCE, lambda: asked_for() != before)  # noqa: B023
        worst = max(worst, (answered or sent + PATIENCE) - sent)
        terminal.wait(0.03)
    return 1000 * worst


def many_rows() -> Iterator[Result]:
    found = {}
    for count in (100, 10_000, 100_000):
        with (
            cluster(partial(fill, count=count)) as command,
            opened([*command, "--view", "queue"], "job_") as (terminal, first),
        ):
            loading = keys(terminal)["max_ms"]
            found[count] = keys(terminal) | {"first": first, "loading": loading}
            found[count] |= {"busy": worst_while_busy(terminal), "rss": terminal.usage()[1]}
    few, usual, many = found.values()
    yield Result("100,000 jobs: first rows", many["first"], "ms", "10,000", usual["first"], 12)
    yield Result("100,000 jobs: median key", many["p50_ms"], "ms", "100", few["p50_ms"], 2)
    for name, when in {
        "max_ms": "",
        "loading": ", loading",
        "busy": ", sorting and filtering",
    }.items():
        yield Result(f"100,000 jobs: worst key{when}", many[name], "ms", "limit", WORST_KEY_MS, 1)
    yield Result(
        "100,000 jobs: memory, with the daemons", many["rss"] / 2**20, "MB", "limit", MEMORY_MB, 1
    )


def large_log() -> Result:
    script = f"yes 'one of very many lines of output' | head -c {LOG_BYTES}; echo; echo the end"
    job = Submit((b"/bin/sh", b"-c", script.encode()), b"/", {}, name="talker")
    with (
        cluster(lambda client: client.call(Wait((client.call(job),)))) as command,
        opened(command, "talker") as (terminal, _),
    ):
        terminal.wait(0.5)
        sent = time.perf_counter()
        terminal.send("o")
        ms = 1000 * (await_text(terminal, "the end") - sent)
    return Result("Opening a 500 MB log", ms, "ms", "limit", LOG_MS, 1)


def tables(times: int) -> dict[str, tuple[str, list[Row]]]:
    """By view, its table at so many times the usual size."""
    hosts = [lab.host(f"nd{n}", 4, n % 5, 1.0) for n in range(100 * times)]
    names = [host.name for host in hosts]

    def copies(row: Any, count: int) -> list[Row]:
        return [replace(row, name=f"{row.name}{n}") for n in range(count * times)]

    parts = [Partition(f"p{n}", members=tuple(names[n : n + 20])) for n in range(50 * times)]
    jobs = [lab.job(n, f"job_{n}", "user1", "queued", 1) for n in range(10_000 * times)]
    return {
        "queue": ("jobs", [*jobs]),
        "load": ("hosts", [*hosts]),
        "partitions": ("partitions", [*parts]),
        "resources": ("resources", copies(lab.RESOURCES[0], 1_000)),
        "hooks": ("hooks", copies(lab.HOOKS[0], 20)),
        "events": ("events", [replace(lab.EVENTS[0], id=n) for n in range(100_000 * times)]),
    }


def taking_in(view: str, table: str, rows: list[Row]) -> float:
    """CPU milliseconds until every row has its place and the view is drawn."""
    began = time.process_time()
    screen = Screen(lab.lab(**{table: rows}), view).settle()
    screen.feed.close()
    return 1000 * (time.process_time() - began)


def growth() -> Iterator[Result]:
    usual = {view: taking_in(view, *table) for view, table in tables(1).items()}
    for view, table in tables(10).items():
        work = f"Taking in ten times the usual {table[0]}"
        yield Result(work, taking_in(view, *table), "ms", "usual", usual[view], 12)


def run() -> Iterator[Result]:
    yield first_screen()
    yield from many_rows()
    yield large_log()
    yield from views()
    yield from growth()
