"""The kinds of value in site.yaml. Each reader returns the value or refuses it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from engine.clusterdb import names
from engine.clusterdb.report import quoted, suggestion
from engine.config.document import Node
from engine.model.base import Refusal
from engine.model.units import parse_duration, parse_size

T = TypeVar("T")

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
SCHEDULERS = ("builtin", "slurm", "pbs")
PROPERTY_LIMIT = 256


def described(node: Node) -> str:
    if isinstance(node.value, str):
        return quoted(node.value)
    if isinstance(node.value, list):
        return "a list"
    return "nothing" if node.value is None else "a mapping"


def text(node: Node) -> str:
    if not isinstance(node.value, str):
        raise Refusal(f"found {described(node)}; write a single value")
    if "\0" in node.value:
        raise Refusal("a value cannot hold the character NUL; remove it")
    return node.value


def label(node: Node) -> str:
    if not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]{0,64}", text(node)):
        raise Refusal("write one line of up to 64 characters")
    return text(node)


def flag(node: Node) -> bool:
    if text(node).lower() not in TRUTHS:
        raise Refusal(f"found {described(node)}; write true or false")
    return TRUTHS[text(node).lower()]


def number(least: int, most: int) -> Callable[[Node], int]:
    def read(node: Node) -> int:
        digits = text(node)
        if not (re.fullmatch(r"[0-9]{1,12}", digits) and least <= int(digits) <= most):
            raise Refusal(f"found {described(node)}; write a whole number, {least} to {most}")
        return int(digits)

    return read


def size(node: Node) -> int:
    if not (value := parse_size(text(node))):
        raise Refusal("it must be more than 0; write a size like 64M")
    return value


def duration(node: Node) -> float:
    return parse_duration(text(node))


def scheduler(node: Node) -> str:
    if text(node).lower() not in SCHEDULERS:
        mend = suggestion(text(node), SCHEDULERS, f"write one of {', '.join(SCHEDULERS)}")
        raise Refusal(f"there is no scheduler {described(node)}; {mend}")
    return text(node).lower()


def address(node: Node) -> str:
    if not re.fullmatch(r"[\w:\[][\w.:%\[\]-]{0,254}", text(node), re.ASCII):
        raise Refusal(f"found {described(node)}; write a host name or an IP address")
    return text(node)


def words(node: Node) -> list[str]:
    """A list, which may also be written without its brackets."""
    if isinstance(node.value, dict):
        raise Refusal("found a mapping; write a list, as [one, two]")
    items = node.value if isinstance(node.value, list) else [node] if node.value else []
    return list(dict.fromkeys(w for item in items for w in text(item).replace(",", " ").split()))


def properties(node: Node) -> tuple[str, ...]:
    found = tuple(names.checked(word, "property") for word in words(node))
    if len(found) > PROPERTY_LIMIT:
        raise Refusal(f"more properties on one host than the limit of {PROPERTY_LIMIT}")
    if numbers := [word for word in found if word.isdigit()]:
        raise Refusal(f"{numbers[0]} would be read as a count of nodes; put a letter in it")
    return found


def managers(node: Node) -> tuple[str, ...]:
    for word in words(node):
        names.account(word.removeprefix("@"), "user or group")
    return tuple(words(node))
