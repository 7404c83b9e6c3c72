"""The system's users and groups."""

from __future__ import annotations

import grp
import os
import pwd
from typing import Any

from msgspec.structs import replace

from engine.model.base import Caller

CONNECTIONS_PER_USER = 2_000
NAME_LIMIT = 256  # systemd's NSS module aborts the process that looks up a huge name


def groups_of(user: str) -> tuple[str, ...]:
    """With the primary group; none for an unknown user."""
    if len(user) > NAME_LIMIT:
        return ()
    try:
        gids = os.getgrouplist(user, pwd.getpwnam(user).pw_gid)
    except (KeyError, ValueError):
        return ()
    return tuple(map(_group_name, gids))


def identify(uid: int, gid: int) -> Caller:
    """A uid without an account, as in a container, goes by its number."""
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return Caller(str(uid), uid, gid, (_group_name(gid),))
    return Caller(account.pw_name, uid, account.pw_gid, groups_of(account.pw_name))


def own_caller() -> Caller:
    return replace(identify(os.getuid(), os.getgid()), manager=True)


def door_mode() -> int:
    """Daemons that cannot become another user serve their own user alone."""
    return 0o666 if os.getuid() == 0 else 0o600


def run_as(caller: Caller) -> dict[str, Any]:
    """Arguments for `subprocess` that give the child the caller's rights and no more."""
    if caller.uid == os.getuid():
        return {}
    groups = os.getgrouplist(caller.user, caller.gid)
    return {"user": caller.uid, "group": caller.gid, "extra_groups": groups}


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)
