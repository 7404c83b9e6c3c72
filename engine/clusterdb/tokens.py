"""The database's tokens: where each may stand, and what its values may be."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from engine.clusterdb import media, names
from engine.clusterdb.access import GROUPS, USERS
from engine.clusterdb.report import quoted, suggestion
from engine.model.base import Refusal

CONFIGURATION = "configuration_data"

PARTITIONS = "PSE_PARTITIONS"
DEFAULT_PARTITION = "PSE_DEFAULT_PARTITION"
LOADSERVERS = "PSE_LOADSERVERS"
UPDATE_PERIOD = "PSE_UPDATE_PERIOD"
WHICH_LOADAVG = "PSE_WHICH_LOADAVG"
SERVICEPORT = "PSE_SERVICEPORT"
MEMBERS = "PSE_MEMBERS"
SCHED_POLICY = "PSE_SCHED_POLICY"
DEFAULT_PRIORITY = "PSE_DEFAULT_PRIORITY"
PRIORITY_LIMIT = "PSE_PRIORITY_LIMIT"
PREF_COMM = "PSE_PREF_COMM"
FILESYSTEM = "PSE_FILESYSTEM"

SAFE_PRIORITY = 30
POLICIES = ("sched_other", "sched_fifo", "sched_rr")

# Turns one word of a record into its values in their usual spelling, or refuses it.
Reader = Callable[[str], list[str]]


class Token(NamedTuple):
    read: Reader
    example: str
    scope: Literal["cluster", "partition", "inherited"]
    single: bool = False
    required: bool = False
    default: tuple[str, ...] = ()


def _number(least: int, most: int) -> Reader:
    def read(word: str) -> list[str]:
        if not (re.fullmatch(r"[0-9]{1,9}", word) and least <= int(word) <= most):
            raise Refusal(f"{quoted(word)} will not do; write a whole number, {least} to {most}")
        return [str(int(word))]

    return read


def _choice(*choices: str) -> Reader:
    def read(word: str) -> list[str]:
        if word.lower() not in choices:
            raise Refusal(f"{quoted(word)} will not do; write one of {', '.join(choices)}")
        return [word.lower()]

    return read


def _deniable(read: Reader) -> Reader:
    def read_denial(word: str) -> list[str]:
        if word == "!":
            raise Refusal("`!` stands alone; write it against the name, with no space")
        return [f"!{value}" for value in read(word[1:])] if word[0] == "!" else read(word)

    return read_denial


def _accounts(kind: str) -> Reader:
    def read(word: str) -> list[str]:
        if word[0] == "@":
            raise Refusal(f"{quoted(word)} will not do; list a group under {GROUPS}, without `@`")
        return [names.account(word, kind)]

    return _deniable(read)


def _partition(word: str) -> list[str]:
    if word.lower() == CONFIGURATION:
        raise Refusal(f"{CONFIGURATION} cannot name a partition; choose another name")
    return [names.checked(word, "partition")]


def _medium(word: str) -> list[str]:
    name, defines, definition = word.partition("=")
    names.checked(name, "medium")
    if defines:
        media.subnet(definition)
    return [(name.lower() if name.lower() in media.STANDARD else name) + defines + definition]


def _filesystem(word: str) -> list[str]:
    if not (word.isprintable() and re.match(r"(?:[^/!]+:)?/", word)):
        raise Refusal(f"{quoted(word)} is not a file system; write /mount/point or host:/path")
    return [word]


TOKENS = {
    PARTITIONS: Token(_partition, "main", "cluster", required=True),
    LOADSERVERS: Token(names.hosts, "HOST", "cluster", required=True),
    SERVICEPORT: Token(_number(5001, 65535), "6666", "cluster", single=True, required=True),
    DEFAULT_PARTITION: Token(_partition, "main", "cluster", single=True),
    UPDATE_PERIOD: Token(_number(1, 86_400), "60", "cluster", single=True, default=("60",)),
    WHICH_LOADAVG: Token(_choice("5", "30", "60"), "30", "cluster", single=True, default=("30",)),
    MEMBERS: Token(_deniable(names.hosts), "HOST", "partition"),
    USERS: Token(_accounts("user"), "", "inherited"),
    GROUPS: Token(_accounts("group"), "", "inherited"),
    SCHED_POLICY: Token(
        _choice(*POLICIES), POLICIES[0], "inherited", single=True, default=POLICIES[:1]
    ),
    DEFAULT_PRIORITY: Token(
        _number(0, SAFE_PRIORITY), "19", "inherited", single=True, default=("19",)
    ),
    PRIORITY_LIMIT: Token(_number(0, 63), "30", "inherited", single=True, default=("30",)),
    PREF_COMM: Token(_medium, "shm ethernet", "inherited", default=media.STANDARD),
    FILESYSTEM: Token(_filesystem, "/home", "inherited"),
}
INHERITED = tuple(name for name, token in TOKENS.items() if token.scope == "inherited")
SPELLINGS = {name: name for name in TOKENS} | {"PSE_SERVICE": SERVICEPORT}


def token_named(word: str, rest: str) -> str:
    if name := SPELLINGS.get(word.upper()):
        return name
    # The printed manual breaks names, as `PSE_ USERS`.
    joined = word + "".join(rest.split(maxsplit=1)[:1])
    if name := SPELLINGS.get(joined.upper()):
        raise Refusal(f"the token has a space in it; write {name}")
    mend = suggestion(word, TOKENS, f"write one of {', '.join(TOKENS)}")
    raise Refusal(f"unknown token {quoted(word)}; {mend}")
