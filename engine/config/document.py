"""YAML as a tree of text with lines. A key gives its value a type, so `no` can be a word."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import yaml

from engine.clusterdb.report import Report, quoted

DEPTH_LIMIT = 12
NODE_LIMIT = 1_000_000  # with every alias written out
NULLS = ("", "~", "null", "Null", "NULL")


class Node(NamedTuple):
    line: int
    value: str | list[Node] | dict[str, Node] | None
    size: int = 1
    key_line: int = 0  # in a mapping


def parse(text: str, report: Report) -> Node:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    try:
        return _Builder(yaml.parse(text, yaml.CBaseLoader), report).document()
    except yaml.MarkedYAMLError as error:
        _explain(error, text.split("\n"), report)
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        report.give_up(line, f"the control character U+{error.character:04X} is here; remove it")
    except UnicodeDecodeError:
        report.give_up(0, "YAML takes a word with `!` and `%` for a tag; remove it, or quote it")


def _explain(error: yaml.MarkedYAMLError, lines: list[str], report: Report) -> NoReturn:
    problem, context = str(error.problem), str(error.context)
    at = error.problem_mark.line if error.problem_mark else 0
    start = error.context_mark.line if error.context_mark else at
    here = lines[at] if at < len(lines) else ""
    if "\t" in here[: len(here) - len(here.lstrip())]:
        report.give_up(at + 1, "the line is indented with a tab, which YAML forbids; use spaces")
    if "cannot start any token" in problem:
        mend = 'put a value that starts with @, % or ` in quotes, as "@wheel"'
    elif "flow" in context:
        at, mend = start, "close each [ and {, part values by commas, and quote a range inside them"
    elif "quoted" in context:
        at, mend = start, "close the quote, and use single quotes round a backslash"
    elif "simple key" in context:
        at, mend = start, "write `key: value`, with a space after the colon"
    else:
        mend = "check the indentation and the `: ` after each key, here and on the line before"
    report.give_up(min(at + 1, len(lines)), f"not valid YAML ({problem}); {mend}")


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], report: Report) -> None:
        self._events = events
        self._report = report
        self._anchors: dict[str, Node] = {}
        self._size = 0

    def document(self) -> Node:
        root = Node(1, None)
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if node.value is not None and root.value is not None:
                    self._report.give_up(_line(event), "a second document starts; remove the `---`")
                root = root if node.value is None else node
        return root

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line, before = _line(event), self._size
        anchor = getattr(event, "anchor", None)
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self._anchors:
                text = f"nothing above is marked &{anchor}; quote a value that starts with `*`"
                self._report.give_up(line, text)
            self._count(line, self._anchors[anchor].size)
            return self._anchors[anchor]
        if tag := getattr(event, "tag", None):
            self._report.error(line, f"YAML takes {quoted(tag)} for a tag; remove it, or quote it")
        if depth > DEPTH_LIMIT:
            self._report.give_up(line, f"nested deeper than the limit of {DEPTH_LIMIT} levels")
        self._count(line, 1 + len(getattr(event, "value", "")) // 16)
        node = Node(line, self._value(event, depth), self._size - before)
        if anchor:
            self._anchors[anchor] = node
        return node

    def _value(self, event: yaml.Event, depth: int) -> str | list[Node] | dict[str, Node] | None:
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in NULLS else str(event.value)
        items = []
        while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
            items.append(self._node(inner, depth + 1))
        return items if isinstance(event, yaml.SequenceStartEvent) else self._mapping(items)

    def _mapping(self, items: list[Node]) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, node in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                self._report.error(key.line, "a key must be a name; put this one in quotes")
            elif key.value == "<<":
                for source in node.value if isinstance(node.value, list) else [node]:
                    if isinstance(source.value, dict):
                        merged |= {k: v for k, v in source.value.items() if k not in merged}
                    else:
                        self._report.error(key.line, "`<<` takes a mapping; write `<<: *name`")
            elif key.value in own:
                text = f"{quoted(key.value)} is a duplicate of line {own[key.value].key_line}"
                self._report.error(key.line, f"{text}; keep one, or join the two")
            else:
                own[key.value] = Node(node.line, node.value, node.size, key.line)
        return merged | own

    def _count(self, line: int, size: int) -> None:
        self._size += size
        if self._size > NODE_LIMIT:
            text = f"more values than the limit of {NODE_LIMIT:,}, with aliases written out"
            self._report.give_up(line, f"{text}; use host ranges instead")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 0
