"""A load server that is not the head: it takes load reports, and waits for its turn."""

from __future__ import annotations

import os
from contextlib import AsyncExitStack, suppress

from engine.head.doorway import Doorway
from engine.head.front import Front
from engine.head.term import Term
from engine.load.reporter import LoadReporter
from engine.load.server import LoadServer
from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.model.links import Admission
from engine.model.session import Daemon
from engine.remote.member import Member
from engine.remote.reception import Reception
from engine.runtime.agent import Agent
from engine.runtime.clock import Clock
from engine.runtime.exchange import InProcess
from engine.runtime.hub import Hub
from engine.runtime.service import Part

PERIOD = 0.25


class Standby(Part):
    def __init__(self, member: Member, url: str, clock: Clock) -> None:
        super().__init__()
        self._member = member
        self._hub = hub = Hub(None, member.config, member.host, clock)
        # A standby with a state folder of its own could take its lock, and be a second head.
        self._proof = member.folder.standby_proof(member.host)
        member.on_head = self._compare_folders
        self._excuse = f"the head is down; the load server {hub.host} has only the hosts' load"
        front = Front(hub, "standby")
        self._doorway = Doorway(front, member.folder.standby_door(member.host))
        reception = Reception(hub, member.folder, Admission(url), None)
        self._services = [front, LoadServer(hub), reception, self._doorway]
        self._stack = AsyncExitStack()

    async def start(self) -> None:
        hub = self._hub
        for table in hub.tables.by_name.values():
            if table not in (hub.tables.hosts, hub.tables.daemons):
                table.refresh = self._refuse
        hub.door.lacking = lambda name: self._excuse
        self._list_hosts()
        agent = Agent(self._member.folder, hub.host, hub.clock)
        reporter = LoadReporter(agent)
        agent.head.add(reporter)
        for service in self._services:
            hub.add(service)
        self._stack.callback(self._doorway.hang_up)
        for part in (*self._services, reporter):
            await part.start()
            self._stack.push_async_callback(part.stop)
        hub.agents.join(hub.host, InProcess(agent.head))
        agent.head.join(hub.host, InProcess(hub.agents))

    async def stop(self) -> None:
        await self._stack.aclose()

    async def turn(self) -> Term:
        """Returns when the head is gone and this machine holds the lock in its place."""
        member, hub = self._member, self._hub
        while True:
            first = hub.host == member.config.load_servers[0] and member.folder.store.exists()
            ready = first or self._proven()
            if ready and member.head is None and (term := Term.begin(member.folder)):
                return term
            state = "up" if ready else "reports load only: not seen to share the head's state"
            hub.tables.daemons.put(Daemon("standby", hub.host, os.getpid(), state))
            if hub.config is not member.config:
                hub.config = member.config
                self._list_hosts()
                for service in self._services:
                    service.reconfigure()
            await hub.clock.sleep(PERIOD)

    def _compare_folders(self, head: Admission) -> None:
        """The proof names the lock's inode, so it is void in a copy of the folder."""
        self._proof.unlink(missing_ok=True)
        if Term.held_in(self._member.folder, head.token):
            with suppress(OSError):  # on a full disk it stays unproven, and says so
                self._proof.write_text(self._lock_identity())

    def _proven(self) -> bool:
        with suppress(OSError):
            return self._proof.read_text() == self._lock_identity()
        return False

    def _lock_identity(self) -> str:
        return str(self._member.folder.head_lock.stat().st_ino)

    def _list_hosts(self) -> None:
        hub = self._hub
        hub.host_settings = {n: s for n, s in hub.config.hosts.items() if not s.local}
        hosts = hub.tables.hosts
        hosts.replace_all(
            [hosts.rows.get(n) or Host(n, s.slots or 0) for n, s in hub.host_settings.items()]
        )

    async def _refuse(self) -> None:
        raise Refusal(self._excuse)
