"""PBS's `select=2:ncpus=4:mem=1gb+1:host=n01` and `place=`, as a node request."""

from __future__ import annotations

import re

from engine.model.base import Record, Refusal
from engine.model.units import parse_size
from engine.nodes import spec


class Chunks(Record, frozen=True):
    parts: spec.Spec
    memory: int  # of them all
    gpus: int  # on each host
    threads: int  # `ompthreads`
    ranks: int  # `mpiprocs` on each host; 0 for one to a slot


def parse(select: str, place: str = "") -> Chunks:
    """A chunk is a node, so each gets a host of its own unless they are packed into one."""
    if len(select) > spec.TEXT_LIMIT:
        raise Refusal(f"select is longer than {spec.TEXT_LIMIT:,} characters")
    chunks = [_chunk(text) for text in select.split("+")]
    parts = [chunk.parts[0] for chunk in chunks]
    memory = sum(chunk.memory for chunk in chunks)
    gpus = {chunk.gpus for chunk in chunks}
    ranks = {chunk.ranks for chunk in chunks}
    if packed(place):
        gpus = {sum(chunk.gpus * chunk.parts[0].count for chunk in chunks)}
        if any(ranks):
            ranks = {sum((c.ranks or c.parts[0].ppn) * c.parts[0].count for c in chunks)}
        parts = [_pack(tuple(parts))]
    if len(gpus) > 1:
        raise Refusal("select: ngpus must be the same in every chunk")
    if len(ranks) > 1:
        raise Refusal("select: an mpiprocs below ncpus must be the same in every chunk")
    nodes = spec.parse(spec.unparse(parts))
    return Chunks(nodes, memory, gpus.pop(), chunks[0].threads, ranks.pop())


def without_gpus(nodes: str) -> tuple[str, int]:
    """Torque's `nodes=2:ppn=4:gpus=1`: the request without its GPUs, and those of each host."""
    pattern = re.compile(r":gpus=([^:+]*)", re.IGNORECASE)
    found = (pattern.search(part) for part in nodes.split("+"))
    gpus = {count("gpus", match[1]) if match else 0 for match in found}
    if len(gpus) > 1:
        raise Refusal("nodes: gpus must be the same on every node")
    return pattern.sub("", nodes), gpus.pop()


def packed(place: str) -> bool:
    words = set(filter(None, place.lower().split(":")))
    if unknown := words - {"free", "scatter", "vscatter", "pack", "shared"}:
        raise Refusal(f"place={min(unknown)} is not supported; free, scatter and pack are")
    return "pack" in words


def count(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refusal(f"{name}={text[:40]} is not a whole number")
    return int(text)


def _chunk(text: str) -> Chunks:
    words = [word.strip() for word in text.split(":")]
    times = count("select", words.pop(0)) if "=" not in words[0] else 1
    if bare := [word for word in words if "=" not in word]:
        raise Refusal(f"select: {bare[0][:40]!r} has no value; write it like 2:ncpus=4:ssd=true")
    values = dict(word.split("=", 1) for word in words)
    ncpus = count("ncpus", values.pop("ncpus", values.get("mpiprocs", "1")))
    ranks = count("mpiprocs", values.pop("mpiprocs", str(ncpus)))
    if ranks > ncpus:
        raise Refusal("select: mpiprocs is above ncpus; for more processes use pbsmpich -c")
    host = values.pop("host", values.pop("vnode", ""))
    if not times or not ncpus or (host and times > 1):
        raise Refusal(f"select: {text[:60]!r} must ask for at least 1 CPU, and a host only once")
    memory = times * parse_size(values.pop("mem", "0"))
    gpus, threads = (count(name, values.pop(name, "0")) for name in ("ngpus", "ompthreads"))
    if others := [name for name, value in values.items() if value.lower() != "true"]:
        raise Refusal(f"select: {others[0]} is not supported in a chunk; give it its own -l")
    part = spec.Part(times, host, frozenset(values), ncpus)
    return Chunks((part,), memory, gpus, threads, ranks if ranks < ncpus else 0)


def _pack(parts: spec.Spec) -> spec.Part:
    hosts = {part.host for part in parts if part.host}
    if len(hosts) > 1:
        raise Refusal("place=pack takes one host, but select names several")
    properties = frozenset(name for part in parts for name in part.properties)
    return spec.Part(1, min(hosts, default=""), properties, spec.slots(parts))
