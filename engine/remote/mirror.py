"""The copy of the cluster folder that a member keeps: the head's files, as they change."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.links import File, HostKey
from engine.remote.keys import Keys, write_whole

FILE_LIMIT = 16 << 20


def sources(folder: Folder) -> dict[str, os.stat_result]:
    """A sensor that others could have written is left out: its copy would look trustworthy."""
    sensors = sorted(folder.sensors.glob("*")) if _trusted(folder.sensors) else []
    found = {}
    for path in (folder.database, folder.site, *filter(_trusted, sensors)):
        with suppress(OSError):
            status = path.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= FILE_LIMIT:
                found[str(path.relative_to(folder.root))] = status
    return found


def read(folder: Folder) -> dict[str, File]:
    return {
        name: File((folder.root / name).read_bytes(), status.st_mode & 0o755)
        for name, status in sources(folder).items()
    }


def share_of(host: str, files: dict[str, File]) -> dict[str, File]:
    """Without the sensors of other hosts, which may hold their secrets."""
    own = {"sensors/ress.host", f"sensors/ress.{host}"}
    return {n: f for n, f in files.items() if n in own or not n.startswith("sensors/ress.")}


def write(folder: Folder, files: dict[str, File]) -> None:
    """Removes only files that it wrote earlier, which `state/member` lists after the host."""
    host, *before = folder.member.read_text().splitlines()
    for name, file in files.items():
        path = _inside(folder, name)
        if not path.exists() or File(path.read_bytes(), path.stat().st_mode & 0o777) != file:
            write_whole(path, file.content, file.mode & 0o755)
    for name in set(before) - files.keys():
        _inside(folder, name).unlink(missing_ok=True)
    write_whole(folder.member, "\n".join([host, *files]).encode(), 0o644)


def install(folder: Folder, key_file: Path) -> None:
    try:
        key = msgspec.json.decode(key_file.read_bytes(), type=HostKey)
    except msgspec.MsgspecError as error:
        raise Refusal(f"{key_file} is not a file from `pse host-key`: {error}") from error
    if folder.store.exists() or (folder.database.exists() and not folder.member.exists()):
        raise Refusal(f"{folder.root} holds a cluster already; name a new folder with --farm")
    folder.sensors.mkdir(0o755, parents=True, exist_ok=True)
    folder.root.chmod(0o755)
    folder.make_state()
    keys = Keys(folder)
    keys.root.mkdir(0o700, exist_ok=True)
    write_whole(keys.authority, key.authority.encode())
    write_whole(keys.identity(key.host), key.identity.encode())
    write_whole(folder.member, key.host.encode(), 0o644)
    write(folder, key.files)


def _inside(folder: Folder, name: str) -> Path:
    path = folder.root / name
    if path not in (folder.database, folder.site) and path.parent != folder.sensors:
        raise Refusal(f"{name} is not a file of a cluster folder")
    return path


def _trusted(path: Path) -> bool:
    try:
        status = path.stat()
    except OSError:
        return False
    return status.st_uid in (0, os.getuid()) and not status.st_mode & 0o022
