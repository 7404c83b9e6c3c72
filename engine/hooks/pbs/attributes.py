"""How an object's attributes are read as PBS's types, and how changes to them are noted."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

from engine.hooks.pbs import errors
from engine.hooks.pbs.quantities import (
    Named,
    duration,
    number,
    pbs_bool,
    pbs_float,
    pbs_int,
    pbs_str,
    size,
)
from engine.hooks.pbs.session import Verb, session
from engine.hooks.pbs.texts import Text, place, select, software
from engine.model.hook_messages import Attributes, Changes, Delta, ObjectKind
from engine.model.text import typed
from engine.qmgr import schema

T = TypeVar("T")
Kind = Callable[[Any], Any]

DECLARED: dict[str, Kind] = {
    "long": pbs_int,
    "float": pbs_float,
    "size": size,
    "time": duration,
    "boolean": pbs_bool,
    "number": number,
}
RESOURCES: dict[str, Kind] = {
    **{name: DECLARED.get(word, pbs_str) for name, word in schema.RESOURCE_TYPES.items()},
    "ngpus": pbs_int,
    "select": select,
    "place": place,
    "software": software,
}


def _takes(kind: Kind, value: object) -> bool:
    if kind is size:
        return isinstance(value, size)
    if kind is duration:
        return isinstance(value, int | float | str)
    if isinstance(kind, type) and issubclass(kind, str | Text):
        return isinstance(value, str | Text)
    return isinstance(value, int | float)


def as_text(value: object) -> str | None:
    """As qmgr takes it."""
    if isinstance(value, Named):
        return value.word()
    if isinstance(value, pbs_bool):
        return str(bool(value))
    return None if value is None else typed(str(value))


class PbsObject:
    """Nothing is fetched before it is read. An object that is `blank` has nothing to fetch."""

    _kind: ClassVar[ObjectKind]
    # PBS's other attributes, which read as text or as None.
    _others: ClassVar[Container[str]]

    def __init__(self, name: str, blank: bool = False) -> None:
        changes: Changes = {}
        vars(self).update(_name=name, _blank=blank, _changes=changes)

    _name: str
    _blank: bool
    _changes: Changes

    def __str__(self) -> str:
        return self._name

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and (name in self._others or self._text(name)):
            return self._read(name, pbs_str)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(type(self), name) or name.startswith("_"):
            super().__setattr__(name, value)
        elif name in self._others:
            self._write(name, None if value is None else pbs_str(value))
        else:
            label = type(self).__name__.lstrip("_")
            raise errors.UnsetAttributeNameError(f"{label} attribute '{name}' not found")

    @cached_property
    def _stored(self) -> Attributes:
        if self._blank:
            return {}
        return session.objects(self._kind, self._name).get(self._name, {})

    def _keys(self) -> set[str]:
        return {*self._stored, *self._changes}

    def _before(self, key: str) -> str | None:
        return self._stored.get(key)

    def _text(self, key: str) -> str | None:
        return self._changes[key] if key in self._changes else self._before(key)

    def _read(self, key: str, kind: Callable[[Any], T]) -> T | None:
        text = self._text(key)
        return None if text is None else kind(text)

    def _write(self, key: str, value: object) -> None:
        session.require_undecided(key)
        self._changes[key] = as_text(value)
        if not self._blank:
            session.wish("set", self)

    def _copy(self) -> Self:
        """A blank object as it is now, so that a hook may alter it and hand it in again."""
        if not self._blank:
            return self
        twin = type(self).__new__(type(self))
        vars(twin).update({k: copy(v) for k, v in vars(self).items()})
        return twin

    def _delta(self, verb: Verb) -> Delta:
        if verb in ("delete", "rerun"):
            return Delta(verb, self._kind, self._name)
        # What a blank object leaves as None may still be set on the real one that it stands for.
        new = {k: v for k, v in self._changes.items() if self._blank or v != self._before(k)}
        old = {key: text for key in new if (text := self._before(key))}
        return Delta(verb, self._kind, self._name, new, old)


class Attribute(Generic[T]):
    def __init__(self, kind: Callable[[Any], T]) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, target: PbsObject | None, owner: type) -> T | None:
        return target and target._read(self._name, self._kind)  # type: ignore[return-value]

    def __set__(self, target: PbsObject, value: T | str | float | None) -> None:
        if value is not None and not _takes(self._kind, value):
            raise errors.BadAttributeValueTypeError(
                f"value for class <{type(target).__name__}> attribute <{self._name}> "
                f"must be 'None' or {self._kind.__name__}, not {type(value).__name__}"
            )
        target._write(self._name, None if value is None else self._kind(value))


class pbs_resource:
    """`resources["ncpus"]` or `resources.ncpus`. One that is defined but not set is None."""

    _owner: PbsObject
    _prefix: str

    def __init__(self, owner: PbsObject, attribute: str) -> None:
        vars(self).update(_owner=owner, _prefix=f"{attribute}.")

    def _kind(self, name: str) -> Kind | None:
        if name in RESOURCES or name.startswith("_"):
            return RESOURCES.get(name)
        if declared := session.objects("resource").get(name):
            return DECLARED.get(declared.get("type", ""), pbs_str)
        return None if self._owner._text(self._prefix + name) is None else pbs_str

    def __getitem__(self, name: str) -> Any:
        if (kind := self._kind(name)) is None:
            raise AttributeError(f"'pbs_resource' object has no attribute {name!r}")
        try:
            return self._owner._read(self._prefix + name, kind)
        except (TypeError, ValueError, errors.BadResourceValueError):
            # A submitter or a sensor may give any text for a resource.
            return self._owner._read(self._prefix + name, pbs_str)

    def __setitem__(self, name: str, value: object) -> None:
        if (kind := self._kind(name)) is None:
            raise errors.UnsetResourceNameError(f"resource attribute '{name}' not found")
        if value is not None and not _takes(kind, value):
            raise errors.BadResourceValueTypeError(
                f"value for class <pbs_resource> attribute <{name}> "
                f"must be 'None' or {kind.__name__}, not {type(value).__name__}"
            )
        self._owner._write(self._prefix + name, None if value is None else kind(value))

    def __getattr__(self, name: str) -> Any:
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __contains__(self, name: str) -> bool:
        return self._kind(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __str__(self) -> str:
        return ",".join(f"{name}={self[name]}" for name in self)

    def keys(self) -> list[str]:
        owner, prefix = self._owner, self._prefix
        keys = (key for key in owner._keys() if key.startswith(prefix))
        return sorted(key.removeprefix(prefix) for key in keys if owner._text(key) is not None)


class Resources:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, target: PbsObject, owner: type) -> pbs_resource:
        return pbs_resource(target, self._name)

    def __set__(self, target: PbsObject, value: None) -> None:
        raise errors.BadAttributeValueTypeError(
            f'set the resources of {self._name} one by one, as {self._name}["ncpus"] = 4'
        )
