"""Whether a file may be run as a sensor: only if nobody else could have decided what it does."""

from __future__ import annotations

import grp
import os
import pwd
import stat
from pathlib import Path


def objection(path: Path) -> str:
    """Why not, and the mend; or nothing."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return "it is not a plain file"
        if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return f"others may write to it; chmod go-w {path}"
        if not os.access(path, os.X_OK):
            return f"it is not executable; chmod +x {path}"
        if path.parent.stat().st_mode & stat.S_IWOTH:
            return f"others may write to its folder; chmod go-w {path.parent}"
        return _on_the_way_to(path)
    except OSError as error:
        return f"it cannot be read: {error.strerror}"


def _on_the_way_to(path: Path) -> str:
    """Whoever can replace a folder or a link above the file can replace the file."""
    # Inside a user namespace, root's files belong to whoever owns `/`.
    trusted = {0, os.geteuid(), os.stat("/").st_uid}
    for step in (path, *path.parents):
        status = step.lstat()
        if status.st_uid not in trusted:
            return f"{step} belongs to another user; chown {os.geteuid()} {step}"
        if stat.S_ISLNK(status.st_mode):
            if found := _on_the_way_to(step.parent / step.readlink()):
                return found
        elif _shared(status) and not status.st_mode & stat.S_ISVTX:
            return f"others may write to {step}; chmod go-w {step}"
    return ""


def _shared(status: os.stat_result) -> bool:
    if status.st_mode & stat.S_IWOTH:
        return True
    return bool(status.st_mode & stat.S_IWGRP) and not _private_group(status)


def _private_group(status: os.stat_result) -> bool:
    """Many systems give each user a group of their own, and let it write to their folders."""
    try:
        owner, group = pwd.getpwuid(status.st_uid), grp.getgrgid(status.st_gid)
    except KeyError:
        return False
    return group.gr_name == owner.pw_name and set(group.gr_mem) <= {owner.pw_name}
