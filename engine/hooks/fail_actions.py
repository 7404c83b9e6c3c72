"""A hook's `fail_action`: what becomes of a host on which it breaks, and on which it recovers."""

from __future__ import annotations

from msgspec.structs import replace

from engine.hooks.runs import Result
from engine.model.base import Refusal
from engine.model.hooks import Hook
from engine.model.hosts import Drain, Undrain
from engine.qmgr.hook_attributes import FAIL_ACTIONS
from engine.runtime.hub import Hub
from engine.runtime.server_log import ERROR

REASON_START, REASON_END = "offlined by hook '", "' due to hook error"


async def take(hub: Hub, hook: Hook, result: Result) -> None:
    """What an operator drained is left as it is. A lost link is no fault of the hook's."""
    run = result.report.run
    host = hub.tables.hosts.rows.get(run.host)
    if not host or run.dry or result.withdrawn or run.host not in hub.agents.peers:
        return
    actions = [action for action in hook.fail_action if run.event in FAIL_ACTIONS[action]]
    ours = (
        host.drained and host.reason.startswith(REASON_START) and host.reason.endswith(REASON_END)
    )
    caller = replace(hub.caller, hook=hook.name, hook_run=run.id)
    try:
        if run.outcome in ("error", "timeout") and "offline_vnodes" in actions and not host.drained:
            await hub.door.ask(caller, Drain(host.name, REASON_START + hook.name + REASON_END))
        elif run.outcome == "accepted" and "clear_vnodes_upon_recovery" in actions and ours:
            await hub.door.ask(caller, Undrain(host.name))
    except Refusal as refusal:
        hub.log.write(ERROR, "Hook", hook.name, f"fail_action on {host.name} failed: {refusal}")
