from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

from engine.cli.common import folder_farm
from engine.farm import FolderFarm
from engine.farm.folder import NotRunning
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.session import Backup
from engine.store import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The copy is a cluster folder with the configuration, sensors, keys and database, "
        "but not the jobs' output. To restore it, put it in the cluster's place and run `pse up`."
    )
    parser.add_argument("target", type=Path, metavar="DIR", help="a folder that does not exist yet")


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args)
    source, target = found.folder, Folder(args.target)
    if target.root.exists():
        raise Refusal(f"{target.root} exists already; name a new folder")
    if not os.access(source.store, os.R_OK):
        raise Refusal(f"cannot read {source.store}: it is for root or the daemons' own user")
    target.root.mkdir(parents=True)
    try:
        target.make_state()
        _copy_database(found, target.store)
        for part in (source.database, source.site, source.sensors, source.keys):
            if part.exists():
                copy = shutil.copytree if part.is_dir() else shutil.copy2
                copy(part, target.root / part.relative_to(source.root))
    except BaseException:
        shutil.rmtree(target.root)  # half a backup would pass for a whole one
        raise
    print(f"copied {source.root} to {target.root}")
    return 0


def _copy_database(found: FolderFarm, target: Path) -> None:
    try:
        client = found.knock()
    except NotRunning:
        store = Store(found.folder.store)
        store.backup(target)
        store.close()
    else:
        name = f"backup_{os.getpid()}"
        client.call(Backup(name))
        shutil.move(found.folder.state / name, target)
