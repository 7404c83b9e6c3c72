"""The cost of qmgr's objects to the head: at ten times the size, and with many jobs waiting."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator

from benchmarks.result import Result
from engine.model.config import Config, HostSettings
from engine.model.jobs import Job
from engine.model.manage import Assignment, Inspect, Manage
from engine.model.partitions import Partition
from engine.model.resources import Resource
from engine.runtime.clock import Clock
from engine.runtime.hub import Hub
from engine.schedulers.builtin.inventory import Inventory

ROUNDS = 7


def run() -> Iterator[Result]:
    usual, large = (asyncio.run(_times(scale, 0)) for scale in (1, 10))
    crowded = asyncio.run(_times(1, 100_000))
    for work, usual_ms in usual.items():
        yield Result(f"qmgr: {work}, ten times the size", large[work], "ms", "usual", usual_ms, 12)
        yield Result(f"qmgr: {work}, 100,000 waiting", crowded[work], "ms", "none", usual_ms, 1.5)


async def _times(scale: int, waiting: int) -> dict[str, float]:
    """The least CPU time of each kind of work. The store is in memory."""
    hosts = [f"n{number}" for number in range(100 * scale)]
    partitions = tuple(
        Partition(f"p{number}", number == 0, tuple(hosts[2 * number : 2 * number + 2]))
        for number in range(50 * scale)
    )
    config = Config(hosts=dict.fromkeys(hosts, HostSettings(4)), partitions=partitions)
    hub = Hub(None, config, hosts[0], Clock())
    hub.add(inventory := Inventory(hub))
    await inventory.start()
    for number in range(1_000 * scale):
        place = (hosts[number % len(hosts)],)
        hub.tables.resources.put(Resource(f"r{number // len(hosts)}", "number", 1.0, place))
    for number in range(waiting):
        hub.tables.jobs.put(Job(str(number), b"", "job", "user1", "p0", "queued", 0, 0.0))

    times: dict[str, float] = {}
    for round_ in range(ROUNDS):
        comment = (Assignment("comment", str(round_)),)
        for work, requests in {
            "list everything": [Inspect("node"), Inspect("queue"), Inspect("server")],
            "set every node": [Manage("set", "node", host, comment) for host in hosts],
            "set a queue": [Manage("set", "queue", "p0", comment)],
        }.items():
            began = time.process_time()
            for request in requests:
                await hub.door.ask(hub.caller, request)
            spent = (time.process_time() - began) * 1000
            times[work] = min(spent, times.get(work, spent))
    hub.store.close()
    return times
