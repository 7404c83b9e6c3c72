"""What the head's services share. They meet only here: in the tables and at the door."""

from __future__ import annotations

from collections.abc import Callable

from engine.model.base import Caller
from engine.model.config import Config, HostSettings
from engine.model.folder import Folder
from engine.runtime.accounts import own_caller
from engine.runtime.clock import Clock
from engine.runtime.door import Door
from engine.runtime.events import Events
from engine.runtime.exchange import Exchange
from engine.runtime.job_hooks import JobHooks
from engine.runtime.server_log import ServerLog
from engine.runtime.service import Part
from engine.runtime.tables import Tables
from engine.store import Store


class Hub:
    def __init__(self, folder: Folder | None, config: Config, host: str, clock: Clock) -> None:
        """Without a folder nothing is stored: one user looks at a site's own scheduler."""
        self._folder = folder
        self.config = config
        self.host = host  # the head's name in the cluster
        self.clock = clock
        self.caller = own_caller()  # for what the engine asks by itself
        self.store = Store(folder.store if folder else None)
        self.log = ServerLog(folder.server_log if folder else None, host, clock)
        self.tables = Tables()
        self.events = Events(self.tables.events, self.store, clock)
        self.door = Door(self.tables, self.events, config.site.scheduler)
        self.agents = Exchange()
        self.job_hooks = JobHooks()
        # Every host's settings, qmgr's changes included. Set before the host's row is put.
        self.host_settings: dict[str, HostSettings] = {}
        # Names that `qmgr` made managers, besides those of site.yaml.
        self.extra_managers: tuple[str, ...] = ()
        # Given a caller and our own answer: a site's scheduler may know better who manages it.
        self.may_manage: Callable[[Caller, bool], bool] = lambda caller, manager: manager
        # Given a caller and the hook run that it says it is part of: the caller to act as.
        self.within_run: Callable[[Caller, str], Caller] = lambda caller, run: caller

    def is_here(self, host: str) -> bool:
        """Whether a host's agent is in this process. Local hosts do not move to a standby."""
        settings = self.host_settings.get(host)
        first = self.host not in self.config.load_servers[1:]
        return host == self.host or bool(first and settings and settings.local)

    @property
    def has_folder(self) -> bool:
        return self._folder is not None

    @property
    def folder(self) -> Folder:
        assert self._folder is not None
        return self._folder

    def add(self, service: Service) -> None:
        self.door.add(service, checks_rights=not service.decides_rights)
        self.agents.add(service)


class Service(Part):
    """A part of the head. What a scheduler can do is what its services have handlers for."""

    # True where requests run as the caller against a system with rules of its own.
    decides_rights = False

    def __init__(self, hub: Hub) -> None:
        super().__init__()
        self.hub = hub

    def reconfigure(self) -> None:
        """`hub.config` has changed."""
