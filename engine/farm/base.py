"""What the console and the commands know of a cluster."""

from __future__ import annotations

from typing import NoReturn

from engine.client import Client, Login, Transport
from engine.model.base import Refusal
from engine.model.folder import Folder


class Farm:
    label: str  # which cluster this is, for the header and `pse status`
    folder: Folder | None = None
    scheduler = ""  # where it is known without a folder or a head
    login: Login | None = None  # set by `open` where jobs do not start as this process would

    def open(self) -> Transport:
        """Raises `Disconnected`, saying what to do, if nothing answers."""
        raise NotImplementedError

    def connect(self, read_only: bool = False) -> Client:
        """For a command."""
        return Client(self.open(), read_only, self.login)

    def attach(self, read_only: bool = False) -> Client:
        """For the console, also to reconnect: daemons that are not running are run in-process."""
        return self.connect(read_only)

    def reconnect(self, read_only: bool = False) -> Client:
        """To the head, after a lost link. It never undoes `pse down`."""
        return self.connect(read_only)

    def become(self, arguments: list[str]) -> NoReturn:
        """Runs a command that needs the cluster's folder where that folder is."""
        raise Refusal(f"this needs a cluster folder, not {self.label}; name one with --farm")

    @property
    def can_keep(self) -> bool:
        """Whether daemons run in this process that `close(keep=True)` would leave running."""
        return False

    def close(self, keep: bool = False) -> None:
        """Stops what runs in this process. Running jobs go on."""
