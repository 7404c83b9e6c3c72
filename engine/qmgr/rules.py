"""What must hold of an object as a whole, beyond the type of each value."""

from __future__ import annotations

import re

from engine.model.base import Refusal
from engine.model.manage import Kind, Manage
from engine.model.resources import EVERYWHERE
from engine.qmgr import schema, values
from engine.qmgr.errors import Error
from engine.qmgr.overlay import Overlay
from engine.qmgr.publisher import SLOTS

Attributes = dict[str, str]

SLOT_LIMIT = 65_536
HOST_NAME = r"[A-Za-z0-9][A-Za-z0-9._:-]*"
# The shape of a name, its longest length, and the error for a longer one.
NAMES = {
    "node": (r"[A-Za-z0-9][A-Za-z0-9._\[\]-]*", 64, Error.LONG_NODE_NAME),
    "queue": (r"[A-Za-z][A-Za-z0-9._-]*", 15, Error.LONG_QUEUE_NAME),
    "resource": (r"[A-Za-z][A-Za-z0-9_-]*", 64, Error.BAD_VALUE),
}


def check_name(kind: Kind, name: str) -> None:
    shape, longest, too_long = NAMES[kind]
    if len(name) > longest:
        raise too_long()
    if not re.fullmatch(shape, name) or (kind, name) == ("node", EVERYWHERE):
        raise Refusal(f"{name!r} cannot be the name of a {kind}", Error.INVALID.code)


def check(overlay: Overlay, request: Manage, old: Attributes, new: Attributes) -> None:
    named = {schema.spelled(request.kind, a.attribute) for a in request.assignments}
    for attribute in ("queue", "default_queue"):
        queue = new.get(attribute) if attribute in named and request.verb != "unset" else None
        if queue and not overlay.exists("queue", queue):
            raise Error.UNKNOWN_QUEUE()
    if request.kind == "node":
        _check_node(new, "Mom" in named)
    elif request.kind == "server":
        _check_server(new)
    elif request.kind == "resource":
        _check_flag(request.name, new["type"], new["flag"])
        if old and old["type"] != new["type"] and uses(overlay, request.name):
            raise Error.RESOURCE_BUSY()
    elif new.get("enabled") == "True" and (
        "queue_type" not in new
        or (new["queue_type"] == "Route" and "route_destinations" not in new)
    ):
        raise Error.INCOMPLETE_QUEUE()


def uses(overlay: Overlay, resource: str) -> list[tuple[Kind, str, str]]:
    """Each attribute that names the resource, after the kind and name of its object."""
    return [
        (kind, name, attribute)
        for kind in schema.ATTRIBUTES
        for name, entry in overlay.entries(kind).items()
        for attribute in entry.attributes
        if attribute.partition(".")[2] == resource
    ]


def _check_node(attributes: Attributes, new_mom: bool) -> None:
    if not 0 <= int(attributes.get(SLOTS) or 0) <= SLOT_LIMIT:
        raise Error.BAD_VALUE(SLOTS)
    if new_mom and not re.fullmatch(HOST_NAME, attributes["Mom"]):
        raise Error.BAD_HOST()


def _check_server(attributes: Attributes) -> None:
    if int(attributes["log_events"]) < 0:
        raise Error.BAD_VALUE()
    for role in ("managers", "operators"):
        for entry in values.items(attributes.get(role, "")):
            if not re.fullmatch(r"[^@\s]+@[^@\s]+", entry):
                raise Error.BAD_HOST()


def _check_flag(name: str, kind: str, flag: str) -> None:
    flags, on = set(flag), f'on resource "{name}"'
    if flags >= set("ri"):
        fault = f"flag 'i' and 'r' {on}"
    elif flags & set("nf") and "h" not in flags:
        fault = f"flag '{'n' if 'n' in flags else 'f'}' without 'h' {on}"
    elif flags >= set("nf"):
        fault = f"flag 'n' and 'f' {on}"
    elif flags & set("nfq") and kind not in values.NUMERIC:
        fault = f"flag 'n', 'f', or 'q' {on} which is type string, string_array, or boolean"
    else:
        return
    raise Refusal(f"Erroneous to have {fault}.", Error.BAD_VALUE.code)
