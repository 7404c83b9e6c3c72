"""The user's own keys, and the theme that they last chose."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

import themes
from console.actions import ACTIONS, SECTIONS, Action
from engine.model.base import Refusal

Keys = dict[str, list[str]]  # by action

KEY = re.compile(
    r"\S|((ctrl|alt|shift)\+)*([a-z0-9]|f[0-9]{1,2}|up|down|left|right|home|end|pageup|pagedown"
    r"|tab|enter|escape|space|backspace|delete|insert)"
)


def _path(name: str) -> Path:
    return user_config_path("pse-console") / name


def keys() -> Keys:
    """The defaults, under what `keys.yaml` says."""
    bound = {id: action.keys.split() for id, action in ACTIONS.items()}
    path = _path("keys.yaml")
    own = themes.read_mapping(path) if path.exists() else {}
    for id, (value, place) in own.items():
        if id not in ACTIONS:
            raise Refusal(f"{place}: there is no action {id!r}; the help (?) lists their names")
        names = value.split() if isinstance(value, str) else value
        bound[id] = [name.lower() if len(name) > 1 else name for name in names]
        for key in bound[id]:
            if not KEY.fullmatch(key):
                raise Refusal(f"{place}: {key!r} is not a key; write it like x, f2 or ctrl+x")
    for id, (_, place) in own.items():
        for other in ACTIONS.values():
            shared = set(bound[id]) & set(bound[other.id])
            if shared and other.id != id and _meet(ACTIONS[id], other):
                raise Refusal(
                    f"{place}: {min(shared)} is also the key of {other.id}; give {other.id} another"
                )
    return bound


def _meet(one: Action, other: Action) -> bool:
    """Whether both can be on offer at once."""
    if one.on and other.on:
        return not set(one.on).isdisjoint(other.on)
    for first, second in ((one, other), (other, one)):
        if first in SECTIONS["Output"] and (second in SECTIONS["Tables"] or second.on):
            return any(row.__name__ == "Job" for row in second.on)
    return True


def remembered_theme() -> str:
    """Nothing if there is none, or if its file has gone since."""
    with suppress(OSError, UnicodeDecodeError):
        name = _path("theme").read_text().strip()
        return name if name in themes.available() or Path(name).is_file() else ""
    return ""


def remember_theme(name: str) -> None:
    path = _path("theme")
    with suppress(OSError):  # a home that cannot be written is no reason not to run
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{name if name in themes.available() else Path(name).absolute()}\n")
