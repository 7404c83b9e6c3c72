"""A cluster folder on this machine."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from engine.client import Client, Disconnected, SocketTransport
from engine.farm.base import Farm
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.wire import unix

if TYPE_CHECKING:
    from engine.head.embedded import Embedded

START_SECONDS = 60


class NotRunning(Disconnected):
    pass


class FolderFarm(Farm):
    folder: Folder

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.label = str(folder.root)
        self._embedded: Embedded | None = None
        self._attached = False

    def connect(self, read_only: bool = False) -> Client:
        return self.knock(read_only)

    def knock(self, read_only: bool = False) -> Client:
        """Connects if the daemons are running, and never starts them."""
        try:
            return Client(SocketTransport(unix.connect(self.folder.door)), read_only)
        except PermissionError as error:
            raise Disconnected(f"the daemons of {self.label} serve another user") from error
        except OSError as error:
            self._require_folder()
            raise NotRunning(f"{self.label} is not running; start it with `pse up`") from error

    def attach(self, read_only: bool = False) -> Client:
        """Only the first time: a console never undoes `pse down`. Read-only never starts one."""
        first, self._attached = not self._attached, True
        try:
            return self.knock(read_only)
        except NotRunning:
            if read_only or not first:
                raise
        return self._embed(read_only)

    def _embed(self, read_only: bool) -> Client:
        from engine.head import daemon
        from engine.head.embedded import Embedded

        try:
            self._embedded = Embedded(lambda ready: daemon.run(self.folder, "", ready))
        except daemon.AlreadyRunning:
            return self._await_door(read_only)
        except OSError as error:
            raise Refusal(f"cannot run the daemons of {self.label}: {error}") from error
        return Client(self._embedded.transport(), read_only)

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
        import subprocess

        from engine.runtime.helpers import python_module

        self._require_folder()
        starter = subprocess.run(
            python_module("engine.head", str(self.folder.root), host),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            cwd="/",
            start_new_session=True,
        )
        if not starter.stdout.endswith("ready\n"):
            raise Refusal(starter.stdout.strip() or "the daemons ended before they were ready")
        self._await_door().close()

    def _await_door(self, read_only: bool = False) -> Client:
        """Another process may have won the race to start them."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self.knock(read_only)
            except NotRunning:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _require_folder(self) -> None:
        if not (self.folder.database.exists() or self.folder.site.exists()):
            raise Refusal(
                f"{self.label} is not a cluster folder, as it has no cluster.db; "
                "make one with `pse init DIR`"
            )
