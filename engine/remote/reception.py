"""A load server's TCP port, at which agents join."""

from __future__ import annotations

import asyncio
import pwd
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from engine import __version__
from engine.model.base import Caller, Refusal
from engine.model.folder import Folder
from engine.model.hosts import Host
from engine.model.jobs import RUNNING
from engine.model.links import Admission, File, Greeting, Mirror
from engine.model.session import Daemon
from engine.remote import mirror, roles
from engine.remote.keys import Keys
from engine.remote.link import GREETING_SECONDS, SILENCE_SECONDS, Link
from engine.runtime.accounts import identify
from engine.runtime.hub import Hub, Service
from engine.wire.frames import DONE, Frame

PERIOD = 1.0
BACKLOG = 4_096

# Hands a connection over to the door, as that caller's.
Visit = Callable[[asyncio.Transport, Caller], None]


class Reception(Service):
    """Listens only once the cluster has a host on another machine. A standby has no `visit`."""

    def __init__(self, hub: Hub, folder: Folder, admission: Admission, visit: Visit | None) -> None:
        super().__init__(hub)
        self._folder = folder
        self._admission = admission
        self._visit = visit
        self._keys = Keys(folder)
        self._server: asyncio.Server | None = None
        self._wanted = asyncio.Event()
        self._links: set[Arrival] = set()
        self._files: dict[str, File] = {}
        self._revoked: frozenset[int] = frozenset()

    async def start(self) -> None:
        self.hub.tables.hosts.listeners.append(self._host_changed)
        self.hub.tables.daemons.refresh = self._list_servers
        self.reconfigure()
        if self._wanted.is_set() or self._visit is None:
            await self._listen()
        self.spawn(self._keep_up())

    async def stop(self) -> None:
        await super().stop()
        if self._server:
            self._server.close()
        links, self._links = self._links, set()
        for link in links:
            link.cut()

    def reconfigure(self) -> None:
        hub = self.hub
        others = [*hub.host_settings, *hub.config.hosts]
        if not all(settings.local for settings in hub.config.hosts.values()):
            others += hub.config.load_servers
        if any(not hub.is_here(h) and not roles.settings_of(hub.config, h).local for h in others):
            self._wanted.set()

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if new and not old and new.origin and not self.hub.is_here(new.name):
            self._wanted.set()

    async def _listen(self) -> None:
        config, host = self.hub.config, self.hub.host
        if not self._keys.authority.exists() and self._visit:
            from engine.remote.authority import Authority

            Authority(self._keys)
        address = roles.address_of(config, host)
        try:
            self._server = await asyncio.get_running_loop().create_server(
                partial(Arrival, self),
                # A name may resolve to loopback on its own machine, so only a number narrows it.
                address if roles.is_literal(address) else None,
                config.service_port,
                backlog=BACKLOG,
                ssl=self._keys.context(host, server=True),
                ssl_handshake_timeout=GREETING_SECONDS,
            )
        except OSError as error:
            raise Refusal(
                f"cannot listen on PSE_SERVICEPORT {config.service_port}: {error.strerror}"
            ) from error

    async def _keep_up(self) -> None:
        await self._wanted.wait()
        if self._server is None:
            try:
                await self._listen()
            except Refusal as refusal:
                self.hub.events.record(None, f"{refusal}; restart the head once that is mended")
                return
        seen = None
        while True:
            stamps = {name: s.st_ctime_ns for name, s in mirror.sources(self._folder).items()}
            now = (stamps, self.hub.config, self._keys.revoked(), self._config_is_good())
            if now != seen:
                seen = now
                await self._share()
            await self.hub.clock.sleep(PERIOD)
            self._cut_the_silent()
            await self._list_servers()

    def _cut_the_silent(self) -> None:
        """By turns and not by the clock, since it may be this process that stood still."""
        for link in list(self._links):
            link.quiet += PERIOD
            if link.quiet > SILENCE_SECONDS:
                link.cut()

    def _config_is_good(self) -> bool:
        return all(f.severity != "error" for f in self.hub.tables.findings.rows.values())

    async def _share(self) -> None:
        self._revoked = self._keys.revoked()
        if self._visit and self._config_is_good():
            try:
                self._files = await asyncio.to_thread(mirror.read, self._folder)
            except OSError as error:
                self.hub.events.record(None, f"cannot copy files to the hosts: {error}")
        for link in list(self._links):
            if link.serial in self._revoked:
                link.cut()
            elif link.exchange:
                self._mirror(link)

    def _mirror(self, link: Arrival) -> None:
        if self._files:
            files = mirror.share_of(link.host, self._files)
            link.send(Mirror(link.host, files, tuple(self._revoked)))

    def admit(self, link: Arrival, greeting: Greeting) -> None:
        hub, host = self.hub, link.certified
        if link.serial in self._keys.revoked():
            raise Refusal(f"the certificate of {host} is revoked")
        if hub.is_here(host) or not (
            host in hub.tables.hosts.rows or host in hub.config.hosts | hub.config.servers
        ):
            raise Refusal(f"{host} is not a remote host in the cluster.db of {hub.host}")
        if greeting.version != __version__:
            state = f"runs pse-console {greeting.version[:20]}, and {hub.host} runs {__version__}"
            hub.tables.daemons.put(Daemon("farmd", host, None, state))
            raise Refusal(f"{host} {state}: install the same version on both")
        if greeting.user:
            caller = self._job_owner(host, greeting.user)
            assert self._visit
            link.write(Frame(0, DONE, self._admission))
            self._visit(link.transport, caller)
            return
        if isinstance(earlier := hub.agents.peers.get(host), Arrival):
            self.lost(earlier)
            earlier.cut()
        link.host, link.exchange = host, hub.agents
        link.pid = greeting.pid
        self._links.add(link)
        link.write(Frame(0, DONE, self._admission))
        self._list(link, "up")
        self._mirror(link)
        hub.agents.join(host, link)

    def _job_owner(self, host: str, user: str) -> Caller:
        """An agent is believed only about users whose jobs it keeps, and root changes nothing."""
        jobs = self.hub.tables.jobs.rows.values()
        if not any(j.state in RUNNING and j.user == user and host in j.hosts for j in jobs):
            raise Refusal(f"{user} has no job running on {host}")
        try:
            account = pwd.getpwnam(user)
        except KeyError:
            raise Refusal(f"{user} has no account on {self.hub.host}") from None
        caller = identify(account.pw_uid, account.pw_gid)
        return replace(caller, agent=host, read_only=caller.uid == 0)

    def lost(self, link: Arrival) -> None:
        if link in self._links:
            self._links.remove(link)
            self.hub.agents.leave(link.host)
            self._list(link, "lost")

    def _list(self, link: Arrival, state: str) -> None:
        """A load server is called a standby only if it could take over."""
        daemons, host = self.hub.tables.daemons, link.host
        serves = host in self.hub.config.load_servers
        stands_by = serves and self._folder.standby_proof(host).exists()
        held = {"farmd": True, "standby": stands_by, "loadserver": serves and not stands_by}
        for role, holds in held.items():
            daemon = Daemon(role, host, link.pid, state)
            if holds:
                daemons.put(daemon)
            else:
                daemons.remove(daemon.key)

    async def _list_servers(self) -> None:
        for link in map(self.hub.agents.peers.get, self.hub.config.load_servers):
            if isinstance(link, Arrival):
                self._list(link, "up")


class Arrival(Link):
    def __init__(self, reception: Reception) -> None:
        super().__init__()
        self._reception = reception
        self.pid = 0
        self.quiet = 0.0

    def buffer_updated(self, nbytes: int) -> None:
        self.quiet = 0.0
        super().buffer_updated(nbytes)

    def first_frame(self, frame: Frame) -> None:
        try:
            self._reception.admit(self, frame.decoded(Greeting))
        except Refusal as refusal:
            self.write(Frame.refusing(0, refusal))
            self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._reception.lost(self)
