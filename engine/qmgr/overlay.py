"""What qmgr and hooks have made of the cluster, kept in `state/` and laid over its files."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from engine.model.base import Record, Refusal
from engine.model.manage import Kind
from engine.model.partitions import Partition
from engine.qmgr import schema
from engine.runtime.hub import Hub
from engine.store import Shelf


class Entry(Record, frozen=True):
    attributes: dict[str, str] = {}  # noqa: RUF012
    origins: dict[str, str] = {}  # noqa: RUF012 (who set each attribute)
    creator: str = ""  # of an object that cluster.db does not have
    deleter: str = ""  # of one that it has
    local: bool = False  # a created node that is a share of the head's machine


UNTOUCHED = Entry()


class Overlay:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.partitions: dict[str, Partition] = {}  # as cluster.db has them
        self.default_partition = Partition("")
        self._shelves = {
            kind: Shelf(hub.store, f"qmgr_{kind}s", Entry) for kind in schema.ATTRIBUTES
        }

    def entries(self, kind: Kind) -> dict[str, Entry]:
        return self._shelves[kind].items

    def get(self, kind: Kind, name: str = "") -> Entry:
        """The server's name is empty."""
        return self.entries(kind).get(name, UNTOUCHED)

    def put(self, kind: Kind, name: str, entry: Entry) -> None:
        if entry == UNTOUCHED and name in self.entries(kind):
            self._shelves[kind].remove(name)
        elif entry != self.get(kind, name):
            self._shelves[kind].put(name, entry)

    def is_configured(self, kind: Kind, name: str) -> bool:
        """Whether it would be there without the overlay."""
        if kind == "node":
            return name in self._hub.config.hosts
        if kind == "queue":
            return name in self.partitions
        return kind == "server" or name in schema.RESOURCE_TYPES

    def exists(self, kind: Kind, name: str) -> bool:
        entry = self.get(kind, name)
        return bool(entry.creator) or (self.is_configured(kind, name) and not entry.deleter)

    def created(self, kind: Kind) -> list[str]:
        return [
            name
            for name, entry in self.entries(kind).items()
            if entry.creator and not self.is_configured(kind, name)
        ]

    def resource_type(self, name: str) -> str | None:
        if entry := self.entries("resource").get(name):
            return entry.attributes["type"]
        return schema.RESOURCE_TYPES.get(name)

    def type_of(self, kind: Kind, attribute: str) -> str:
        """Of an attribute that is spelled as in the schema. An unknown resource has no type."""
        name, _, resource = attribute.partition(".")
        declared = schema.ATTRIBUTES[kind][name]
        if declared not in ("resources", "resource_limits"):
            return declared
        found = self.resource_type(resource) or ""
        return found if declared == "resources" else found and "limits"

    def reconfigure(self) -> None:
        """Once cluster.db has what was created, or lacks what was deleted, it decides again."""
        self.partitions = {partition.name: partition for partition in self._hub.config.partitions}
        defaults = (partition for partition in self.partitions.values() if partition.default)
        self.default_partition = next(defaults, Partition(""))
        kinds: tuple[Kind, ...] = ("node", "queue")
        with suppress(Refusal):  # on a full disk the edit takes effect all the same
            for kind in kinds:
                for name, entry in list(self.entries(kind).items()):
                    if self.is_configured(kind, name):
                        self.put(kind, name, replace(entry, creator=""))
                    else:
                        self.put(kind, name, replace(entry, deleter=""))
