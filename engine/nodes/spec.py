"""`nodes=SPEC[+SPEC…]`: reading it, and finding hosts for it.

parts = parse("nodes=2:single+1:dual:ppn=2")
fit(parts, [("tn01", ("dual",), 2), ("ty01", ("single",), 1), ("ty02", ("single",), 1)])
# (("ty01", 1), ("ty02", 1), ("tn01", 2))
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice

from engine.model.base import Record, Refusal
from engine.model.hostlist import HOST_LIMIT

TEXT_LIMIT = 1 << 18
PART_LIMIT = 10_000
KIND_LIMIT = 100  # parts that differ in properties or ppn, and name no host
SLOT_LIMIT = 10_000_000
EXAMPLE = "write it like 2:ppn=4+n01:ppn=2"


class Part(Record, frozen=True):
    """`count` hosts, or the one named `host`, each with all of `properties` and `ppn` slots."""

    count: int = 1
    host: str = ""
    properties: frozenset[str] = frozenset()
    ppn: int = 1

    def __str__(self) -> str:
        ppn = [f"ppn={self.ppn}"] if self.ppn > 1 else []
        return ":".join([self.host or str(self.count), *sorted(self.properties), *ppn])

    def takes(self, properties: Collection[str], slots: int) -> bool:
        return slots >= self.ppn and self.properties.issubset(properties)


Spec = tuple[Part, ...]
# A host's name, its properties and its free slots.
Offer = tuple[str, Collection[str], int]
# Each chosen host and the slots taken there, in the request's order: that of PBS_NODEFILE.
Placement = tuple[tuple[str, int], ...]


@lru_cache(maxsize=64)
def parse(text: str) -> Spec:
    """With or without `nodes=`. No text is one slot on any host."""
    if len(text) > TEXT_LIMIT:
        raise Refusal(f"the node request is longer than {TEXT_LIMIT:,} characters")
    if text.count("+") >= PART_LIMIT:
        raise Refusal(f"nodes: the limit is {PART_LIMIT:,} parts; ask by count and property")
    typed = re.sub(r"(?i)^nodes\s*=\s*(?=.)", "", text.strip())
    parts = tuple(map(_part, typed.split("+"))) if typed else (Part(),)
    named = Counter(part.host for part in parts if part.host)
    if twice := next((host for host, times in named.items() if times > 1), None):
        raise Refusal(f"nodes: {twice} is named twice; name it once, with :ppn=N")
    if sum(part.count for part in parts) > HOST_LIMIT or slots(parts) > SLOT_LIMIT:
        raise Refusal(f"nodes: the limits are {HOST_LIMIT:,} hosts and {SLOT_LIMIT:,} slots")
    if len(_kinds(parts)) > KIND_LIMIT:
        raise Refusal(f"nodes: the limit is {KIND_LIMIT} different kinds of host")
    return parts


def unparse(parts: Iterable[Part]) -> str:
    return "+".join(map(str, parts))


def slots(parts: Spec) -> int:
    return sum(part.count * part.ppn for part in parts)


def fit(parts: Spec, offers: Iterable[Offer]) -> Placement | None:
    """A different host for each node of each part, whenever there is such a choice.

    `offers` are distinct hosts, best first. They are read only as far as is needed, so a
    generator keeps a small request cheap on a large cluster.
    """
    if len(parts) == 1 and not (part := parts[0]).host:
        able = (host for host, properties, free in offers if part.takes(properties, free))
        placement = tuple((host, part.ppn) for host in islice(able, part.count))
        return placement if len(placement) == part.count else None
    named = {part.host: part for part in parts if part.host}
    matching = _Matching(_kinds(parts))
    for rank, (host, properties, free) in enumerate(offers):
        if host not in named:
            matching.offer(rank, host, properties, free)
        elif not named.pop(host).takes(properties, free):
            return None
        if not named and not matching.lacking:
            return matching.placement(parts)
    return None


def obstacle(parts: Spec, offers: Iterable[Offer]) -> str:
    """Why `fit` finds nothing, or "" if it does. Offer all slots to learn if it ever could."""
    offers = list(offers)
    if fit(parts, offers):
        return ""
    by_name = {offer[0]: offer for offer in offers}
    for part in parts:
        if part.host and part.host not in by_name:
            return f"host {part.host} is not among the hosts that the job may use"
        if reason := _shortage(part, [by_name[part.host]] if part.host else offers):
            return reason
    wanted = sum(part.count for part in parts)
    return f"nodes={unparse(parts)} needs {wanted} different hosts, and too few suit its parts"


def _shortage(part: Part, offers: list[Offer]) -> str:
    for name in sorted(part.properties):
        if not any(name in properties for _, properties, _ in offers):
            return f"{f'{part.host} lacks' if part.host else 'no host has'} the property {name}"
    sizes = [free for _, properties, free in offers if part.properties.issubset(properties)]
    able = sum(free >= part.ppn for free in sizes)
    if able >= part.count:
        return ""
    if sizes and not able:
        best = f"{part.host} has" if part.host else "the most on a host that suits it is"
        return f"nodes={part} needs {_some(part.ppn, 'slot')} on a host, and {best} {max(sizes)}"
    return f"nodes={part} needs {_some(part.count, 'host')}, and only {able} would do"


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _part(text: str) -> Part:
    words = [word.strip() for word in text.split(":")]
    first = "1" if "=" in words[0] else words.pop(0)
    properties, ppns = set(), set()
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            properties.add(_name(word, text))
        elif name.strip().lower() == "ppn":
            ppns.add(_number(value.strip(), text))
        else:
            raise Refusal(f"nodes: {word[:40]!r} is not known, only ppn=N is; {EXAMPLE}")
    if len(ppns) > 1:
        raise Refusal(f"nodes: {text[:60]!r} gives ppn twice; keep one")
    count, host = (_number(first, text), "") if first.isdigit() else (1, _name(first, text))
    return Part(count, host, frozenset(properties), max(ppns, default=1))


def _name(word: str, part: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", word):
        raise Refusal(f"nodes: {word[:40]!r} in {part[:60]!r} is no count or name; {EXAMPLE}")
    return word


def _number(word: str, part: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word) or not int(word):
        raise Refusal(f"nodes: {word[:40]!r} in {part[:60]!r} must be a whole number from 1")
    return int(word)


def _kind(part: Part) -> Part:
    return Part(properties=part.properties, ppn=part.ppn)


def _kinds(parts: Spec) -> Counter[Part]:
    """How many hosts of each kind the parts that name none ask for."""
    kinds: Counter[Part] = Counter()
    for part in parts:
        if not part.host:
            kinds[_kind(part)] += part.count
    return kinds


class _Matching:
    """Bipartite matching by augmenting paths. Kinds go by number, and the search is over them."""

    def __init__(self, kinds: Counter[Part]) -> None:
        self.lacking = kinds.total()
        self._kinds = list(kinds)
        self._room = list(kinds.values())
        # For each kind, its hosts and their ranks, grouped by all the kinds that they suit.
        self._chosen: list[dict[tuple[int, ...], list[tuple[int, str]]]] = [{} for _ in kinds]
        # Kinds from which no path leads to room. None ever will, so they are not searched again.
        self._closed: set[int] = set()

    def offer(self, rank: int, host: str, properties: Collection[str], free: int) -> None:
        suits = tuple(i for i, kind in enumerate(self._kinds) if kind.takes(properties, free))
        # For each kind reached: the kind, and the group there, from which a host would move in.
        steps: dict[int, tuple[int, tuple[int, ...]] | None]
        steps = {kind: None for kind in suits if kind not in self._closed}
        waiting = deque(steps)
        while waiting and not self._room[waiting[0]]:
            full = waiting.popleft()
            for group in self._chosen[full]:
                for kind in group:
                    if kind not in steps and kind not in self._closed:
                        steps[kind] = (full, group)
                        waiting.append(kind)
        if not waiting:
            self._closed.update(steps)
            return
        kind = waiting[0]
        self._room[kind] -= 1
        self.lacking -= 1
        while step := steps[kind]:
            source, group = step
            self._chosen[kind].setdefault(group, []).append(self._chosen[source][group].pop())
            if not self._chosen[source][group]:
                del self._chosen[source][group]
            kind = source
        self._chosen[kind].setdefault(suits, []).append((rank, host))

    def placement(self, parts: Spec) -> Placement:
        best_first = {
            kind: (host for _, host in sorted(h for hosts in groups.values() for h in hosts))
            for kind, groups in zip(self._kinds, self._chosen, strict=True)
        }
        return tuple(
            (host, part.ppn)
            for part in parts
            for host in ([part.host] if part.host else islice(best_first[_kind(part)], part.count))
        )
