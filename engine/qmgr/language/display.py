"""The output of `list`, which is for people, and of `print`, which loads back."""

from __future__ import annotations

import re
from collections.abc import Iterator

from engine.model.manage import PbsObject
from engine.model.text import printable

HEADINGS = {
    "server": "Set server attributes.",
    "sched": "Set scheduler attributes.",
    "queue": "Create queues and set their attributes.",
    "node": "Create nodes and set their properties.",
    "resource": "Create resources and set their properties.",
    "hook": "Create hooks and set their properties.",
}
AT_CREATION = ("Mom", "Port")
WIDTH = 80


def comment(text: str) -> str:
    return f"#\n# {text}\n#"


def listed(kind: str, found: PbsObject) -> Iterator[str]:
    yield f"{kind.title()} {printable(found.name)}"
    for attribute, value in found.attributes:
        yield f"    {printable(attribute)} = {_wrapped(attribute, printable(value))}"
    yield ""


def _wrapped(attribute: str, value: str) -> str:
    """Once the line is full, every further item gets one of its own."""
    first, *rest = value.split(",")
    pieces, used = [first], len(attribute) + len(first) + 12
    for item in rest:
        used += len(item) + 1
        pieces.append(f"\n\t{item.lstrip()}" if used >= WIDTH else item)
    return ",".join(pieces)


def printed(kind: str, found: PbsObject) -> Iterator[str]:
    target = kind
    if kind not in ("server", "sched"):
        target = f"{kind} {found.name}"
        given = [f"{n}={v}" for n, v in found.attributes if n in AT_CREATION and v != found.name]
        yield comment(f"Create and define {target}")
        yield f"create {target} {','.join(given)}".rstrip()
    last = ""
    for attribute, value in found.attributes:
        for item in value.split(",") if kind == "hook" else [value]:
            if attribute not in AT_CREATION:
                operator = "+=" if attribute == last else "="
                yield f"set {target} {attribute} {operator} {quoted(printable(item))}"
            last = attribute


def quoted(value: str) -> str:
    if not re.search(r"""[\s"',;#]|\\$""", value):
        return value
    if '"' not in value:
        return f'"{value}"'
    return "'" + value.replace("'", "'\"'\"'") + "'"
