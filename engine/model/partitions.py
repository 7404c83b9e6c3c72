"""Partitions, with every value resolved, and who may use them."""

from __future__ import annotations

from typing import ClassVar

from engine.model.base import Record, Request, Row


class Setting(Record, frozen=True):
    """A value as people read it, and where it came from, as `cluster.db:12 (compute)`."""

    name: str
    value: str
    origin: str


class Partition(Row, frozen=True):
    table: ClassVar[str] = "partitions"

    name: str
    default: bool = False
    members: tuple[str, ...] = ()  # hosts
    users: tuple[str, ...] = ()  # a denial keeps its `!`
    groups: tuple[str, ...] = ()
    sched_policy: str = ""
    default_priority: int | None = None
    priority_limit: int | None = None
    pref_comm: tuple[str, ...] = ()
    filesystems: tuple[str, ...] = ()
    children: tuple[str, ...] = ()  # the partitions that it lists as members
    settings: tuple[Setting, ...] = ()
    warnings: tuple[str, ...] = ()
    closed: str = ""  # why it takes no new job
    stopped: bool = False  # it takes jobs but starts none
    default_limit: float | None = None
    max_limit: float | None = None
    origin: str = ""  # who made it, if not cluster.db
    building_block: bool = False  # PSE_PARTITIONS omits it: it is `closed`, and only for nesting

    @property
    def key(self) -> str:
        return self.name


class Decision(Record, frozen=True):
    allowed: bool
    rule: str


class Access(Request[dict[str, Decision]], frozen=True):
    """May `user` run here? By partition: the one named, or all. Groups default to the user's."""

    user: str
    partition: str = ""
    groups: tuple[str, ...] | None = None
