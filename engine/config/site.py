"""site.yaml: what the database has no token for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from engine.clusterdb import names
from engine.clusterdb.report import Report, quoted, suggestion
from engine.config import document, values
from engine.config.document import Node
from engine.model.base import Refusal
from engine.model.config import DpuManagerSettings, DpuSettings, HostSettings, Site
from engine.model.hostlist import HOST_LIMIT

DPU_LIMIT = 256
MENTION_LIMIT = 5 * HOST_LIMIT

Readers = dict[str, Callable[[Node], Any]]

DPUMANAGER: Readers = {
    "jobs": values.number(1, 1_000),
    "slice_ms": values.number(1, 86_400_000),
    "pmem": values.size,
    "maxtime": values.duration,
    "reset": values.text,
    "grace": values.duration,
}


class HostEntry(NamedTuple):
    settings: HostSettings
    lines: dict[str, int]  # of the keys that are given
    line: int


def read(text: str, report: Report) -> tuple[Site, dict[str, HostEntry]]:
    return _Reader(report).site(document.parse(text, report))


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._host_keys: Readers = {
            "slots": values.number(0, 100_000),
            "properties": values.properties,
            "local": values.flag,
            "address": values.address,
            "myri": values.address,
            "dpus": self._dpus,
        }

    def site(self, root: Node) -> tuple[Site, dict[str, HostEntry]]:
        keys: Readers = {
            "name": values.label,
            "scheduler": values.scheduler,
            "managers": values.managers,
            "dpumanager": self._dpumanager,
            "keep": values.duration,
            "hosts": self._hosts,
        }
        fields = self._fields(root, "the file", keys)
        hosts = fields.pop("hosts", {})
        return Site(**fields), hosts

    def _dpumanager(self, node: Node) -> DpuManagerSettings:
        return DpuManagerSettings(**self._fields(node, "dpumanager", DPUMANAGER))

    def _dpus(self, node: Node) -> tuple[DpuSettings, ...]:
        if not isinstance(node.value, list):
            raise Refusal(f"found {values.described(node)}; write a list, as [{{memory: 64M}}]")
        if len(node.value) > DPU_LIMIT:
            raise Refusal(f"more DPUs on one host than the limit of {DPU_LIMIT}")
        errors = self._report.errors
        dpus = [self._fields(item, "a DPU", {"memory": values.size}) for item in node.value]
        if not all(dpus) and errors == self._report.errors:
            raise Refusal("each DPU needs its memory; write [{memory: 64M}]")
        return tuple(DpuSettings(**fields) for fields in dpus if fields)

    def _hosts(self, node: Node) -> dict[str, HostEntry]:
        hosts: dict[str, HostEntry] = {}
        mentions = 0
        for pattern, inner in self._mapping(node, "hosts", "n[01-04]: {slots: 2}").items():
            fields = self._fields(inner, quoted(pattern), self._host_keys)
            lines = dict.fromkeys(fields, inner.key_line)
            entry = HostEntry(HostSettings(**fields), lines, inner.key_line)
            try:
                named = names.hosts(pattern)
                mentions += len(named)
                if mentions > MENTION_LIMIT:
                    text = f"the ranges name more hosts than the limit of {MENTION_LIMIT:,}"
                    self._report.give_up(entry.line, text)
                for host in named:
                    hosts[host] = _joined(host, hosts[host], entry) if host in hosts else entry
            except Refusal as refusal:
                self._report.error(entry.line, str(refusal))
        return hosts

    def _fields(self, node: Node, place: str, readers: Readers) -> dict[str, Any]:
        fields = {}
        for written, inner in self._mapping(node, place, f"{next(iter(readers))}: ...").items():
            key = written.lower()
            try:
                if key not in readers:
                    raise Refusal(f"unknown key in {place}; {_mend(written, readers)}")
                if key in fields:
                    raise Refusal("a duplicate key, in another letter case; keep one")
                if inner.value is not None:  # a key without a value keeps its default
                    fields[key] = readers[key](inner)
            except Refusal as refusal:
                self._report.error(inner.key_line, f"{quoted(written)}: {refusal}")
        return fields

    def _mapping(self, node: Node, place: str, example: str) -> dict[str, Node]:
        if isinstance(node.value, dict):
            return node.value
        if node.value is not None:
            found = values.described(node)
            text = f"{place} takes keys and values, not {found}; write lines like `{example}`"
            self._report.error(node.line, text)
        return {}


def _mend(key: str, readers: Readers) -> str:
    if key.partition(":")[0] in readers:
        return "put a space after the colon"
    return suggestion(key, readers, f"check its indentation, or use one of {', '.join(readers)}")


def _joined(host: str, earlier: HostEntry, later: HostEntry) -> HostEntry:
    """Several ranges may each say something about a host, as long as they agree."""
    fields = {key: getattr(later.settings, key) for key in later.lines}
    for key, value in fields.items():
        if key in earlier.lines and getattr(earlier.settings, key) != value:
            raise Refusal(f"{host} has other {key} from line {earlier.lines[key]}; keep one")
    return HostEntry(replace(earlier.settings, **fields), later.lines | earlier.lines, earlier.line)
