"""The lines that PBS's server logs about a manager's request."""

from __future__ import annotations

from engine.model.base import Caller
from engine.runtime.hub import Hub
from engine.runtime.server_log import ADMIN


def log_request(hub: Hub, caller: Caller, kind: str, name: str, action: str) -> None:
    hub.log.write(ADMIN, kind, name, f"{action} at request of {caller.user}@{hub.host}")
