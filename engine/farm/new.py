"""Makes cluster folders."""

from __future__ import annotations

import os
from pathlib import Path

from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.machine import this_host

DATABASE = """\
# A cluster of this machine alone. `pse check` checks an edit, which takes effect in seconds.
configuration_data PSE_PARTITIONS    main
configuration_data PSE_LOADSERVERS   {host}
configuration_data PSE_SERVICEPORT   6666
configuration_data PSE_UPDATE_PERIOD 10

main PSE_MEMBERS {host}
"""


def refuse_existing(folder: Folder) -> None:
    for path in (folder.database, folder.site, folder.store):
        if path.exists():
            raise Refusal(f"{path} exists already, and was left as it is; choose another folder")


def make_folders(*paths: Path) -> None:
    """Whatever the umask, every user may enter them and only their owner may write."""
    for path in paths:
        if not path.exists():
            path.mkdir(0o755, parents=True, exist_ok=True)
            path.chmod(0o755)


def create(folder: Folder) -> None:
    make_folders(folder.root, folder.sensors)
    # Whole or not at all: two first commands may make the personal cluster at once.
    draft = folder.root / f".cluster.db.{os.getpid()}"
    draft.write_text(DATABASE.format(host=this_host()))
    draft.chmod(0o644)
    draft.replace(folder.database)
