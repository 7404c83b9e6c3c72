"""A head's CPU under 1,000 agents that report every second, and 20 consoles.

The agents are real TLS links with a certificate each, from one process, since a thousand
daemons would measure this machine's memory instead. Their figures differ in every report.
"""

from __future__ import annotations

import asyncio
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.result import Result
from engine import __version__, config
from engine.model.hosts import Host
from engine.model.load import LoadReport
from engine.model.session import Hello, Watch
from engine.remote.dial import Dialler
from engine.remote.keys import Keys
from engine.runtime.tables import Tables
from engine.wire import frames, unix
from tests.support.cluster import Cluster

AGENTS, CONSOLES, SECONDS = 1_000, 20, 15


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        cluster = Cluster(Path(scratch) / "lab")
        try:
            cluster.up(
                "configuration_data PSE_PARTITIONS main\n"
                f"configuration_data PSE_SERVICEPORT {port}\n"
                "configuration_data PSE_LOADSERVERS head\nconfiguration_data PSE_UPDATE_PERIOD 1\n"
                f"main PSE_MEMBERS n[1-{AGENTS}]\n",
                "hosts:\n  head: {address: 127.0.0.1}\n",
            )
            used = asyncio.run(measure(cluster))
        finally:
            cluster.destroy()
    work = f"{AGENTS:,} agents reporting every second, {CONSOLES} consoles: the head's CPU"
    yield Result(work, used, "%", "one core", 100, 0.25)


async def measure(cluster: Cluster) -> float:
    settings, keys = config.load(cluster.folder), Keys(cluster.folder)
    links = []
    for host in settings.hosts:
        link, _ = await Dialler(keys, host).dial(settings, "head")
        link.resume()
        links.append(link)
    head = psutil.Process(cluster.head_pid())
    consoles = [asyncio.create_task(watch(cluster)) for _ in range(CONSOLES)]
    await report(links, 3)
    head.cpu_percent()
    await report(links, SECONDS)
    used = head.cpu_percent()
    with cluster.client() as client:
        assert sum(host.state == "up" for host in client.read(Host)) == AGENTS
    assert not any(console.done() for console in consoles)
    return used


async def report(links: list, seconds: int) -> None:
    """Spread evenly over each second, which is the worst for the head."""
    began = time.monotonic()
    for number in range(seconds * len(links)):
        link, load = links[number % len(links)], number % 997 / 100
        link.send(LoadReport(link.host, load, load, 16, 1 << 36, number, (), ("10.0.0.1",)))
        await asyncio.sleep(began + number / len(links) - time.monotonic())


async def watch(cluster: Cluster) -> None:
    """Watches every table, as a console does, and draws nothing."""
    reader, writer = await asyncio.open_unix_connection(sock=unix.connect(cluster.folder.door))
    for id, request in enumerate([Hello(__version__), *map(Watch, Tables().by_name)]):
        writer.write(frames.pack(frames.Frame(id, type(request).__name__, request)))
    while await reader.read(1 << 20):
        pass
