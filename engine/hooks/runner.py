"""Follows the hooks table, and sees that each hook runs when its events come."""

from __future__ import annotations

from msgspec.structs import replace

from engine.hooks.gates import EVENTS, Gates
from engine.hooks.job_events import JobEvents
from engine.hooks.roster import Roster
from engine.hooks.runs import Run, Runs
from engine.hooks.timed import TimedHooks
from engine.model.base import Caller
from engine.model.hook_messages import AgentStarted, ExpectHooks, HostLine, HostLook, Sight
from engine.model.hooks import Hook, HookHistory, HookRun, ReadRun, RunHook, RunReport
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles

# Python's own start is kept out of the way of the head's, and of the console's first screen.
WARM_AFTER_SECONDS = 0.3


class HookRunner(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._roster = Roster(hub)
        self._runs = Runs(hub)
        self._timed = TimedHooks(hub, self._roster, self._runs, self.spawn)
        self._gates = Gates(hub, self._roster, self._runs)
        hub.job_hooks = JobEvents(hub, self._roster, self._runs)
        hub.within_run = self._within_run

    async def start(self) -> None:
        table, history = self.hub.tables.hooks, self._runs.history
        await history.load(list(table.rows))
        self._roster.update()
        self._gates.install()
        for name, hook in list(table.rows.items()):
            table.amend(name, warning=self._roster.warning(hook), recent=history.recent(name))
            self._timed.restart(name)
        table.listeners.append(self._changed)
        self._warming = self.hub.clock.call_later(WARM_AFTER_SECONDS, self._warm)

    async def stop(self) -> None:
        self.hub.tables.hooks.listeners.remove(self._changed)
        self._warming.cancel()
        self._timed.stop()
        await super().stop()
        await self._runs.sandbox.close()

    def joined(self, host: str) -> None:
        if any(event.startswith("exec") for event in self._roster):
            self.hub.agents.send(ExpectHooks(host))

    def _warm(self) -> None:
        if any(not event.startswith("exec") for event in self._roster):
            self._runs.sandbox.warm()

    def _changed(self, old: Hook | None, new: Hook | None) -> None:
        if old and new and _definition(old) == _definition(new):
            return
        self._roster.update()
        self._gates.install()
        if old and not new:
            self._runs.withdraw(old.name, "deleted")
            self._runs.history.hide(old.name)
            self._timed.forget(old.name)
        if new:
            if old and old.enabled and not new.enabled:
                self._runs.withdraw(new.name, "disabled")
            self.hub.tables.hooks.amend(new.name, warning=self._roster.warning(new))
            if not old or self._timing(old) != self._timing(new):
                self._timed.restart(new.name)
            self._warm()
            for host in self.hub.agents.peers:
                self.joined(host)

    def _timing(self, hook: Hook) -> object:
        return hook.generation, bool(self._timed.events(hook))

    def _within_run(self, caller: Caller, id: str) -> Caller:
        """Only a manager's word is taken for more than giving rights up. Another user's request
        from inside a request hook can neither skip that hook nor be let start it again."""
        if not (run := self._runs.active.get(id)):
            return caller
        order = run.order
        loops = not caller.manager and any(event in EVENTS.values() for _, event in run.chain)
        caller = replace(caller, read_only=caller.read_only or order.dry or loops)
        return replace(caller, hook=order.hook.name, hook_run=id) if caller.manager else caller

    @handles(RunHook)
    async def run_by_hand(self, caller: Caller, request: RunHook) -> RunReport:
        parent = self._runs.active.get(caller.hook_run)
        return await self._timed.by_hand(request, parent.chain if parent else frozenset())

    @handles(HookHistory)
    async def history(self, caller: Caller, request: HookHistory) -> list[HookRun]:
        return await self._runs.history.runs(request.hook, request.limit)

    @handles(ReadRun)
    def read_run(self, caller: Caller, request: ReadRun) -> RunReport:
        return self._runs.history.report(request.id)

    @handles(AgentStarted)
    def agent_started(self, message: AgentStarted) -> None:
        if message.host in self.hub.tables.hosts.rows:
            self.spawn(self._timed.host_started(message.host))

    @handles(HostLook)
    async def host_look(self, question: HostLook) -> Sight:
        run = self._run_on(question)
        return await run.reader.look(question.look) if run else Sight(error="the run is over")

    @handles(HostLine)
    def host_line(self, message: HostLine) -> None:
        if run := self._run_on(message):
            run.transcript.say(message.line)

    def _run_on(self, message: HostLook | HostLine) -> Run | None:
        run = self._runs.active.get(message.run)
        return run if run and run.order.occasion.host == message.host else None


def _definition(hook: Hook) -> object:
    """The runner's own fields change with every run, and are left out."""
    return hook.enabled, hook.imported, hook.events, hook.order, hook.generation
