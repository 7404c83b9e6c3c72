"""Whether a file may be run as a sensor: only if nobody else could have decided what it does."""

from __future__ import annotations

import grp
import os
import pwd
import stat
import time
from functools import lru_cache
from pathlib import Path

GROUPS_FRESH = 60  # seconds for which the members of a group are not looked up again
ACCESS_LIST = "system.posix_acl_access"


def objection(path: Path) -> str:
    """Why not, and the mend; or nothing."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return "it is not a plain file"
        if _shared(path, status):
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
        elif _shared(step, status) and not status.st_mode & stat.S_ISVTX:
            return f"others may write to {step}; chmod go-w {step}"
    return ""


def _shared(path: Path, status: os.stat_result) -> bool:
    if status.st_mode & stat.S_IWOTH:
        return True
    if not status.st_mode & stat.S_IWGRP:
        return False
    # With an access list, the group's bit stands for everyone on the list.
    period = int(time.monotonic() // GROUPS_FRESH)
    return _has_access_list(path) or not _private_group(status.st_uid, status.st_gid, period)


def _has_access_list(path: Path) -> bool:
    try:
        return ACCESS_LIST in os.listxattr(path)
    except OSError:
        return False


@lru_cache(maxsize=32)
def _private_group(uid: int, gid: int, period: int) -> bool:
    """Many systems give each user a group of their own, and a umask that lets it write."""
    try:
        owner, group = pwd.getpwuid(uid), grp.getgrgid(gid)
    except KeyError:
        return False
    # The name counts too, since a directory service may not list its users.
    return (
        group.gr_name == owner.pw_name
        and set(group.gr_mem) <= {owner.pw_name}
        and all(user.pw_uid == uid for user in pwd.getpwall() if user.pw_gid == gid)
    )
