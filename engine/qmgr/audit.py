"""The lines that PBS's server logs about a manager's request."""

from __future__ import annotations

from engine.model.base import Caller
from engine.model.manage import PAST, Manage
from engine.runtime.hub import Hub
from engine.runtime.server_log import ADMIN

CLASSES = {"server": "Svr", "queue": "Que", "node": "Node", "resource": "Resc"}


def log_request(hub: Hub, caller: Caller, kind: str, name: str, action: str) -> None:
    hub.log.write(ADMIN, kind, name, f"{action} at request of {caller.user}@{hub.host}")


def log_directive(hub: Hub, caller: Caller, request: Manage) -> None:
    kind, name = CLASSES[request.kind], request.name or hub.log.server
    lead = f"attributes {'unset' if request.verb == 'unset' else 'set'}: "
    action = PAST[request.verb] if request.verb in ("create", "delete") else lead
    log_request(hub, caller, kind, name, action)
    for assignment in request.assignments:
        text = f"{lead}{assignment.attribute} {assignment.operator[0]} {assignment.value}"
        hub.log.write(ADMIN, kind, name, text)
