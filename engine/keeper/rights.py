"""Taking on a submitter's rights, and a job's priority."""

from __future__ import annotations

import os
import pwd
from contextlib import suppress

from engine.model.base import Refusal
from engine.model.keeping import Account

REAL_TIME = {"sched_fifo": os.SCHED_FIFO, "sched_rr": os.SCHED_RR}


def become(account: Account) -> None:
    """For good. The kernel then also keeps the user from tracing this process."""
    try:
        uid = pwd.getpwnam(account.user).pw_uid
    except KeyError:
        uid = account.uid  # as in a container, where users go by number
    if uid != account.uid:
        raise Refusal(
            f"{account.user} is uid {uid} on this host but {account.uid} on the head; "
            "give the account one uid everywhere"
        )
    if uid == os.getuid():
        return
    try:
        os.initgroups(account.user, account.gid)
        os.setgid(account.gid)
        os.setuid(uid)
    except OSError as error:
        raise Refusal(f"this host's daemon is not root, so cannot act as {account.user}") from error


def prioritise(policy: str, priority: int | None) -> str:
    """Children inherit it. Returns a note if it could not be had."""
    lacking = []
    if (real_time := REAL_TIME.get(policy.lower())) is not None:
        try:
            os.sched_setscheduler(0, real_time, os.sched_param(max(1, priority or 0)))
        except OSError:
            lacking.append(policy)
        else:
            return ""
    if priority is not None:
        nice = max(-20, 19 - priority)
        try:
            os.setpriority(os.PRIO_PROCESS, 0, nice)
        except PermissionError:
            lacking.append(f"nice {nice}")
            with suppress(PermissionError):
                os.setpriority(os.PRIO_PROCESS, 0, max(0, nice))
    return f"runs time-shared: no privilege for {' or '.join(lacking)}" if lacking else ""
