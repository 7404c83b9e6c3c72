"""The duty to keep jobs: it stands between the head and the machine's keeper."""

from __future__ import annotations

import asyncio
from typing import Any, TypeVar

from engine.farmd import keeper_link, output
from engine.farmd.gpus import GpuWatch
from engine.farmd.keeper_link import KeeperLink
from engine.farmd.reset import reset_dpu
from engine.keeper.home import Home
from engine.keeper.messages import Attach, Detach, FindStrangers, ListRunning, Sample
from engine.model.base import Message, Question, Refusal
from engine.model.keeping import (
    ExpireOutput,
    Forget,
    Gpus,
    Launch,
    Output,
    ReadOutput,
    Recall,
    ResetDpu,
    Steer,
    Usage,
)
from engine.model.parts import Charge, DescribeRun, RunPart, SteerParts
from engine.runtime.agent import Agent, Duty, Share
from engine.runtime.service import handles, log

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 5.0


class JobDuty(Duty):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._home = Home(agent.folder, agent.machine)
        self._keeper: KeeperLink | None = None
        self._gpus = GpuWatch(agent.clock, self._find_strangers, self._send_gpus)
        self._hosts: set[str] = set()  # joined, and told of their GPUs

    async def start(self) -> None:
        self.spawn(self._stay_linked())
        self.spawn(self._gpus.watch())

    async def stop(self) -> None:
        if self._keeper:
            self._keeper.transport.close()
        await super().stop()

    def joined(self, host: str) -> None:
        self.spawn(self._introduce(host))

    def left(self, host: str) -> None:
        self._hosts.discard(host)
        self.tell_keeper(Detach(host))

    @handles(Launch, Steer, Forget, SteerParts, Charge)
    def tell_keeper(self, message: Message) -> None:
        """Without a keeper it is dropped, and the next one's `Holdings` set that right."""
        if self._keeper:
            self._keeper.tell(message)

    @handles(Recall, DescribeRun, RunPart)
    def ask_keeper(self, question: Question[T]) -> asyncio.Future[T]:
        if not self._keeper or self._keeper.lost.is_set():
            raise Refusal(f"the keeper of {question.host} is not running")
        return self._keeper.ask(question)

    @handles(ResetDpu)
    async def reset(self, question: ResetDpu) -> str:
        return await reset_dpu(question, self.agent)

    @handles(ReadOutput)
    async def read_output(self, question: ReadOutput) -> Output:
        return await output.read(self._home, question)

    @handles(ExpireOutput)
    def expire_output(self, message: ExpireOutput) -> None:
        if self._keeper:
            self.spawn(self._expire(message))

    async def _expire(self, message: ExpireOutput) -> None:
        before = self.agent.clock.time() - message.keep
        running = await self.ask_keeper(ListRunning(message.host))
        await asyncio.to_thread(output.expire, self._home, before, running)

    async def _introduce(self, host: str) -> None:
        if host == self.agent.machine:
            await self._gpus.first_look()
            self._send_gpus()
        else:
            self.agent.head.send(Gpus(host, ()))
        if host in self.agent.head.peers:
            self._hosts.add(host)
            self.tell_keeper(Attach(host))

    async def _stay_linked(self) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                cause = await self._link_once()
            except OSError as error:
                cause = str(error)
            if cause and pause < LONGEST_PAUSE <= 2 * pause:
                log.error("cannot start the keeper, so no job starts here: %s", cause)
            pause = min(2 * pause, LONGEST_PAUSE) if cause else FIRST_PAUSE
            await asyncio.sleep(pause)

    async def _link_once(self) -> str:
        """Returns once the link is lost, with a cause if it never worked."""
        keeper = await keeper_link.connect(self._home, self.agent.machine, self._from_keeper)
        self._keeper = keeper
        for host in self._hosts:
            keeper.tell(Attach(host))
        await keeper.lost.wait()
        self._keeper = None
        return "" if keeper.heard else f"see {self._home.log}"

    def _from_keeper(self, message: Any) -> None:
        if isinstance(message, Sample):
            before = self.agent.shares.get(message.host, Share())
            self.agent.shares[message.host] = Share(
                before.cpu_seconds + message.cpu_seconds,
                sum(job.memory for job in message.jobs),
                message.runnable,
            )
            message = Usage(message.host, message.jobs)
        self.agent.head.send(message)

    async def _find_strangers(self, pids: tuple[int, ...]) -> list[int]:
        return await self.ask_keeper(FindStrangers(self.agent.machine, pids))

    def _send_gpus(self) -> None:
        self.agent.head.send(Gpus(self.agent.machine, self._gpus.gpus))
