"""From a sensor's output to rows in the head's table, and fitting a node request, at two sizes."""

from __future__ import annotations

import asyncio
import gc
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.result import Result
from engine.model.resources import Resource
from engine.nodes import spec
from engine.runtime.tables import Table
from engine.sensors import document, stream
from engine.sensors.pools import Pools, Source
from engine.sensors.process import CHUNK

ROUNDS = 7
ENTRY = """\
- resource: licence{n}
  description: seats of product #{n}: floating
  type: number
  direction: decrease
  value: {n}
  locale: n{n} m{n}
"""


async def publish(output: bytes, count: int) -> None:
    documents, table = stream.Documents(), Table(Resource)
    chunks = (output[start : start + CHUNK] for start in range(0, len(output), CHUNK))
    (data,) = [ended for chunk in chunks for ended in documents.feed(chunk)]
    reading = document.read(data, "n1")
    assert len(reading.resources) == count
    Pools(table).update(Source("ress.host", "n1"), False, reading.resources)
    while len(table.rows) < count:
        await asyncio.sleep(0)


def resources(count: int) -> Callable[[], object]:
    output = "".join(ENTRY.format(n=n) for n in range(count)).encode() + b"---\n"
    return lambda: asyncio.run(publish(output, count))


def nodes(count: int) -> Callable[[], object]:
    """Every host is needed, and those taken first must all move to another part."""
    offers = [(f"n{n}", ("fast",) * (n < count // 2), 2) for n in range(count)]
    work = partial(spec.fit, spec.parse(f"{count // 2}+{count // 2}:fast"), offers)
    assert work()
    return work


def milliseconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def megabytes(work: Callable[[], object]) -> float:
    gc.collect()  # empties the free lists, which would hide a small input's objects
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def run() -> Iterator[Result]:
    for name, prepare in (("Publish 10,000 resources", resources), ("Fit 10,000 nodes", nodes)):
        large, small = prepare(10_000), prepare(1_000)
        rounds = [(milliseconds(large), milliseconds(small)) for _ in range(ROUNDS)]
        ours, tenth = map(min, zip(*rounds, strict=True))
        yield Result(name, ours, "ms", "1,000", tenth, 12)
        yield Result(f"{name}: memory", megabytes(large), "MB", "1,000", megabytes(small), 12)
