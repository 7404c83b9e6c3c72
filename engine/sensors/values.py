"""Names and numbers, written alike by sensors and in requirements."""

from __future__ import annotations

import math
import re

NAME_LIMIT = 32
NOT_IN_NAMES = ".!-=+*/[]@:&|{}'`\\\""

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def number(text: str) -> float | None:
    """Always decimal, so `08` and `010` are 8 and 10. None for anything but a finite number."""
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None
