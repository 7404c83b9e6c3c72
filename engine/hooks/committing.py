"""Makes an accepted run's changes, at the door like anyone's. One that fails stops no other."""

from __future__ import annotations

import asyncio
import os
from typing import Any, TypeVar

from msgspec.structs import replace

from engine.hooks import amending
from engine.hooks.amending import edits, pieces
from engine.model.base import Refusal, Request
from engine.model.hook_messages import Delta, Order
from engine.model.hooks import Edit
from engine.model.hosts import Drain, Undrain
from engine.model.job_requests import (
    Alter,
    Cancel,
    Hold,
    JobAction,
    Move,
    Release,
    Requeue,
    Reserve,
    Unreserve,
)
from engine.model.manage import Assignment, Manage
from engine.runtime.hub import Hub

T = TypeVar("T")

# What an agent may say of its own host. The others decide which jobs it gets.
HOSTS_OWN = ("state", "comment", "resources_available")


class Committer:
    """For one run."""

    def __init__(self, hub: Hub, order: Order) -> None:
        self._hub = hub
        self._order = order
        self._caller = replace(hub.caller, hook=order.hook.name, hook_run=order.run)

    async def commit(self, delta: Delta) -> list[Edit]:
        await asyncio.sleep(0)  # each change waits for the disk, so others get a turn between
        if objection := self._objection(delta):
            return edits(delta, objection)
        if self._order.dry:
            return edits(delta)
        if delta.kind == "node" and delta.verb == "set" and "Manage" not in self._hub.door.kinds:
            return await self._drain(delta)
        if delta.verb == "set" and (delta.kind == "job" or None in delta.new.values()):
            return await self._piecemeal(delta)
        made = await self._attempt(delta)
        if delta.verb == "set" and len(made) > 1 and made[0].error:
            return await self._piecemeal(delta)
        return made

    def _objection(self, delta: Delta) -> str:
        host = self._order.occasion.host
        if not host:
            return ""
        if delta.kind == "job" and delta.verb in ("set", "delete", "rerun"):
            subject = self._order.occasion.job
            job = self._hub.tables.jobs.rows.get(delta.name)
            if (subject and subject.id == delta.name) or (job and host in job.hosts):
                return ""
        elif (delta.kind, delta.verb, delta.name) == ("node", "set", host):
            if all(key.partition(".")[0] in HOSTS_OWN for key in delta.new):
                return ""
            return f"a hook on a host may set only its {', '.join(HOSTS_OWN)}"
        return f"a hook on {host} may change only that host and the jobs on it"

    async def _piecemeal(self, delta: Delta) -> list[Edit]:
        return [edit for piece in pieces(delta) for edit in await self._attempt(piece)]

    async def _attempt(self, delta: Delta) -> list[Edit]:
        try:
            request = self._request(delta)
            reply = await self._ask(request)
        except Refusal as refusal:
            return edits(delta, str(refusal).strip())
        if isinstance(reply, list):
            return edits(delta, next((outcome.error for outcome in reply if outcome.error), ""))
        return edits(replace(delta, name=reply) if isinstance(reply, str) else delta)

    async def _ask(self, request: Request[T]) -> T:
        return await self._hub.door.ask(self._caller, request)

    def _request(self, delta: Delta) -> Request[Any]:
        match delta.kind, delta.verb:
            case "job", "submit":
                return amending.new_submit(delta, os.environ.get("PATH", os.defpath))
            case "job", _:
                return _job_action(delta)
            case "resv", "submit":
                now = self._hub.clock.time()
                return amending.reserve_with(Reserve("", now, now), delta)
            case "resv", "delete":
                return Unreserve(delta.name)
            case ("server" | "queue" | "node") as kind, ("create" | "set" | "delete") as verb:
                given = tuple(Assignment(key, value) for key, value in delta.new.items() if value)
                if verb == "set" and not given:
                    return Manage("unset", kind, delta.name, tuple(map(Assignment, delta.new)))
                return Manage(verb, kind, delta.name, given)
        raise Refusal("it cannot be changed; delete it and submit another")

    async def _drain(self, delta: Delta) -> list[Edit]:
        """Another scheduler's node can be drained with a reason, and brought back."""
        own = {key: delta.new[key] for key in ("state", "comment") if key in delta.new}
        others = replace(delta, new={k: v for k, v in delta.new.items() if k not in own})
        row = self._hub.tables.hosts.rows.get(delta.name)
        offline = own["state"] == "offline" if "state" in own else bool(row and row.drained)
        error = ""
        try:
            if own and offline:
                reason = own.get("comment") or f"offlined by hook '{self._caller.hook}'"
                await self._ask(Drain(delta.name, reason))
            elif "state" in own:
                await self._ask(Undrain(delta.name))
            elif own.get("comment"):
                error = "here only an offline node has a comment"
        except Refusal as refusal:
            error = str(refusal)
        refused = "here a hook can set only a node's state and comment"
        return edits(replace(delta, new=own), error) + edits(others, refused)


def _job_action(delta: Delta) -> JobAction:
    ids = (delta.name,)
    if delta.verb != "set":
        return Cancel(ids) if delta.verb == "delete" else Requeue(ids)
    if "Hold_Types" in delta.new:
        return Release(ids) if delta.new["Hold_Types"] in (None, "n") else Hold(ids)
    if "queue" in delta.new:
        return Move(ids, delta.new["queue"] or "")
    return amending.alter_with(Alter(ids), delta)
