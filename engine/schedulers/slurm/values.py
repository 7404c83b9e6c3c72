"""Slurm's ways of writing times, counts, lists and ids."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from sys import intern

from engine.model import hostlist
from engine.model.base import Record

NOTHING = frozenset({"", "(null)", "N/A", "n/a", "None", "none", "None assigned", "Unknown"})
SCALES = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40, "P": 1 << 50}
SPAN = r"[0-9]{1,9}(?:-[0-9]{1,9}(?::[1-9][0-9]{0,8})?)?"
ID = re.compile(
    rf"([1-9][0-9]{{0,8}})(?:_([0-9]{{1,9}})|_\[({SPAN}(?:,{SPAN})*)(?:%[0-9]+)?\]|\+([0-9]+))?"
)
TASK_LIMIT = 4_000_001  # Slurm's own


def given(text: str) -> str:
    return "" if text in NOTHING else text


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split(",")) if given(text) else ()


def number(text: str) -> float | None:
    """Also for times, which are asked for in epoch seconds. Words such as `N/A` are None."""
    return float(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text) else None


@lru_cache(maxsize=1024)
def duration(text: str) -> float | None:
    """`[[D-]H:]M:S`. `UNLIMITED`, `Partition_Limit`, `INVALID` and the like are None."""
    match = re.fullmatch(r"(?:(?:([0-9]+)-)?([0-9]+):)?([0-9]+):([0-9]+)", text)
    if not match:
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)


def format_limit(seconds: float) -> str:
    """Slurm counts a time limit in whole minutes."""
    return str(math.ceil(seconds / 60))


@lru_cache(maxsize=4096)
def hosts(text: str) -> tuple[str, ...]:
    return tuple(map(intern, hostlist.expand(given(text))))


def exit_code(text: str) -> int | None:
    """From `code:signal`, or from the raw wait status that 22.05's squeue gives."""
    if match := re.fullmatch(r"([0-9]+):([0-9]+)", text):
        code, signal = int(match[1]), int(match[2])
    elif text.isdigit() and int(text) <= 0xFFFF:
        code, signal = int(text) >> 8, int(text) & 0x7F
    else:
        return None
    return 128 + signal if signal else code


def amounts(text: str) -> dict[str, int]:
    """GRES or licences, added up by name: `gpu:a100:8(S:0-3),gres/fpga=1,matlab*2,ssd`."""
    found: dict[str, int] = {}
    for item in names(re.sub(r"\([^()]*\)", "", text).replace(";", ",").replace("|", ",")):
        name, *rest = re.split(r"[:=*]", re.sub(r"^gres[:/]", "", item))
        count = re.fullmatch(r"([0-9]{1,20})([KMGTP]?)", rest[-1].upper()) if rest else None
        found[name] = found.get(name, 0) + (int(count[1]) * SCALES[count[2]] if count else 1)
    return found


class JobId(Record, frozen=True):
    """`4`, `4_1`, `4_[5-50%4]`, `27_[1-99:7]` or `29+0`."""

    number: int
    tasks: tuple[range, ...] = ()
    component: str = ""

    @classmethod
    def parse(cls, text: str) -> JobId | None:
        if not (match := ID.fullmatch(text)):
            return None
        id = cls(int(match[1]), spans(match[2] or match[3] or ""), match[4] or "")
        return id if id.count <= TASK_LIMIT else None

    @property
    def count(self) -> int:
        return sum(map(len, self.tasks))

    def indices(self) -> list[int]:
        return [index for span in self.tasks for index in span]

    def meets(self, other: JobId) -> bool:
        """Whether they have a job in common."""
        if self.number != other.number or (self.component or other.component) != other.component:
            return False
        if not self.tasks:
            return True
        fewer, more = (self, other) if self.count < other.count else (other, self)
        return any(index in span for own in fewer.tasks for index in own for span in more.tasks)


def spans(text: str) -> tuple[range, ...]:
    return tuple(
        range(int(first), int(last or first) + 1, int(step or 1))
        for first, last, step in re.findall(r"([0-9]+)(?:-([0-9]+)(?::([0-9]+))?)?", text)
    )
