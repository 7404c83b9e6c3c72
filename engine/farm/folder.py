"""A cluster folder on this machine."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from engine.client import Client, Disconnected, Hung, SocketTransport, Transport
from engine.farm.base import Farm
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.links import Whereabouts
from engine.wire import unix

if TYPE_CHECKING:
    from engine.head.embedded import Embedded

START_SECONDS = 30


class NotRunning(Disconnected):
    pass


class FolderFarm(Farm):
    folder: Folder

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.label = str(folder.root)
        self._embedded: Embedded | None = None
        self._attached = False  # held by one who waits for the head, as the console does
        self._tried_ssh = False  # only the first ssh may prompt

    def open(self) -> Transport:
        with suppress(NotRunning):
            return self.door()
        for transport, whereabouts in self.members():
            return self._through(transport, whereabouts)
        return self.door()

    def door(self) -> SocketTransport:
        """The head's, if it runs on this machine."""
        try:
            return SocketTransport(unix.connect(self.folder.door))
        except PermissionError as error:
            raise Disconnected(f"the daemons of {self.label} serve another user") from error
        except OSError as error:
            self._require_folder()
            raise NotRunning(f"{self.label} is not running; start it with `pse up`") from error

    def knock(self, read_only: bool = False) -> Client:
        """Connects to the head on this machine, and never starts it."""
        door = self.door()
        pid = door.pid
        try:
            return Client(door, read_only)
        except Hung as hung:
            raise Hung(f"the head, process {pid}: {hung}") from hung

    def members(self) -> Iterator[tuple[SocketTransport, Whereabouts]]:
        """The daemons on this machine that are not the head."""
        for path in sorted(self.folder.doors.glob("*.member")):
            try:
                transport = SocketTransport(unix.connect(path))
                whereabouts = transport.notice(Whereabouts)
            except Hung as hung:
                raise Hung(f"{path.stem}, process {transport.pid}: {hung}") from hung
            except (OSError, Disconnected):
                continue
            yield transport, whereabouts

    def _through(self, member: SocketTransport, whereabouts: Whereabouts) -> Transport:
        """A job's calls go through its agent. People prove who they are to the head, by SSH."""
        from engine.farm.ssh import SshFarm

        if whereabouts.head and "PSE_JOB_ID" in os.environ:
            return member
        member.close()
        # The console waits for a head. Commands can have the hosts' load from a standby.
        if not whereabouts.head and not self._attached:
            with suppress(OSError):
                return SocketTransport(unix.connect(self.folder.standby_door(whereabouts.host)))
        url = whereabouts.head or ("" if self._attached else whereabouts.standby)
        if not url:
            raise Disconnected(f"{whereabouts.host} has {whereabouts.state}")
        far = SshFarm(url, may_prompt=not self._tried_ssh)
        self._tried_ssh = True
        transport, self.login = far.open(), far.login
        return transport

    def reconnect(self, read_only: bool = False) -> Client:
        self._attached = True
        return Client(FolderFarm.open(self), read_only, self.login)

    def attach(self, read_only: bool = False) -> Client:
        """Only the first time: a console never undoes `pse down`. Read-only never starts one."""
        first = not self._attached
        try:
            return self.reconnect(read_only)
        except NotRunning:
            if read_only or not first:
                raise
        return self._embed()

    def _embed(self) -> Client:
        from engine.head.daemon import AlreadyRunning, run_first_head
        from engine.head.embedded import Embedded

        try:
            self._embedded = Embedded(lambda ready: run_first_head(self.folder, ready))
        except AlreadyRunning:
            self.up()
            return self.connect()
        except OSError as error:
            raise Refusal(f"cannot run the daemons of {self.label}: {error}") from error
        return Client(self._embedded.transport())

    @property
    def can_keep(self) -> bool:
        return self._embedded is not None and self._embedded.running

    def close(self, keep: bool = False) -> None:
        if self._embedded:
            self._embedded.stop()
            self._embedded = None
            if keep:
                self.up()

    def up(self, host: str = "") -> None:
        """Starts the daemons in the background, unless they run, and returns once they answer."""
        self._require_folder()
        deadline = time.monotonic() + START_SECONDS
        # Daemons that hold the lock but do not answer are just starting, or just stopping.
        while not self._start(host) and not self._answers():
            if time.monotonic() > deadline:
                raise Refusal(f"the daemons of {self.label} hold its lock but do not answer")

    def _start(self, host: str) -> bool:
        import subprocess

        from engine.runtime.helpers import python_module

        said = subprocess.run(
            python_module("engine.head", str(self.folder.root), host),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            cwd="/",
            start_new_session=True,
        ).stdout.strip()
        verdict = said.rpartition("\n")[2]
        if verdict not in ("ready", "running"):
            raise Refusal(said or "the daemons ended before they were ready")
        return verdict == "ready"

    def _answers(self) -> bool:
        try:
            self.knock().close()
        except Hung:
            raise
        except Disconnected:
            return any(self.members())
        return True

    def _require_folder(self) -> None:
        if not (self.folder.database.exists() or self.folder.site.exists()):
            raise Refusal(
                f"{self.label} is not a cluster folder, as it has no cluster.db; "
                "make one with `pse init DIR`"
            )
