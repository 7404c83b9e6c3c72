"""Resolving 10,000 hosts in 1,000 nested partitions, against a tenth of that."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory

from benchmarks.result import Result
from engine import config
from engine.model.folder import Folder

HOSTS_EACH = 10
ROUNDS = 9

# The number of the partition that lists a given one.
SHAPES: dict[str, Callable[[int], int]] = {
    "a tree, ten to a level": lambda number: (number - 1) // 10,
    "a tree, two to a level": lambda number: (number - 1) // 2,
    "all in one": lambda number: 0,
    "chains 20 deep": lambda number: number - 1 if number % 20 else 0,
    # Here the answer itself grows 100 times: each partition has the hosts of all below it.
    "one chain": lambda number: number - 1,
}
HEAD = "configuration_data PSE_LOADSERVERS n0\nconfiguration_data PSE_SERVICEPORT 6666\n"


def database(partitions: int, parent: Callable[[int], int]) -> str:
    lines = ["p0 PSE_USERS !guest", "p0 PSE_GROUPS users"]
    for number in range(partitions):
        first = number * HOSTS_EACH
        lines.append(f"configuration_data PSE_PARTITIONS p{number}")
        lines.append(f"p{number} PSE_MEMBERS n[{first}-{first + HOSTS_EACH - 1}]")
        if number:
            lines.append(f"p{parent(number)} PSE_MEMBERS p{number}")
        if number % 5 == 0:
            lines.append(f"p{number} PSE_PRIORITY_LIMIT {20 + number % 7}")
    return HEAD + "\n".join(lines)


def milliseconds(text: str, refused: bool = False) -> float:
    with TemporaryDirectory() as root:
        folder = Folder(root)
        folder.database.write_text(text)
        times = []
        for _ in range(ROUNDS):
            gc.collect()
            start, loaded = time.process_time(), None
            with suppress(config.BrokenConfig):
                loaded = config.load(folder)
            times.append(time.process_time() - start)
            assert (loaded is None) == refused
    return min(times) * 1000


def run() -> Iterator[Result]:
    for shape, parent in SHAPES.items():
        large, small = (milliseconds(database(count, parent)) for count in (1_000, 100))
        yield Result(
            f"10,000 hosts in 1,000 partitions: {shape}", large, "ms", "a tenth", small, 12
        )
    for work, text in {
        "a range of a billion hosts": "p0 PSE_MEMBERS n[1-1000000000]",
        "a file past the limit": "#" * (config.FILE_LIMIT + 1),
    }.items():
        yield Result(f"Refuse {work}", milliseconds(HEAD + text, True), "ms", "limit", 50, 1)
