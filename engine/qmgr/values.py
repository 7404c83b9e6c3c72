"""Values of PBS's types, kept as the text that `qmgr` lists. A bad one raises `ValueError`."""

from __future__ import annotations

import math
import re

from engine.model.units import DURATION_LIMIT, SIZE_LIMIT, format_hms
from engine.qmgr.errors import Error
from engine.qmgr.hook_attributes import BOOLEANS

NUMERIC = ("long", "float", "size", "time")
LISTS = ("string_array", "limits")
CUSTOM_TYPES = ("long", "float", "size", "string", "string_array", "boolean")
FLAGS = "hqnfmri"
SIZE_PREFIXES = ("", "k", "m", "g", "t", "p")
LIMIT = re.compile(r"\[\s*([ugpo])\s*:\s*([^\s=\]]+)\s*(?:=\s*([^\s=\]]+)\s*)?\]")
# Besides these two, a node's state is found out, not set. `print node` writes it all the same.
OUT_OF_SERVICE = {"offline", "down"}
FOUND_STATES = {
    *("free", "busy", "job-busy", "job-exclusive", "job-sharing", "resv-exclusive", "stale"),
    *("state-unknown", "provisioning", "wait-provisioning", "maintenance", "sleep", "unresolvable"),
}


def assigned(kind: str, old: str, operator: str, text: str) -> str:
    """The value after `=`, `+=` or `-=`."""
    if kind == "node_state":
        return _state(old, operator, text)
    if kind in LISTS:
        return _list(kind, "" if operator == "=" else old, operator == "-=", text)
    if operator == "=":
        return _single(kind, text)
    if kind in NUMERIC:
        change = number(kind, text) * (1 if operator == "+=" else -1)
        return _single(kind, written(kind, number(kind, old or "0") + change))
    if kind == "string":
        return old + text if operator == "+=" else "".join(old.rsplit(text, 1))
    raise ValueError(operator)


def number(kind: str, text: str) -> float:
    """Sizes in bytes, times in seconds."""
    if kind == "size":
        digits, prefix, unit = _match(r"([0-9]{1,19})([kmgtp]?)([bw]?)", text.lower()).groups()
        return (int(digits) << 10 * SIZE_PREFIXES.index(prefix)) * (8 if unit == "w" else 1)
    if kind == "time":
        parts = _match(r"([0-9]{1,12}(?::[0-5]?[0-9]){0,2})(?:\.[0-9]*)?", text)[1].split(":")
        return int(sum(int(part) * 60**place for place, part in enumerate(reversed(parts))))
    return int(_match(r"[-+]?[0-9]{1,18}", text)[0]) if kind == "long" else float(text)


def written(kind: str, amount: float) -> str:
    if not math.isfinite(amount):
        raise ValueError(amount)
    whole = int(amount)
    if kind == "time":
        return format_hms(whole)
    if kind == "size":
        power = max(p for p in range(len(SIZE_PREFIXES)) if whole % (1 << 10 * p) == 0)
        return f"{whole >> 10 * power}{SIZE_PREFIXES[power]}b" if whole else "0kb"
    return str(whole if whole == amount else amount)


def items(text: str) -> list[str]:
    return [item for item in map(str.strip, text.split(",")) if item]


def _match(pattern: str, text: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, text.strip()):
        return match
    raise ValueError(text)


def _single(kind: str, text: str) -> str:
    if kind in NUMERIC:
        amount = number(kind, text)
        most = DURATION_LIMIT if kind == "time" else SIZE_LIMIT
        if not math.isfinite(amount) or (kind != "float" and amount > most):
            raise ValueError(text)
        if kind != "size":
            return written(kind, amount)
        size = text.strip().lower()  # it keeps the unit in which it was given
        return size if size[-1] in "bw" else f"{size}b"
    if kind == "boolean" and text.lower() in BOOLEANS:
        return str(BOOLEANS[text.lower()])
    if kind == "queue_type" and text:
        for name in ("Execution", "Route"):
            if name.lower().startswith(text.lower()):
                return name
    if kind == "resource_flag" and set(text) <= set(FLAGS):
        return "".join(flag for flag in FLAGS if flag in text)
    if kind == "string" or (kind == "resource_type" and text in CUSTOM_TYPES):
        return text
    raise ValueError(text)


def _list(kind: str, old: str, remove: bool, text: str) -> str:
    """A limit, as `[u:alice=4]`, takes the place of an earlier one for the same entity."""

    def keyed(items_text: str) -> dict[str, str]:
        if kind == "string_array":
            return {item: item for item in items(items_text)}
        limits = [_match(LIMIT.pattern, item) for item in items(items_text)]
        if not remove and not all(limit[3] for limit in limits):
            raise ValueError(items_text)
        return {f"{m[1]}:{m[2]}": f"[{m[1]}:{m[2]}={m[3]}]" for m in limits}

    had, named = keyed(old), keyed(text)
    kept = {key: had[key] for key in had if key not in named} if remove else had | named
    return ",".join(kept.values())


def _state(old: str, operator: str, text: str) -> str:
    named = {item.lower() for item in items(text)}
    if not named or not named <= OUT_OF_SERVICE | FOUND_STATES:
        raise Error.BAD_STATE()
    if named & OUT_OF_SERVICE:
        return "" if operator == "-=" else "offline"
    return "" if operator == "=" else old
