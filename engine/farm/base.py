"""What the console and the commands know of a cluster."""

from __future__ import annotations

from engine.client import Client
from engine.model.folder import Folder


class Farm:
    label: str  # which cluster this is, for the header and `pse status`
    folder: Folder | None = None

    def connect(self, read_only: bool = False) -> Client:
        """For a command. Raises `Disconnected`, saying what to do, if nothing answers."""
        raise NotImplementedError

    def attach(self, read_only: bool = False) -> Client:
        """For the console, also to reconnect: daemons that are not running are run in-process."""
        return self.connect(read_only)

    @property
    def can_keep(self) -> bool:
        """Whether daemons run in this process that `close(keep=True)` would leave running."""
        return False

    def close(self, keep: bool = False) -> None:
        """Stops what runs in this process. Running jobs go on."""
