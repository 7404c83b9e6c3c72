"""The daemon of a machine without the head: an agent with a link to every load server."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from engine import config as configuration
from engine.farmd.farmd import Farmd
from engine.load.reporter import LoadReporter
from engine.model.base import Refusal
from engine.model.config import Config
from engine.model.folder import Folder
from engine.model.links import Admission, Mirror, Whereabouts
from engine.remote import mirror
from engine.remote.dial import Dialler, Unreachable, Uplink
from engine.remote.keys import Keys
from engine.runtime.agent import Agent
from engine.runtime.clock import Clock
from engine.runtime.service import Part, handles, log

FIRST_RETRY, LAST_RETRY = 0.2, 3.0


class Member(Part):
    def __init__(self, folder: Folder, config: Config, host: str, clock: Clock) -> None:
        super().__init__()
        self.folder = folder
        self.config = config
        self.host = host
        self.head: tuple[str, Admission] | None = None
        self.on_head: Callable[[Admission], None] = lambda admission: None
        self._clock = clock
        self._keys = Keys(folder)
        self._dialler = Dialler(self._keys, host)
        self._farmd = Farmd(folder, host, clock, config.site.scheduler == "builtin")
        self._farmd.agent.head.add(self)
        self._head_link: Uplink | None = None
        self._standbys: dict[str, Admission] = {}
        self._troubles: dict[str, Refusal] = {}
        self._tried: dict[str, asyncio.Event] = {}

    async def start(self) -> None:
        """Returns once each load server has been tried. A refusal by the head is final."""
        await self._farmd.start()
        self._dial_new_servers()
        for tried in list(self._tried.values()):
            if self.head is None:
                await tried.wait()
        refusals = [t for t in self._troubles.values() if not isinstance(t, Unreachable)]
        if refusals and self.head is None:
            await self.stop()
            raise refusals[0]

    async def stop(self) -> None:
        await super().stop()
        await self._farmd.stop()

    def whereabouts(self) -> Whereabouts:
        troubles = "; ".join(map(str, self._troubles.values()))
        return Whereabouts(
            self.host,
            os.getpid(),
            "up" if self.head else f"no head: {troubles or 'only a standby answers'}",
            self.head[0] if self.head else "",
            self.head[1].url if self.head else "",
            next((standby.url for standby in self._standbys.values()), ""),
        )

    async def relay(self, user: str) -> Uplink:
        """A connection to the head's door, for a job of this user."""
        if self.head is None:
            raise Refusal(self.whereabouts().state)
        link, _ = await self._dialler.dial(self.config, self.head[0], user)
        return link

    @handles(Mirror)
    def follow(self, message: Mirror) -> None:
        self._keys.add_revoked(message.revoked)
        if self.folder.member.exists():
            mirror.write(self.folder, message.files)
        with suppress(Refusal):
            self.config = configuration.load(self.folder)
            self._dial_new_servers()

    def _dial_new_servers(self) -> None:
        for server in self.config.load_servers:
            if server != self.host and server not in self._tried:
                self._tried[server] = asyncio.Event()
                self.spawn(self._keep_linked(server))

    async def _keep_linked(self, server: str) -> None:
        pause = FIRST_RETRY
        while server in self.config.load_servers:
            try:
                link, admission = await self._dialler.dial(self.config, server)
            except Refusal as trouble:
                if str(trouble) != str(self._troubles.get(server)):
                    log.warning("%s", trouble)
                self._troubles[server] = trouble
            else:
                self._troubles.pop(server, None)
                pause = FIRST_RETRY
                try:
                    serve = self._serve_head if admission.term else self._serve_standby
                    await serve(server, link, admission)
                finally:
                    link.cut()
                self._troubles[server] = Unreachable(f"lost the link to {server}")
            self._tried[server].set()
            await self._clock.sleep(pause)
            pause = min(2 * pause, LAST_RETRY)
        self._troubles.pop(server, None)
        del self._tried[server]

    async def _serve_head(self, server: str, link: Uplink, admission: Admission) -> None:
        """An agent obeys one head: of two, the later."""
        if self.head and self.head[1].term >= admission.term:
            return
        self._drop_head()
        self.head, self._head_link = (server, admission), link
        self.on_head(admission)
        try:
            await self._serve(server, link, self._farmd.agent)
        finally:
            if self._head_link is link:
                self._drop_head()

    def _drop_head(self) -> None:
        if self._head_link:
            self._head_link.cut()
            self._farmd.agent.head.leave(self.host)
        self.head = self._head_link = None

    async def _serve_standby(self, server: str, link: Uplink, admission: Admission) -> None:
        """A standby gets load reports, and can ask for nothing else."""
        agent = Agent(self.folder, self.host, self._clock)
        reporter = LoadReporter(agent)
        agent.head.add(reporter)
        await reporter.start()
        self._standbys[server] = admission
        try:
            await self._serve(server, link, agent)
        finally:
            del self._standbys[server]
            await reporter.stop()

    async def _serve(self, server: str, link: Uplink, agent: Agent) -> None:
        link.exchange = agent.head
        agent.head.join(self.host, link)
        link.resume()
        self._tried[server].set()
        await link.closed.wait()
