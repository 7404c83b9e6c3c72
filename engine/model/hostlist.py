"""Host ranges, as `n[01-16,20]`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby, product
from math import prod

from engine.model.base import Refusal

HOST_LIMIT = 100_000
NAME_LIMIT = 255
BRACKET_LIMIT = 8  # pairs in one name


def split(text: str) -> list[str]:
    """Split at the commas and blanks outside brackets."""
    return re.findall(r"(?:\[[^\[\]]*\]|[^\s,])++", text)


def expand(text: str) -> list[str]:
    """The names in a list of names and ranges. Too many are refused before any is made."""
    words = split(text)
    if sum(word.count(",") + 1 for word in words) > HOST_LIMIT:
        raise Refusal(f"{text[:60]!r} names too many hosts; the limit is {HOST_LIMIT:,}")
    patterns = [_pieces(word) for word in words]
    count = sum(prod(_count(piece) for piece in pieces) for pieces in patterns)
    if count > HOST_LIMIT:
        many = f"{count:,}" if count < 10**18 else "far too many"
        raise Refusal(f"{text[:60]!r} names {many} hosts; the limit is {HOST_LIMIT:,}")
    if crowded := next((word for word in words if word.count("[") > BRACKET_LIMIT), None):
        raise Refusal(f"{crowded[:60]!r} has more ranges than the limit of {BRACKET_LIMIT}")
    return ["".join(parts) for pieces in patterns for parts in product(*map(_texts, pieces))]


def compress(hosts: Iterable[str]) -> str:
    """The inverse of `expand`, keeping the order."""
    numbered = ((re.fullmatch(r"(.*?)([0-9]{1,9})", host), host) for host in hosts)
    parts = []
    for stem, group in groupby(numbered, lambda pair: pair[0] and pair[0][1]):
        members = list(group)
        if stem is None or len(members) == 1:
            parts += [host for _, host in members]
        else:
            parts.append(f"{stem}[{_spans([host[len(stem) :] for _, host in members])}]")
    return ",".join(parts)


# A piece is literal text, or the spans in one pair of brackets, each with its width.
Piece = str | list[tuple[range, int]]


def _pieces(pattern: str) -> list[Piece]:
    parts = re.split(r"\[([^\[\]]*)\]", pattern)
    if any("[" in literal or "]" in literal for literal in parts[::2]):
        raise Refusal(f"unmatched bracket in {pattern[:60]!r}; write a range like n[01-16]")
    if sum(map(len, parts[::2])) + len(parts) // 2 > NAME_LIMIT:
        raise Refusal(f"{pattern[:60]!r} is longer than the limit of {NAME_LIMIT} characters")
    return [
        [_span(span, pattern) for span in part.split(",")] if index % 2 else part
        for index, part in enumerate(parts)
    ]


def _span(text: str, pattern: str) -> tuple[range, int]:
    match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", text)
    if not match:
        raise Refusal(f"{text[:60]!r} in {pattern[:60]!r} is not a range; write it like n[01-16]")
    first, last = int(match[1]), int(match[2] or match[1])
    if last < first:
        raise Refusal(f"the range in {pattern[:60]!r} runs backwards; put the smaller number first")
    return range(first, last + 1), len(match[1])


def _count(piece: Piece) -> int:
    return 1 if isinstance(piece, str) else sum(len(numbers) for numbers, _ in piece)


def _texts(piece: Piece) -> list[str]:
    if isinstance(piece, str):
        return [piece]
    return [f"{number:0{width}}" for numbers, width in piece for number in numbers]


def _spans(numbers: list[str]) -> str:
    spans: list[list[str]] = []
    for number in numbers:
        if spans and number == f"{int(spans[-1][1]) + 1:0{len(spans[-1][0])}}":
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in spans)
