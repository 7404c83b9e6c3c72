"""qmgr's directives as requests. The console and hooks change the same objects through them."""

from __future__ import annotations

from typing import Literal

from engine.model.base import Change, Link, Record, Request

Verb = Literal["create", "set", "unset", "delete"]
Kind = Literal["server", "queue", "node", "resource"]

PAST = {"create": "created", "set": "set", "unset": "unset", "delete": "deleted"}
TABLES = {"queue": "partitions", "node": "hosts"}


class Assignment(Record, frozen=True):
    attribute: str  # as `comment` or `resources_available.ncpus`
    value: str = ""
    operator: Literal["=", "+=", "-="] = "="

    def __str__(self) -> str:
        return f"{self.attribute}{self.operator}{self.value}" if self.value else self.attribute


def _summary(verb: Verb, kind: str, name: str, assignments: tuple[Assignment, ...]) -> str:
    return " ".join(filter(None, [PAST[verb], kind, name, ", ".join(map(str, assignments))]))


class ManageHook(Change[None], frozen=True):
    verb: Verb
    name: str
    assignments: tuple[Assignment, ...] = ()

    def summary(self, reply: None) -> str:
        return _summary(self.verb, "hook", self.name, self.assignments)

    def subject(self, reply: None) -> Link:
        return Link("hooks", self.name)


class Manage(Change[None], frozen=True):
    verb: Verb
    kind: Kind
    name: str
    assignments: tuple[Assignment, ...] = ()

    def summary(self, reply: None) -> str:
        return _summary(self.verb, self.kind, self.name, self.assignments)

    def subject(self, reply: None) -> Link | None:
        return Link(TABLES[self.kind], self.name) if self.kind in TABLES else None


class PbsObject(Record, frozen=True):
    name: str
    attributes: tuple[tuple[str, str], ...]  # as `qmgr` lists them


class Inspect(Request[list[PbsObject]], frozen=True):
    """The object of that name, or all of the kind."""

    kind: Kind
    name: str = ""
    # Only what a directive can set again, with a list as one pair for each item.
    definition: bool = False
