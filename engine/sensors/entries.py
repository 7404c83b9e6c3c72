"""A sensor's document, cut into entries and their fields.

Sensors print YAML with `echo`, so the cutting goes by lines: a slip then spoils one entry, and a
description needs no quotes. Whatever uses YAML's own notation is left to PyYAML's base loader.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from engine.model.base import Refusal
from engine.sensors.stream import DOCUMENT_LIMIT

DEPTH_LIMIT = 3  # entries, fields, a list of hosts

_FIELD = re.compile(r"""([ \t]*+(-[ \t]++)?)["']?([A-Za-z][\w-]*+)["']?[ \t]*+:(?:[ \t]++(.*))?""")
_FLOW = re.compile(r"[ \t]*+(?:-[ \t]++\{|\[[ \t]*+(?:[{\]]|$))")
_QUOTED = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')(?:\s++#.*)?\s*""", re.DOTALL)
_BLOCK = re.compile(r"[|>][-+0-9]{0,2}[ \t]*+(?:#.*)?(?:\n|\Z)")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass
class Entry:
    line: int
    fields: list[tuple[str, Any]] = field(default_factory=list)  # each value is text or a list
    problem: str = ""


@dataclass
class _Anchors:
    marked: dict[str, tuple[Any, int]] = field(default_factory=dict)  # each value, and its size
    size: int = 0  # of all that was loaded, with aliases written out

    def recall(self, name: str) -> Any:
        if name not in self.marked:
            raise Refusal("text that begins with * needs quotes")
        value, size = self.marked[name]
        self.size += size
        if self.size > DOCUMENT_LIMIT:
            raise Refusal(f"written out, the aliases make it over {DOCUMENT_LIMIT >> 20} MB")
        return value


@dataclass
class _Piece:
    """A field's value, or entries in flow style, with the lines that continue it."""

    line: int
    name: str  # empty for flow style
    column: int
    lines: list[str]
    open: bool  # deeper lines belong to it even if they look like fields

    def continues(self, line: str) -> bool:
        text = line.lstrip()
        indent = len(line[: len(line) - len(text)].expandtabs())
        if self.open:
            return not text or indent > self.column
        if not text or text[0] == "#" or _FIELD.fullmatch(line):
            return False
        listed = indent == self.column and text[:2] == "- " and self.lines[0][:1] in ("", "&")
        return indent > self.column or listed


def entries(text: str) -> Iterator[Entry]:
    """A line that belongs to no entry is given as one with a problem and no fields."""
    anchors = _Anchors()
    entry = None
    for piece in _pieces(text):
        if isinstance(piece, Entry) and piece.problem:
            yield piece
        elif isinstance(piece, Entry) or not piece.name:
            if entry:
                yield entry
            entry = piece if isinstance(piece, Entry) else None
            if isinstance(piece, _Piece):
                yield from _flow_entries(piece, anchors)
        else:
            entry = entry or Entry(piece.line)
            try:
                entry.fields.append((piece.name, _value(piece, anchors)))
            except Refusal as refusal:
                entry.problem = entry.problem or f"{piece.name}: {refusal}"
    if entry:
        yield entry


def _pieces(text: str) -> Iterator[_Piece | Entry]:
    piece = None
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        if piece and piece.continues(line):
            piece.lines.append(line)
            continue
        if line.lstrip()[:1] in ("", "#") or line.rstrip() == "...":
            continue
        if piece:
            yield piece
        piece = None
        if match := _FIELD.fullmatch(line):
            if match[2]:
                yield Entry(number)
            value = match[4] or ""
            unclosed = value[:1] in ("'", '"') and not _QUOTED.fullmatch(value)
            is_open = unclosed or bool(_BLOCK.match(value))
            piece = _Piece(number, match[3].lower(), len(match[1].expandtabs()), [value], is_open)
        elif _FLOW.match(line):
            piece = _Piece(number, "", line.partition("[")[0].find("-"), [line], True)
        elif line.strip() == "-":
            yield Entry(number)
        else:
            yield Entry(number, problem=f"{line.strip()[:40]!r} is not of the form `field: value`")
    if piece:
        yield piece


def _value(piece: _Piece, anchors: _Anchors) -> Any:
    text = "\n".join(piece.lines)
    if piece.name == "description":
        plain = not (_QUOTED.fullmatch(text) or _BLOCK.match(text))
    else:
        plain = not re.match(r"""["'|>\[]|[&*]\w|!!|\n\s*- """, text)
        text = re.sub(r"(?:^|[ \t])#.*", "", text) if plain and "#" in text else text
    if plain:
        return " ".join(filter(None, map(str.strip, text.split("\n"))))
    value = _load(f"{' ' * piece.column}field: {text}\n", anchors)[0][1]
    return value.rstrip("\n") if isinstance(value, str) else value


def _flow_entries(piece: _Piece, anchors: _Anchors) -> Iterator[Entry]:
    try:
        loaded = _load("\n".join(piece.lines), anchors)
    except Refusal as refusal:
        yield Entry(piece.line, problem=str(refusal))
        return
    for fields in loaded if isinstance(loaded, list) else [None]:
        if isinstance(fields, tuple) and all(isinstance(name, str) for name, _ in fields):
            yield Entry(piece.line, [(name.lower(), value) for name, value in fields])
        else:
            yield Entry(piece.line, problem="an entry must be a mapping of fields")


def _load(text: str, anchors: _Anchors) -> Any:
    """From events: the loader itself would overflow its stack on deep nesting."""
    try:
        events = yaml.parse(text, _LOADER)
        first = next(event for event in events if isinstance(event, yaml.NodeEvent))
        value = _node(first, events, anchors, 1)
        for _ in events:
            pass  # text after the value is an error too
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise Refusal(f"not YAML ({cause}); check its quotes and brackets") from error
    return value


def _node(event: Any, events: Iterator[Any], anchors: _Anchors, depth: int) -> Any:
    """Text, a list, or a mapping as a tuple of pairs, so that a repeated field is seen."""
    value: Any
    if isinstance(event, yaml.AliasEvent):
        return anchors.recall(str(event.anchor))
    before = anchors.size
    anchors.size += 1 + len(getattr(event, "value", ""))
    if isinstance(event, yaml.ScalarEvent):
        value = event.value
    elif depth > DEPTH_LIMIT:
        raise Refusal("it is nested too deeply")
    else:
        value = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            value.append(_node(inner, events, anchors, depth + 1))
        if isinstance(event, yaml.MappingStartEvent):
            value = tuple(zip(value[::2], value[1::2], strict=True))
    if event.anchor:
        anchors.marked[event.anchor] = value, anchors.size - before
    return value
