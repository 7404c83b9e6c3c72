"""What one document of a sensor says: its resources, and what is wrong with the rest."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Any

from engine.model import hostlist
from engine.model.base import Record, Refusal
from engine.model.resources import EVERYWHERE, Resource
from engine.sensors.entries import Entry, entries
from engine.sensors.values import NAME_LIMIT, NOT_IN_NAMES, number

RESOURCE_LIMIT = 20_000
LINE_LIMIT = 200_000
PROBLEM_LIMIT = 1_000
LOCALE_LIMIT = 200_000  # hosts named in all the locales of one document
LOCALE_TEXT_LIMIT = 1 << 18
DESCRIPTION_LIMIT = 255
TEXT_LIMIT = 31

FLAGS = ("release", "assign", "slotresource")
FIELDS = ("resource", "description", "type", "direction", *FLAGS, "value", "locale")


class Reading(Record, frozen=True):
    resources: tuple[Resource, ...] = ()
    problems: tuple[str, ...] = ()


def read(data: bytes, host: str) -> Reading:
    """`data` ends before the `---`, and comes from a sensor on `host`."""
    if data.count(b"\n") > LINE_LIMIT:
        return Reading(problems=(f"the document has over {LINE_LIMIT:,} lines",))
    reader = _Reader(host)
    for entry in entries(data.decode("utf-8-sig", "backslashreplace")):
        reader.add(entry)
        if len(reader.pools) > RESOURCE_LIMIT:
            return Reading(problems=(f"the document has over {RESOURCE_LIMIT:,} resources",))
        if len(reader.problems) >= PROBLEM_LIMIT:
            reader.problems.append(f"line {entry.line}: too many problems; the rest was not read")
            break
    return Reading(tuple(reader.pools.values()), tuple(reader.problems))


class _Reader:
    def __init__(self, host: str) -> None:
        self.pools: dict[tuple[str, frozenset[str]], Resource] = {}
        self.problems: list[str] = []
        self._host = host
        self._locale_room = LOCALE_LIMIT
        self._fields_met = set(FIELDS)  # a foreign one is reported once

    def add(self, entry: Entry) -> None:
        name = next((value for field, value in entry.fields if field == "resource"), "")
        place = f"line {entry.line}"
        place += f", resource {name[:40]}" if name and isinstance(name, str) else ""
        try:
            fields = _fields(entry)
            resource = _resource(fields, self._hosts(fields.get("locale", "")))
            if self.pools.setdefault(resource.pool, resource) is not resource:
                raise Refusal("resource: it is reported twice for the same hosts; keep one")
        except Refusal as refusal:
            self.problems.append(f"{place}: {refusal}")
        else:
            if unknown := fields.keys() - self._fields_met:
                self._fields_met |= unknown
                self.problems.append(f"{place}: {min(unknown)[:40]}: no such field; it is ignored")

    def _hosts(self, locale: str) -> tuple[str, ...]:
        if len(locale) > LOCALE_TEXT_LIMIT:
            raise Refusal(f"locale: it is over {LOCALE_TEXT_LIMIT:,} characters; use ranges")
        if self._locale_room < 0 and locale:
            raise Refusal(f"locale: the document names over {LOCALE_LIMIT:,} hosts; use `all`")
        try:
            hosts = hostlist.expand(locale) if locale else []
        except Refusal as refusal:
            raise Refusal(f"locale: {str(refusal)[:160]}") from refusal
        self._locale_room -= len(hosts)
        if any(host.lower() == EVERYWHERE for host in hosts):
            return (EVERYWHERE,)
        return tuple(dict.fromkeys(hosts)) or (self._host,)


def _fields(entry: Entry) -> dict[str, str]:
    if entry.problem:
        raise Refusal(entry.problem)
    fields: dict[str, str] = {}
    for name, value in entry.fields:
        if name in fields:
            raise Refusal(f"{name[:40]}: it is given twice; begin each resource with `- `")
        if name == "locale" and isinstance(value, list) and all(isinstance(v, str) for v in value):
            value = " ".join(value)
        if not isinstance(value, str):
            raise Refusal(f"{name[:40]}: it must be one value; quote text that begins with [")
        fields[name] = value
    # Without a misspelt `locale` or `assign`, the resource would mean something else.
    for name in sorted(fields.keys() - FIELDS)[: len(FIELDS)]:
        if meant := get_close_matches(name[:40], set(FIELDS) - fields.keys(), 1, 0.75):
            raise Refusal(f"{name[:40]}: no such field; write `{meant[0]}`")
    return fields


def _resource(fields: dict[str, str], hosts: tuple[str, ...]) -> Resource:
    name = _name(fields.get("resource", ""))
    kind = _choice(fields, "type", ("number", "text", "tag"))
    description = fields.get("description", "")
    if len(description) > DESCRIPTION_LIMIT:
        raise Refusal(f"description: it is longer than {DESCRIPTION_LIMIT} characters")
    release, assign, slotresource = (_flag(fields, flag) for flag in FLAGS)
    if kind != "number" and (assign or slotresource):
        raise Refusal(f"{'assign' if assign else 'slotresource'}: it is only for type: number")
    value = None if kind == "tag" else _value(fields, kind)
    if assign and isinstance(value, float) and (value < 0 or not value.is_integer()):
        raise Refusal("value: with assign: yes it counts units, so it must be a whole number")
    direction = _choice(fields, "direction", ("increase", "decrease"), "decrease")
    return Resource(name, kind, value, hosts, description, direction, release, assign, slotresource)


def _name(name: str) -> str:
    if not name:
        raise Refusal("resource: it is missing; begin the entry with `- resource: NAME`")
    if len(name) > NAME_LIMIT:
        raise Refusal(f"resource: the name is longer than {NAME_LIMIT} characters")
    if not name[0].isalpha():
        raise Refusal("resource: the name must begin with a letter")
    for character in name:
        if character in NOT_IN_NAMES or character == " " or not character.isprintable():
            raise Refusal(f"resource: a name cannot contain {character!r}; use _ instead")
    return name


def _value(fields: dict[str, str], kind: str) -> float | str:
    if "value" not in fields:
        raise Refusal(f"value: it is missing, and a {kind} needs one")
    text = fields["value"]
    if kind == "text":
        if len(text) > TEXT_LIMIT:
            raise Refusal(f"value: a text must be shorter than {TEXT_LIMIT + 1} characters")
        return text
    if (value := number(text.strip())) is None:
        raise Refusal(f"value: {text[:40]!r} is not a number; write it like 12 or 0.8, unitless")
    return value


def _flag(fields: dict[str, str], name: str) -> bool:
    """A YAML library writes yes and no as true and false."""
    if (text := fields.get(name, "").lower()) in ("true", "false"):
        return text == "true"
    return bool(_choice(fields, name, ("yes", "no"), "no") == "yes")


def _choice(fields: dict[str, str], name: str, choices: tuple[str, ...], default: str = "") -> Any:
    text = fields.get(name) or default
    if text.lower() not in choices:
        fault = f"{text[:40]!r} is not known" if text else "it is missing"
        raise Refusal(f"{name}: {fault}; write {', '.join(choices[:-1])} or {choices[-1]}")
    return text.lower()
