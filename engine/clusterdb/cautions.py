"""What is allowed in a partition, but seldom meant."""

from __future__ import annotations

from collections.abc import Iterator

from engine.clusterdb.access import GROUPS, USERS
from engine.clusterdb.inheritance import Values
from engine.clusterdb.report import some
from engine.clusterdb.tokens import DEFAULT_PRIORITY, PRIORITY_LIMIT

Caution = tuple[int, str]  # a line, and the text


def dropped_denials(name: str, own: Values, above: Values) -> Iterator[Caution]:
    for token in (USERS, GROUPS):
        value, replaced = own[token], above[token]
        if value is not replaced and (dropped := replaced.denied - value.denied):
            denials = some([f"!{denied}" for denied in sorted(dropped)])
            yield (
                value.line,
                f"the {token} of {name} replaces that of {replaced.section} (line "
                f"{replaced.line}) and drops the denial {denials}; repeat it here to keep it",
            )


def contradictions(name: str, own: Values) -> Iterator[Caution]:
    """Said only of the partition that has the record, not of all that inherit it."""
    for token in (USERS, GROUPS):
        value = own[token]
        if value.section == name and (both := sorted(value.named & value.denied)):
            yield (
                value.lines[both[0]],
                f"{token} both names and denies {some(both)}; the denial wins, so keep one",
            )
    default, limit = own[DEFAULT_PRIORITY], own[PRIORITY_LIMIT]
    if name in (default.section, limit.section) and int(default.entries[0]) > int(limit.entries[0]):
        yield (
            (limit if limit.section == name else default).line,
            f"the {DEFAULT_PRIORITY} of {name}, {default.entries[0]}, is above its "
            f"{PRIORITY_LIMIT}, {limit.entries[0]}; set a default within the limit",
        )


def back_doors(outer_name: str, outer: Values, inner_name: str, inner: Values) -> Iterator[Caution]:
    """Those whom a partition denies still reach its hosts through one that contains it."""
    if people := _admitted_only_by(outer, inner):
        differing = (inner[token] for token in (USERS, GROUPS) if inner[token] is not outer[token])
        yield (
            max(value.line for value in differing) or max(outer[USERS].line, outer[GROUPS].line),
            f"{outer_name} admits {some(people)}, whom {inner_name} denies, to the hosts of "
            f"{inner_name}; deny them in {outer_name} too, or take {inner_name} out of it",
        )


def _admitted_only_by(outer: Values, inner: Values) -> list[str]:
    """Who is in which group is not known here, so only what the lists prove is said."""
    if outer[USERS] is inner[USERS] and outer[GROUPS] is inner[GROUPS]:
        return []
    users, groups = inner[USERS].denied, inner[GROUPS].denied
    if not _is_open(outer):
        groups &= outer[GROUPS].named
        if not outer[GROUPS].named:
            users &= outer[USERS].named
    if not _is_open(inner):
        groups |= outer[GROUPS].named - inner[GROUPS].named
        if not inner[GROUPS].named:
            users |= outer[USERS].named - inner[USERS].named
    people = sorted(users - outer[USERS].denied)
    people += [f"group {group}" for group in sorted(groups - outer[GROUPS].denied)]
    if _is_open(outer) and not _is_open(inner):
        people.append("users on no list")
    return people


def _is_open(values: Values) -> bool:
    return not (values[USERS].named or values[GROUPS].named)
