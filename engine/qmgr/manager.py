"""Carries out a directive on a node, a queue, a resource or the server: all of it, or none."""

from __future__ import annotations

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.manage import Assignment, Kind, Manage
from engine.qmgr import rules, schema, values
from engine.qmgr.audit import log_directive
from engine.qmgr.census import Census
from engine.qmgr.errors import EXISTS, UNKNOWN, Error
from engine.qmgr.inspector import Inspector
from engine.qmgr.overlay import Entry, Overlay
from engine.qmgr.publisher import Publisher
from engine.runtime.hub import Hub

VALUE_LIMIT = 1 << 16
# An empty value unsets any other attribute; these must go on hiding the list in cluster.db.
KEPT_EMPTY = ("acl_users", "acl_groups")


class Manager:
    def __init__(
        self, hub: Hub, overlay: Overlay, census: Census, inspector: Inspector, publisher: Publisher
    ) -> None:
        self._hub = hub
        self._overlay = overlay
        self._census = census
        self._inspector = inspector
        self._publisher = publisher

    def manage(self, caller: Caller, request: Manage) -> None:
        if request.kind == "server":
            request = replace(request, name="")
        kind, name, overlay = request.kind, request.name, self._overlay
        who = caller.actor
        self._check_target(request)
        old = overlay.get(kind, name)
        if request.verb == "delete":
            new = self._deleted(kind, name, who)
        else:
            start = self._created(caller, request, who) if request.verb == "create" else old
            new = self._assigned(start, request, who)
            attributes = self._inspector.defined(kind, name) | new.attributes
            rules.check(overlay, request, old.attributes, attributes)
        overlay.put(kind, name, new)
        log_directive(self._hub, caller, request)
        self._publish(request, old.attributes.get("queue") != new.attributes.get("queue"))

    def _check_target(self, request: Manage) -> None:
        kind, name = request.kind, request.name
        if request.verb == "delete" and request.assignments:
            raise Error.INVALID()  # as `delete node n1 n2`, which lacks a comma
        if kind == "server":
            if request.verb in ("create", "delete"):
                raise Error.INVALID()
        elif request.verb == "create":
            if self._overlay.exists(kind, name):
                raise EXISTS[kind]()
        elif not self._overlay.exists(kind, name):
            raise UNKNOWN[kind]()
        elif kind == "resource" and name in schema.RESOURCE_TYPES:
            raise Error.INVALID()

    def _created(self, caller: Caller, request: Manage, who: str) -> Entry:
        """What cluster.db has is only brought back."""
        if self._overlay.is_configured(request.kind, request.name):
            return Entry()
        rules.check_name(request.kind, request.name)
        if request.kind == "node":
            return Entry(creator=who, local=self.would_be_local(request))
        if request.kind == "resource":
            return Entry({"type": "string"}, {"type": who}, who)
        if caller.hook:
            return Entry({"queue_type": "Execution"}, {"queue_type": who}, who)
        return Entry(creator=who)

    def would_be_local(self, request: Manage) -> bool:
        """A new node is a share of the head's machine if all hosts are, or if that is its Mom."""
        hosts = self._hub.config.hosts.values()
        return all(host.local for host in hosts) or self._hub.is_here(machine_of(request))

    def _deleted(self, kind: Kind, name: str, who: str) -> Entry:
        if self._is_busy(kind, name):
            raise Error.RESOURCE_BUSY() if kind == "resource" else Error.BUSY()
        if kind == "resource":
            for user_kind, user, attribute in rules.uses(self._overlay, name):
                entry = self._overlay.get(user_kind, user)
                self._overlay.put(user_kind, user, _with(entry, attribute, None, who))
        return Entry(deleter=who if self._overlay.is_configured(kind, name) else "")

    def _is_busy(self, kind: Kind, name: str) -> bool:
        tables, overlay = self._hub.tables, self._overlay
        if kind == "resource":
            return any(p.name == name and p.holders for p in tables.resources.rows.values())
        if kind == "queue":
            return self._census.states(name).total() > 0 or any(
                overlay.get("node", node).attributes.get("queue") == name
                for node in tables.hosts.rows
            )
        return (
            tables.hosts.rows[name].slots_used > 0
            or any(name in job.hosts for job in self._census.running.values())
            or any(name in reservation.slots for reservation in tables.reservations.rows.values())
        )

    def _assigned(self, entry: Entry, request: Manage, who: str) -> Entry:
        defined = self._inspector.defined(request.kind, request.name)
        for assignment in request.assignments:
            attribute = schema.spelled(request.kind, assignment.attribute)
            if attribute is None:
                raise Error.UNDEFINED()
            if schema.ATTRIBUTES[request.kind][attribute.partition(".")[0]] == "read_only":
                raise Error.READ_ONLY(attribute)
            if request.verb == "unset":
                for name in self._unset(request.kind, attribute, entry):
                    entry = _with(entry, name, None, who)
            else:
                old = (defined | entry.attributes).get(attribute, "")
                value = self._value(request.kind, replace(assignment, attribute=attribute), old)
                kept = value if value or attribute in KEPT_EMPTY else None
                entry = _with(entry, attribute, kept, who)
        return entry

    def _unset(self, kind: Kind, attribute: str, entry: Entry) -> list[str]:
        """`resources_max` stands for all of its resources."""
        if "." in attribute:
            self._type(kind, attribute)
        if (kind, attribute) == ("resource", "type"):
            raise Error.INVALID()
        return [name for name in entry.attributes if attribute in (name, name.partition(".")[0])]

    def _type(self, kind: Kind, attribute: str) -> str:
        found = self._overlay.type_of(kind, attribute)
        if not found:
            raise Error.UNKNOWN_RESOURCE(attribute)
        name, dot, _ = attribute.partition(".")
        if dot and not schema.ATTRIBUTES[kind][name].startswith(("resources", "resource_limits")):
            raise Error.UNDEFINED()
        return found

    def _value(self, kind: Kind, assignment: Assignment, old: str) -> str:
        attribute = assignment.attribute
        value_type = self._type(kind, attribute)
        try:
            value = values.assigned(value_type, old, assignment.operator, assignment.value)
        except (ValueError, OverflowError) as error:
            raise Error.BAD_VALUE(attribute if "." in attribute else "") from error
        if len(value) > VALUE_LIMIT:
            text = f"the value of {attribute} is longer than {VALUE_LIMIT:,} characters"
            raise Refusal(text, Error.BAD_VALUE.code)
        return value

    def _publish(self, request: Manage, queue_changed: bool) -> None:
        """No more than changed: a hook may set an attribute on each of a thousand nodes."""
        publisher = self._publisher
        if request.kind == "resource":
            publisher.everything()
        elif request.kind != "node":
            publisher.server()
        elif request.verb == "delete":
            publisher.partitions()
            publisher.remove_host(request.name)
        else:
            publisher.host(request.name)
            if request.verb == "create" or queue_changed:
                publisher.partitions()


def machine_of(request: Manage) -> str:
    moms = [a.value for a in request.assignments if a.attribute.lower() == "mom"]
    return moms[-1] if moms else request.name


def _with(entry: Entry, attribute: str, value: str | None, who: str) -> Entry:
    if entry.attributes.get(attribute) == value:
        return entry
    attributes, origins = dict(entry.attributes), dict(entry.origins)
    if value is None:
        del attributes[attribute], origins[attribute]
    else:
        attributes[attribute], origins[attribute] = value, who
    return replace(entry, attributes=attributes, origins=origins)
