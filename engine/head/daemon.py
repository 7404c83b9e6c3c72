"""Runs the roles that a cluster folder gives this machine."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from urllib.parse import quote

from engine import config
from engine.head.head import Head
from engine.head.term import Term
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.links import Admission
from engine.remote import roles
from engine.runtime.accounts import identify
from engine.runtime.clock import Clock
from engine.runtime.locks import try_lock
from engine.runtime.server_log import ServerLog
from engine.runtime.service import Part, log


class AlreadyRunning(Refusal):
    pass


def _refuse_anothers(folder: Folder) -> None:
    """Root too: it would run that user's hooks with root's rights."""
    if folder.state.exists() and (uid := folder.state.stat().st_uid) != os.getuid():
        owner = identify(uid, 0).user
        raise Refusal(f"{folder.state} belongs to {owner}, so only {owner} may run its daemons")


async def run_first_head(folder: Folder, ready: Callable[[Head], None]) -> None:
    """For a console: other roles are not worth having only while it is open."""
    await Daemons(folder).run(ready, None)


class Daemons:
    def __init__(self, folder: Folder, host: str = "", clock: Clock | None = None) -> None:
        self._folder = folder
        self._config = config.load(folder)
        self._host = roles.own_name(folder, self._config, host)
        self._clock = clock or Clock()
        self.stopping = asyncio.Event()

    @property
    def first(self) -> bool:
        """Whether this machine is the head when the cluster starts."""
        return self._host in self._config.load_servers[:1] or not self._config.load_servers

    async def run(
        self, as_head: Callable[[Head], None], as_member: Callable[[], None] | None
    ) -> None:
        """Calls back when a role is ready: both in turn, if a standby becomes the head."""
        folder = self._folder
        _refuse_anothers(folder)
        folder.make_state()
        folder.machine(self._host).mkdir(exist_ok=True)
        lock = try_lock(folder.machine(self._host) / "daemon.lock")
        if lock is None:
            raise AlreadyRunning(f"the daemons of {self._host} are already running")
        async with AsyncExitStack() as last:
            last.callback(os.close, lock)
            # A folder that follows the head's is a copy, whose lock would keep nobody out.
            term = Term.begin(folder) if self.first and not folder.member.exists() else None
            if term is None:
                if as_member is None:
                    raise Refusal(f"{self._host} is not the head; start its agent with `pse up`")
                await self._run_member_then_head(as_member, as_head)
            else:
                await self._run_head(term, as_head)

    async def _run_head(self, term: Term, ready: Callable[[Head], None]) -> None:
        admission = Admission(self._url(), term.number, term.token)
        with closing(term):
            async with Head(self._folder, self._config, self._host, self._clock, admission) as head:
                if self.stopping.is_set():
                    return
                self.stopping = head.stopping
                ready(head)
                await head.stopping.wait()

    async def _run_member_then_head(
        self, as_member: Callable[[], None], as_head: Callable[[Head], None]
    ) -> None:
        own_log = ServerLog(self._folder.machine(self._host) / "farmd.log", self._host, self._clock)
        log.addHandler(own_log)
        try:
            if term := await self._run_member(as_member):
                await self._run_head(term, as_head)
        except Exception as error:
            # By the time of a takeover, nobody reads this process's output.
            log.error("the daemons stopped: %s", error)
            raise
        finally:
            log.removeHandler(own_log)

    async def _run_member(self, ready: Callable[[], None]) -> Term | None:
        """Until the daemons are stopped, or it is this machine's turn to be the head."""
        from engine.head.standby import Standby
        from engine.remote.member import Member
        from engine.remote.member_door import MemberDoor

        member = Member(self._folder, self._config, self._host, self._clock)
        standby = None
        if self._host in self._config.load_servers:
            standby = Standby(member, self._url(), self._clock)
        async with AsyncExitStack() as stack:
            parts: list[Part | None] = [member, standby, MemberDoor(member)]
            for part in filter(None, parts):
                await part.start()
                stack.push_async_callback(part.stop)
            ready()
            stop = member.spawn(self.stopping.wait())
            turn = member.spawn(standby.turn()) if standby else None
            await asyncio.wait(filter(None, (stop, turn)), return_when=asyncio.FIRST_COMPLETED)
            self._config = member.config
            with suppress(Refusal):
                self._config = config.load(self._folder)
            return turn.result() if turn and turn.done() else None

    def _url(self) -> str:
        address = roles.address_of(self._config, self._host)
        address = f"[{address}]" if ":" in address else address
        return f"ssh://{address}{quote(str(self._folder.root))}"
