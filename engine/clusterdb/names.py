"""What may be a name. Those of hosts end up in file names and certificates."""

from __future__ import annotations

import re

from engine.clusterdb.report import quoted
from engine.model import hostlist
from engine.model.base import Refusal

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
# Directory services have accounts like `user1@lab.example.org` and `LAB\user1`.
ACCOUNT = re.compile(r"\w[\w.@$+\\-]{0,255}")


def checked(name: str, kind: str) -> str:
    if not NAME.fullmatch(name):
        raise Refusal(
            f"{quoted(name)} cannot name a {kind}; use up to 64 ASCII letters, digits, "
            "`_`, `.` and `-`, and start with a letter or digit"
        )
    return name


def hosts(word: str) -> list[str]:
    """The names in a word that may be a range."""
    if NAME.fullmatch(word):
        return [word]
    return [checked(name, "host") for name in hostlist.expand(word) or [word]]


def account(name: str, kind: str) -> str:
    if not ACCOUNT.fullmatch(name):
        raise Refusal(f"{quoted(name)} cannot name a {kind}; write the bare name, as `id` shows it")
    return name
