"""Sizes and durations, as people type and read them."""

from __future__ import annotations

import re

from engine.model.base import Refusal

PREFIXES = "KMGTP"
SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
NUMBER = r"(?:[0-9]{1,19}(?:\.[0-9]*)?|\.[0-9]+)"
SIZE_LIMIT = 1 << 60
DURATION_LIMIT = 100 * 365 * 86_400


def parse_size(text: str) -> int:
    """Binary, in any letter case: `16M`, `16mb`, `1.5G`."""
    match = re.fullmatch(rf"({NUMBER}) ?(?:([{PREFIXES}])I?)?B?", text.strip().upper())
    if not match:
        raise Refusal(f"{text[:60]!r} is not a size; write it like 512M or 1.5G")
    number = int(match[1]) if match[1].isdigit() else float(match[1])
    size = round(number * (1 << 10 * (PREFIXES.index(match[2]) + 1) if match[2] else 1))
    if size > SIZE_LIMIT:
        raise Refusal(f"{text[:60]!r} is above the largest size, {format_size(SIZE_LIMIT)}")
    return size


def format_size(size: float) -> str:
    prefix = ""
    for larger in PREFIXES:
        if abs(size) < 1024:
            break
        size, prefix = size / 1024, larger
    return f"{size:.{1 if abs(size) < 10 else 0}f}".removesuffix(".0") + prefix


def parse_duration(text: str) -> float:
    """Seconds, `10m`, `1h30m`, `1:30` (minutes and seconds) or `1:30:00`."""
    typed = text.strip().lower()
    if re.fullmatch(rf"(?:[0-9]{{1,19}}:){{0,2}}{NUMBER}", typed):
        parts = [float(part) * 60.0**place for place, part in enumerate(typed.split(":")[::-1])]
    elif re.fullmatch(rf"(?:{NUMBER} ?[dhms] ?){{1,8}}", typed):
        parts = [float(n) * SECONDS[unit] for n, unit in re.findall(r"([0-9.]+) ?([dhms])", typed)]
    else:
        raise Refusal(f"{text[:60]!r} is not a duration; write it like 90, 10m or 1:30:00")
    if sum(parts) > DURATION_LIMIT:
        raise Refusal(f"{text[:60]!r} is above the longest duration, 100 years")
    return sum(parts)


def format_duration(seconds: float) -> str:
    """As on a stopwatch: `4:10`, `1:30:00`, `2d 03:00`."""
    minutes, second = divmod(max(0, int(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d {hour:02}:{minute:02}"
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def format_hms(seconds: int) -> str:
    """As PBS writes a time: `00:10:00`, `48:00:00`."""
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def format_age(seconds: float) -> str:
    """In its largest unit only: `12s`, `2m`, `3d`."""
    unit = next((unit for unit, length in SECONDS.items() if seconds >= length), "s")
    return f"{max(0, int(seconds // SECONDS[unit]))}{unit}"
