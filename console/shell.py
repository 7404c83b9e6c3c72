"""The console without its terminal: keys in, lines out."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from console import bars
from console.actions import ACTIONS, VIEWS, Action
from console.dialogs.dialog import Dialog
from console.feed import Feed
from console.operations.anywhere import Anywhere
from console.pages import details
from console.pages.page import Page
from console.pages.views import Views
from console.settings import Keys
from console.widgets.lines import Line, Span, centred
from engine.model.base import Link, Refusal, Request

T = TypeVar("T")

NOTICE_SECONDS = 6
SMALLEST = (40, 14)
BACK_LIMIT = 50


class Terminal(Protocol):
    def leave(self, keep: bool) -> None: ...
    def wear(self, theme: str, remember: bool = False) -> None: ...
    def repaint(self) -> None: ...
    def run_outside(self, command: Sequence[str]) -> int: ...


class Shell:
    def __init__(self, feed: Feed, terminal: Terminal, keys: Keys, view: str) -> None:
        self.feed = feed
        self.cluster = feed.cluster
        self.terminal = terminal
        self.keys = keys
        self.theme = ""
        self.now = feed.clock()
        self.hurried = False
        self.dialog: Dialog | None = None
        self.views = Views(self)
        self.view = view
        self.stack: list[Page] = [self.views.page(view)]
        self._anywhere = Anywhere(self)
        self._notice: tuple[Span, float] | None = None

    @property
    def page(self) -> Page:
        return self.stack[-1]

    @property
    def stamp(self) -> tuple[int, float]:
        """Changes whenever something on the screen may have."""
        return self.feed.version, self.now

    @property
    def data_time(self) -> float:
        """The clock by which jobs and hosts are timed. It stops with the data."""
        return outage.since if (outage := self.cluster.outage) else self.now

    def work(self, seconds: float) -> bool:
        """Takes in what has arrived, for about that long. Returns whether there is more."""
        deadline = time.perf_counter() + seconds
        self.now, self.hurried = self.feed.clock() // 1, False
        arriving = self.feed.work(deadline)
        self.views.attention.update()
        return self.page.work(deadline) or arriving

    def hurry(self) -> None:
        """Asks for `work` to be called again sooner than the next second."""
        self.hurried = True

    def draw(self, width: int, height: int) -> list[Line]:
        if width < SMALLEST[0] or height < SMALLEST[1]:
            return centred("This needs {}x{}".format(*SMALLEST), width, height)
        top = bars.top(self, width)
        lines = top + self.page.draw(width, height - len(top) - 1)
        if self.dialog:
            return self.dialog.over(lines, width)
        notice = self._notice[0] if self._notice and self.now < self._notice[1] else None
        return [*lines, bars.footer(self, notice, width)]

    def press(self, key: str) -> None:
        """Each key is dealt with in full before the next, so typing ahead is safe."""
        self._notice = None
        if self.dialog:
            self.dialog.press(key)
            return
        for id, keys in self.keys.items():
            if key in keys and (perform := self.offered(ACTIONS[id])):
                perform()
                return

    def offered(self, action: Action) -> Callable[[], None] | None:
        """What the action would do here and now, if anything."""
        part = self.page.focused
        if action.needs and not self.cluster.can(action.needs):
            return None
        if action.id in VIEWS:
            return partial(self.show, action.id)
        if action.many and (marked := part.marked()):
            return partial(self._run, action) if issubclass(marked, action.on) else None
        if action.on:
            rows = part.candidates() if action.many else [part.current()]
            fits = (
                isinstance(row, action.on) and action.applies(self.cluster, row) for row in rows
            )
            return partial(self._run, action) if any(fits) else None
        for taker in (part, self.page, self._anywhere):
            if hasattr(taker, f"do_{action.id}") and getattr(taker, f"can_{action.id}", _yes)():
                return getattr(taker, f"do_{action.id}")  # type: ignore[no-any-return]
        return None

    def _run(self, action: Action) -> None:
        assert action.run
        part = self.page.focused
        if not action.many:
            if row := part.current():
                action.run(self, row)
            return
        chosen = part.chosen()
        rows = [row for row in chosen if action.applies(self.cluster, row)]
        if not rows:
            self.say(f"{action.hint} applies to none of these", "warn")
        elif batch := action.run(self, rows):
            batch.left_out = len(chosen) - len(rows)
            batch.offer(confirm=action.danger)

    def show(self, view: str) -> None:
        self.view, self.stack = view, [self.views.page(view)]

    def push(self, page: Page) -> None:
        self.stack.append(page)
        del self.stack[1:-BACK_LIMIT]

    def go(self, link: Link, row: Any = None) -> None:
        """`row` stands in where the table no longer holds it."""
        if page := details.page(self, link, row):
            self.push(page)
        else:
            self.say(f"{link.key} is not among the {link.table.replace('_', ' ')} here", "warn")

    def end(self, hung_up: bool) -> None:
        """With nobody left to ask, waiting jobs keep their daemons: a lost link is no order."""
        self.terminal.leave(hung_up and self.cluster.jobs.waiting.total() > 0)

    def say(self, text: str, role: str = "good") -> None:
        self._notice = (text, role), self.now + NOTICE_SECONDS

    def ask(self, request: Request[T], on_reply: Callable[[T], object]) -> None:
        self.feed.ask(request, on_reply, self.complain)

    def complain(self, refusal: Refusal) -> None:
        self.say(str(refusal), "bad")


def _yes() -> bool:
    return True
