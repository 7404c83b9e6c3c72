"""The run that this process serves: its way to the head, and what it has done so far."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeVar, cast

from engine.model.folder import Folder
from engine.model.hook_messages import Attributes, Line, Look, ObjectKind, Order, Sight

if TYPE_CHECKING:
    from engine.hooks.pbs.attributes import PbsObject

F = TypeVar("F", bound=Callable[..., object])

Verb = Literal["create", "submit", "set", "delete", "rerun"]


class Session:
    folder: Folder
    machine: str
    order: Order
    look: Callable[[Look], Sight]
    say: Callable[[Line], None]

    def __init__(self) -> None:
        self._forgetters: list[Callable[[], None]] = []
        self.reset()

    def reset(self) -> None:
        self.verdict: Literal["accepted", "rejected", ""] = ""
        self.message = ""
        self.wishes: dict[tuple[Verb, PbsObject], None] = {}  # in the order first made
        self._seen: dict[Look, dict[str, Attributes]] = {}
        for forget in self._forgetters:
            forget()

    def cached(self, function: F) -> F:
        """For the length of a run."""
        remembering = cache(function)
        self._forgetters.append(remembering.cache_clear)
        return cast(F, remembering)

    def objects(self, kind: ObjectKind, name: str = "") -> dict[str, Attributes]:
        """Each is read once, so that a hook sees no object change under it."""
        look = Look(kind) if Look(kind) in self._seen else Look(kind, name)
        if look not in self._seen:
            self._seen[look] = self.look(look).objects
        return self._seen[look]

    def wish(self, verb: Verb, target: PbsObject) -> None:
        self.wishes[verb, target] = None

    def require_undecided(self, name: str) -> None:
        if self.verdict:
            attribute, _, resource = name.partition(".")
            raise AssertionError(
                f"Not permitted to modify attributes (name={attribute},res={resource}): "
                "an event.accept() or event.reject() already called."
            )


session = Session()
