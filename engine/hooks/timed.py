"""Hooks that nobody waits for: `periodic`, `exechost_periodic` and `exechost_startup`."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from engine.hooks import fail_actions
from engine.hooks.roster import Roster
from engine.hooks.runs import Chain, Runs
from engine.model.base import Refusal
from engine.model.hook_messages import Occasion
from engine.model.hooks import Hook, RunHook, RunReport
from engine.runtime.clock import Timer
from engine.runtime.hub import Hub
from engine.runtime.server_log import DEBUG3

TIMED = ("periodic", "exechost_periodic")
ON_HOSTS = ("exechost_periodic", "exechost_startup")
BY_HAND = ("periodic", *ON_HOSTS)
WORST_FIRST = ("error", "timeout", "rejected", "accepted")

Spawn = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


class TimedHooks:
    def __init__(self, hub: Hub, roster: Roster, runs: Runs, spawn: Spawn) -> None:
        self._hub = hub
        self._roster = roster
        self._runs = runs
        self._spawn = spawn
        self._timers: dict[str, Timer] = {}
        # By hook and host: a hook never runs twice at once in one place.
        self._turns: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    def restart(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
        hook = self._hub.tables.hooks.rows.get(name)
        if hook and self.events(hook):
            self._arm(name, self._hub.clock.monotonic() + hook.freq)
        else:
            self._hub.tables.hooks.amend(name, next_run=None)

    def forget(self, name: str) -> None:
        """A new hook of this name does not wait for a run of the deleted one."""
        self.restart(name)
        for key in [key for key in self._turns if key[0] == name]:
            del self._turns[key]

    def stop(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()

    def events(self, hook: Hook) -> list[str]:
        return [event for event in self._roster.firing(hook) if event in TIMED]

    async def host_started(self, host: str) -> None:
        for hook in self._roster.hooks("exechost_startup"):
            report = await self._run(hook.name, Occasion("exechost_startup", host))
            if report.run.outcome != "accepted":
                break

    async def by_hand(self, request: RunHook, chain: Chain) -> RunReport:
        """Also a disabled hook, so that it can be tried before it is trusted."""
        hook = self._find(request.name)
        if not hook.imported:
            raise Refusal(f"hook {hook.name} has no script; import one with qmgr")
        wanted = ON_HOSTS if request.host else BY_HAND
        event = next((e for e in wanted if e in hook.events and not self._roster.obstacle(e)), "")
        if not event:
            raise Refusal(
                f"hook {hook.name} has none of the events that can be run "
                f"{'on a host' if request.host else 'by hand'}: {', '.join(wanted)}"
            )
        if (hook.name, event) in chain:
            raise Refusal(f"hook {hook.name} cannot be run from inside a run of its own")
        places = [host for host in self._places(event) if request.host in ("", host)]
        if not places:
            raise Refusal(f"there is no link to {request.host or 'any host'}")
        runs = (self._run(hook.name, Occasion(event, h), request.dry, chain) for h in places)
        reports: list[RunReport] = await asyncio.gather(*map(self._spawn, runs))
        return min(reports, key=lambda report: WORST_FIRST.index(report.run.outcome))

    def _find(self, name: str) -> Hook:
        if hook := self._hub.tables.hooks.rows.get(name):
            return hook
        raise Refusal(f"there is no hook {name}")

    def _arm(self, name: str, due: float) -> None:
        clock = self._hub.clock
        wait = due - clock.monotonic()
        self._timers[name] = clock.call_later(wait, lambda: self._tick(name, due))
        self._hub.tables.hooks.amend(name, next_run=clock.time() + wait)

    def _tick(self, name: str, due: float) -> None:
        hook = self._find(name)
        missed = max(0, (self._hub.clock.monotonic() - due) // hook.freq)
        self._arm(name, due + (missed + 1) * hook.freq)
        for event in self.events(hook):
            for host in self._places(event):
                self._spawn(self._on_tick(name, Occasion(event, host)))

    def _places(self, event: str) -> list[str]:
        hub = self._hub
        if event == "periodic":
            return [""]  # the head
        return [host for host in hub.tables.hosts.rows if host in hub.agents.peers]

    async def _on_tick(self, name: str, occasion: Occasion) -> None:
        if name not in self._timers or self._turns[name, occasion.host].locked():
            return  # it was stopped meanwhile, or its last run here is still going
        await self._run(name, occasion)
        hook = self._hub.tables.hooks.rows.get(name)
        if hook and hook.next_run and not occasion.host:
            self._hub.log.write(DEBUG3, "Hook", name, f"will run on {time.ctime(hook.next_run)}")

    async def _run(
        self, name: str, occasion: Occasion, dry: bool = False, chain: Chain = frozenset()
    ) -> RunReport:
        async with self._turns[name, occasion.host]:
            hook = self._find(name)
            result = await self._runs.run(hook, occasion, chain=chain, dry=dry)
        await fail_actions.take(self._hub, hook, result)
        return result.report
