"""A hook's attributes: the values that each takes, and how they depend on its events."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from engine.model.hooks import Hook
from engine.model.manage import Assignment, Verb
from engine.qmgr.errors import Error, hook_error

# In the order in which they are listed.
EVENTS = (
    *("queuejob", "modifyjob", "resvsub", "movejob", "runjob", "periodic", "provision"),
    *("execjob_begin", "execjob_prologue", "execjob_epilogue", "execjob_end", "execjob_preterm"),
    *("execjob_launch", "execjob_attach", "exechost_periodic", "exechost_startup"),
)
EVENT_CHOICES = (
    "queuejob,modifyjob,resvsub,movejob,runjob,provision,periodic,execjob_begin,execjob_prologue,"
    "execjob_epilogue,execjob_preterm,execjob_end,exechost_periodic,execjob_launch,"
    'exechost_startup,execjob_attach or "" for no event'
)
NO_EVENT = '""'
TIMED_EVENTS = ("exechost_periodic", "periodic")
USER_EVENTS = ("execjob_prologue", "execjob_epilogue", "execjob_preterm")
# Each action, and the events of which it needs one.
FAIL_ACTIONS = {
    "offline_vnodes": ("execjob_begin", "exechost_startup", "execjob_prologue"),
    "clear_vnodes_upon_recovery": ("exechost_startup",),
    "scheduler_restart_cycle": ("execjob_begin", "execjob_prologue"),
}
FAIL_ACTION_CHOICES = (
    'fail_action value of a hook must be "none" or one or more of "offline_vnodes",'
    '"clear_vnodes_upon_recovery", "scheduler_restart_cycle"'
)
PERIODIC_USER = "user value of a server periodic hook must be pbsadmin"
BOOLEANS = dict.fromkeys(("true", "t", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "n", "0"), False
)
PLAIN = ("enabled", "debug", "user", "alarm", "freq", "order")
LAST = {"user": 1, "fail_action": 2, "freq": 3}  # they are judged by the new events
LARGEST = 2**31 - 1
DEFAULT = Hook("")


def listed(hook: Hook) -> tuple[tuple[str, str], ...]:
    return (
        ("type", "site"),
        ("enabled", str(hook.enabled).lower()),
        ("event", ",".join(hook.events) or NO_EVENT),
        ("user", hook.user),
        ("alarm", str(hook.alarm)),
        *([("freq", str(hook.freq))] if _has(hook, TIMED_EVENTS) else []),
        ("order", str(hook.order)),
        ("debug", str(hook.debug).lower()),
        ("fail_action", ",".join(hook.fail_action) or "none"),
    )


def changed(hook: Hook, verb: Verb, assignments: Sequence[Assignment]) -> Hook:
    """PBS reads a directive from the right, which decides whose error is the one told."""
    from_the_right = assignments[::-1]
    for assignment in sorted(from_the_right, key=_turn):
        name = assignment.attribute.lower()
        if name not in (*PLAIN, "type", "event", "fail_action"):
            raise hook_error(f"{Error.UNDEFINED.text} - {assignment.attribute}")
        if verb == "unset":
            hook = _unset(hook, name)
        elif verb == "create":
            hook = _set(hook, replace(assignment, operator="="))
        elif not (name == "order" and hook.events == ("periodic",) and assignment.operator == "="):
            hook = _set(hook, assignment)
    if "periodic" in hook.events and hook.user != DEFAULT.user:
        raise hook_error(PERIODIC_USER)
    return hook


def _turn(assignment: Assignment) -> tuple[int, bool]:
    return LAST.get(assignment.attribute.lower(), 0), assignment.operator != "="


def _has(hook: Hook, events: Iterable[str]) -> bool:
    return any(event in hook.events for event in events)


def _unset(hook: Hook, name: str) -> Hook:
    if name == "event":
        return _with_events(hook, set())
    return hook if name == "type" else replace(hook, **{name: getattr(DEFAULT, name)})


def _set(hook: Hook, assignment: Assignment) -> Hook:
    name, value = assignment.attribute.lower(), assignment.value
    if name == "event":
        return _with_events(hook, _events(hook, assignment))
    if name == "fail_action":
        return replace(hook, fail_action=_fail_action(hook, assignment))
    if assignment.operator != "=":
        raise hook_error(f"'{assignment.attribute}' operator not =")
    if name != "type":
        return replace(hook, **{name: _plain_value(hook, name, value)})
    if value == "pbs":
        raise hook_error("not allowed to set hook to 'pbs' type")
    if value != "site":
        raise hook_error('invalid argument to type, must be "site"')
    return hook


def _plain_value(hook: Hook, name: str, value: str) -> Any:
    if name == "user":
        return _user(hook, value)
    if name == "freq":
        return _freq(hook, value)
    if name == "alarm":
        return _seconds(name, value)
    if name == "order":
        if not 1 <= (order := _integer(value)) <= 1000:
            raise hook_error(
                f"order given ({order}) is outside the acceptable range of [1, 1000] "
                "for type 'site'."
            )
        return order
    if value.lower() not in BOOLEANS:
        raise hook_error(
            f"unexpected value '{value}', must be (not case sensitive) {'|'.join(BOOLEANS)}"
        )
    return BOOLEANS[value.lower()]


def _integer(text: str) -> int:
    """The leading number or 0, as in PBS; but `10m` and `1:30` are not taken for 10 and 1."""
    number = re.match(r"\s*([-+]?[0-9]{1,100}+)(?![mhd:])", text, re.IGNORECASE)
    return int(number[1]) if number else 0


def _seconds(name: str, value: str) -> int:
    seconds = _integer(value)
    if not 0 < seconds <= LARGEST:
        bound = f"<= {LARGEST}" if seconds > 0 else "> 0"
        raise hook_error(f"set_hook_{name}: {name} value '{value}' of a hook must be {bound}")
    return seconds


def _freq(hook: Hook, value: str) -> int:
    if stray := re.search(r"[^0-9]", value.removeprefix("-")):
        raise hook_error(f"set_hook_freq: encountered a non-digit freq value: {stray[0]}")
    seconds = _seconds("freq", value)
    if not _has(hook, TIMED_EVENTS):
        raise hook_error(
            "set_hook_freq: Can't set hook freq value: hook event must contain at least"
            "'exechost_periodic' or 'periodic'"
        )
    return seconds


def _user(hook: Hook, user: str) -> str:
    if user == DEFAULT.user:
        return user
    if "periodic" in hook.events:
        raise hook_error(PERIODIC_USER)
    if user != "pbsuser":
        raise hook_error("user value of a hook must be pbsadmin,pbsuser")
    if not _has(hook, USER_EVENTS):
        raise hook_error(
            "Can't set hook user value to 'pbsuser': hook event must contain at least "
            + ",".join(USER_EVENTS)
        )
    return user


def _events(hook: Hook, assignment: Assignment) -> set[str]:
    named = set(assignment.value.split(",")) - {"", NO_EVENT}
    if not named <= set(EVENTS):
        raise hook_error(
            f"invalid argument ({assignment.value}) to event. "
            f"Should be one or more of: {EVENT_CHOICES}"
        )
    had = set(hook.events)
    events = {"=": named, "+=": had | named, "-=": had - named}[assignment.operator]
    if "provision" in events and len(events) > 1:
        raise hook_error(
            "Event provision is exclusive with other events, and only one provision hook allowed"
        )
    return events


def _with_events(hook: Hook, events: set[str]) -> Hook:
    """What the new events have no use for goes back to its default."""
    hook = replace(hook, events=tuple(event for event in EVENTS if event in events))
    return replace(
        hook,
        freq=hook.freq if _has(hook, TIMED_EVENTS) else DEFAULT.freq,
        # A periodic hook keeps a wrong user, to be refused: it must not gain rights unasked.
        user=hook.user if _has(hook, (*USER_EVENTS, "periodic")) else DEFAULT.user,
        fail_action=tuple(a for a in hook.fail_action if _has(hook, FAIL_ACTIONS[a])),
    )


def _fail_action(hook: Hook, assignment: Assignment) -> tuple[str, ...]:
    named = [action for action in assignment.value.split(",") if action]
    if not set(named) <= {"none", *FAIL_ACTIONS}:
        raise hook_error(FAIL_ACTION_CHOICES)
    if assignment.operator == "-=":
        return tuple(action for action in hook.fail_action if action not in named)
    if assignment.operator == "+=":
        named += hook.fail_action or ["none"]
    if "none" in named and len(set(named)) > 1:
        raise hook_error(FAIL_ACTION_CHOICES)
    for action in named:
        if (needs := FAIL_ACTIONS.get(action)) and not _has(hook, needs):
            which = f"one of {', '.join(needs)}" if needs[1:] else f"an {needs[0]} value"
            raise hook_error(
                f"Can't set hook fail_action value to '{action}': "
                f"hook event must contain at least {which}"
            )
    return tuple(action for action in FAIL_ACTIONS if action in named)
