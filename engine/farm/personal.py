"""The cluster of one user on one machine, which makes and starts itself."""

from __future__ import annotations

from platformdirs import user_state_path

from engine.client import Transport
from engine.farm import new
from engine.farm.folder import FolderFarm, NotRunning
from engine.model.folder import Folder
from engine.model.machine import this_host


class PersonalFarm(FolderFarm):
    def __init__(self) -> None:
        # By host, since a home folder may be shared between machines.
        super().__init__(Folder(user_state_path("pse-console") / this_host() / "personal"))
        self.label = f"the personal cluster in {self.folder.root}"
        if not self.folder.database.exists():
            self.folder.root.mkdir(0o700, parents=True, exist_ok=True)
            new.create(self.folder)

    def open(self) -> Transport:
        try:
            return self.door()
        except NotRunning:
            self.up()
            return self.door()
