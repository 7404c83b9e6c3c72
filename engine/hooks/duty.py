"""Runs `execjob_*` and `exechost_*` hooks on this machine, as the head asks."""

from __future__ import annotations

from engine.hooks.sandbox import Sandbox
from engine.model.base import Refusal
from engine.model.hook_messages import (
    AgentStarted,
    Ending,
    ExpectHooks,
    HostLine,
    HostLook,
    Look,
    RunHookThere,
    Sight,
)
from engine.runtime.agent import Agent, Duty
from engine.runtime.service import handles


class HookDuty(Duty):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._sandbox = Sandbox(agent.folder, agent.machine, agent.clock, builtin=True)
        self._served: set[str] = set()

    async def stop(self) -> None:
        await super().stop()
        await self._sandbox.close()

    def joined(self, host: str) -> None:
        if host not in self._served:
            self._served.add(host)
            self.agent.head.send(AgentStarted(host))

    @handles(ExpectHooks)
    def expect(self, message: ExpectHooks) -> None:
        self._sandbox.warm()

    @handles(RunHookThere)
    async def run(self, question: RunHookThere) -> Ending:
        head, host, run = self.agent.head, question.host, question.order.run

        async def look(wanted: Look) -> Sight:
            try:
                return await head.ask(HostLook(host, run, wanted))
            except Refusal as refusal:
                return Sight(error=str(refusal))

        return await self.spawn(
            self._sandbox.run(
                question.order, look, lambda line: head.send(HostLine(host, run, line))
            )
        )
