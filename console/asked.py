"""A question to the head, for a page or a dialog that is drawn again and again."""

from __future__ import annotations

from typing import Generic, TypeVar

from console.feed import Feed
from engine.client import Disconnected
from engine.model.base import Refusal, Request

T = TypeVar("T")


class Asked(Generic[T]):
    """The latest answer to a question. Only what is in sight asks, and one question at a time."""

    def __init__(self, feed: Feed) -> None:
        self.reply: T | None = None
        self.refusal = ""
        self.answered = False
        self._feed = feed
        self._asked: object = None
        self._open = False

    def get(self, request: Request[T], stamp: object = None) -> T | None:
        """Asks again when the request, the stamp or the link has changed."""
        asking = (request, stamp, self._feed.links)
        can = self._feed.cluster.can(type(request).__name__)
        if can and not self._open and asking != self._asked:
            self._asked, self._open = asking, True
            self._feed.ask(request, self._answered, self._refused)
        return self.reply

    def forget(self) -> None:
        self._asked = None

    @property
    def waiting(self) -> bool:
        return self._open

    def _answered(self, reply: T) -> None:
        self.reply, self.refusal, self.answered, self._open = reply, "", True, False

    def _refused(self, refusal: Refusal) -> None:
        self.refusal, self._open = str(refusal), False
        if not isinstance(refusal, Disconnected):
            self.reply = None
