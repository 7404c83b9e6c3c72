"""Sizes, durations and the plain types, as they print and compare in PBS."""

from __future__ import annotations

import math
import re
from typing import Any, ClassVar, Self

from engine.hooks.pbs import constants as c
from engine.hooks.pbs.errors import BadResourceValueError

UNITS = ("", "k", "m", "g", "t", "p")
WORD_BYTES = 8
SIZE = re.compile(r"([0-9]{1,40})([kmgtp]?)([bw]?)")
DURATION = re.compile(r"(?:[0-9]{1,19}:){0,2}[0-9]{1,19}(?:\.[0-9]*)?")


class size:
    """Keeps the unit that it was given. It compares with sizes and numbers of bytes only."""

    def __init__(self, value: size | int | str) -> None:
        if isinstance(value, int) and value < 0:
            raise TypeError("_size instance cannot be negative")
        match = SIZE.fullmatch(str(value).strip().lower())
        if not match:
            raise TypeError(f"{value}: bad value for _size")
        self._text = f"{int(match[1])}{match[2]}{match[3] or 'b'}"
        self._power = UNITS.index(match[2])
        self._bytes = (int(match[1]) << 10 * self._power) * (WORD_BYTES if match[3] == "w" else 1)

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return self._bytes == _bytes(other)

    def __lt__(self, other: object) -> bool:
        return self._bytes < _bytes(other)

    def __le__(self, other: object) -> bool:
        return self._bytes <= _bytes(other)

    def __gt__(self, other: object) -> bool:
        return self._bytes > _bytes(other)

    def __ge__(self, other: object) -> bool:
        return self._bytes >= _bytes(other)

    def __add__(self, other: size | int) -> size:
        return self._combined(size(other), 1)

    def __sub__(self, other: size | int) -> size:
        return self._combined(size(other), -1)

    def _combined(self, other: size, sign: int) -> size:
        """In the smaller unit; bytes that meet a larger unit are rounded up to kilobytes."""
        total = self._bytes + sign * other._bytes
        if total < 0:
            raise ArithmeticError("expression evaluates to negative _size value")
        low, high = sorted((self._power, other._power))
        power = low or min(high, 1)
        return size(f"{-(-total >> 10 * power)}{UNITS[power]}b")


def _bytes(value: object) -> float:
    if isinstance(value, size):
        return value._bytes
    return value if isinstance(value, int | float) else math.nan


def to_bytes(value: size) -> int:
    return size(value)._bytes


def size_to_kbytes(value: size) -> int:
    return -(-to_bytes(value) >> 10)


class duration(int):
    """Seconds, printed as they were given."""

    _text: str

    def __new__(cls, value: float | str) -> Self:
        text = str(value).strip()
        if not DURATION.fullmatch(text):
            raise BadResourceValueError(
                f"input value {value} not of the right format for 'walltime'"
            )
        seconds = sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
        self = super().__new__(cls, seconds + 0.5)
        self._text = text
        return self

    def __str__(self) -> str:
        return self._text


class pbs_int(int):
    pass


class pbs_float(float):
    pass


class pbs_str(str):
    pass


class priority(int):
    pass


class job_state(int):
    pass


class pbs_bool(int):
    def __new__(cls, value: int | str) -> Self:
        return super().__new__(cls, str(value).lower() in ("true", "t", "y", "1"))


class Named(int):
    """A number that qmgr writes as a word."""

    words: ClassVar[dict[str, int]]

    def __new__(cls, value: int | str) -> Self:
        if isinstance(value, str):
            value = sum(cls.words.get(word, 0) for word in value.split(","))
        return super().__new__(cls, value)

    def word(self) -> str:
        return next((word for word, number in self.words.items() if number == self), str(self))


class queue_type(Named):
    words: ClassVar = {"Execution": c.QTYPE_EXECUTION, "Route": c.QTYPE_ROUTE}


class server_state(Named):
    words: ClassVar = {"Idle": c.SV_STATE_IDLE, "Active": c.SV_STATE_ACTIVE}


class vnode_ntype(Named):
    words: ClassVar = {"PBS": c.ND_PBS}


class vnode_sharing(Named):
    words: ClassVar = {
        "default_shared": c.ND_DEFAULT_SHARED,
        "default_excl": c.ND_DEFAULT_EXCL,
        "ignore_excl": c.ND_IGNORE_EXCL,
        "force_excl": c.ND_FORCE_EXCL,
        "default_exclhost": c.ND_DEFAULT_EXCLHOST,
        "force_exclhost": c.ND_FORCE_EXCLHOST,
    }


class vnode_state(Named):
    words: ClassVar = {
        "offline": c.ND_OFFLINE,
        "down": c.ND_DOWN,
        "job-busy": c.ND_JOBBUSY,
        "job-exclusive": c.ND_JOB_EXCLUSIVE,
        "state-unknown": c.ND_STATE_UNKNOWN,
    }


def number(value: Any) -> pbs_int | pbs_float:
    """A sensor's reading, which has no declared type."""
    reading = float(value)
    return pbs_int(reading) if reading.is_integer() else pbs_float(reading)
