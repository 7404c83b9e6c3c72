"""Who may use a partition."""

from __future__ import annotations

from collections.abc import Iterable

from engine.model.partitions import Decision, Partition

USERS, GROUPS = "PSE_USERS", "PSE_GROUPS"


def decide(partition: Partition, user: str, groups: Iterable[str]) -> Decision:
    """By the lists alone: whether the partition is `closed` is another question."""
    groups = [group for group in groups if not group.startswith("!")]
    users = [] if user.startswith("!") else [user]
    for token, kind, entries, names in (
        (USERS, "user", partition.users, users),
        (GROUPS, "group", partition.groups, groups),
    ):
        for mark, verb in (("!", "denied"), ("", "named")):
            for name in names:
                if mark + name in entries:
                    rule = f"{kind} {name} is {verb}: {token} {mark}{name}"
                    return Decision(not mark, rule + _place(partition, token, mark + name))
    lists = [
        token + _place(partition, token, named)
        for token, entries in ((USERS, partition.users), (GROUPS, partition.groups))
        if (named := next((entry for entry in entries if not entry.startswith("!")), None))
    ]
    if lists:
        return Decision(False, f"neither {user} nor a group of theirs is in {' or '.join(lists)}")
    return Decision(True, f"open to all who are not denied: {USERS} and {GROUPS} name nobody")


def _place(partition: Partition, token: str, entry: str) -> str:
    origins = (s.origin for s in partition.settings if s.name == token and entry in s.value.split())
    origin = next(origins, partition.origin)
    return f" at {origin}" if origin else ""
