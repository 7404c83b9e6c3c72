"""A target gives any bytes to one parser. It must return, or raise a `Refusal`, and quickly."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine.model.base import Refusal


class Target(NamedTuple):
    read: Callable[[bytes], object]  # raises on a fault or a refusal
    seeds: tuple[bytes, ...]  # good inputs, from which the fuzzer starts

    def survive(self, data):
        with suppress(Refusal):
            self.read(data)


TARGETS: dict[str, Target] = {}


def target(*seeds):
    """A function whose seeds are text is given text."""

    def register(read):
        if isinstance(seeds[0], bytes):
            entry = Target(read, seeds)
        else:
            entry = Target(
                lambda data: read(data.decode(errors="replace")), tuple(map(str.encode, seeds))
            )
        TARGETS[read.__name__] = entry
        return read

    return register


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="pse-fuzz-")


def saved(name, data):
    path = Path(_scratch().name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # ext4 would flush a file that is truncated and written again
    path.write_bytes(data)
    return path
