"""What a page is made of. A method `do_NAME` makes a part take the action of that name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from console.widgets.lines import Cell, Line, framed

if TYPE_CHECKING:
    from console.shell import Shell


class Part:
    title = ""
    takes_focus = True

    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.cluster = shell.cluster

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        body = self.body(width - 2, height - 2, focused)
        return framed(body, width, self.caption(), self.note(), focused)

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        """Exactly that many lines, of exactly that width."""
        raise NotImplementedError

    def caption(self) -> Cell:
        return self.title

    def note(self) -> Cell:
        return ""

    def wanted(self, width: int) -> int:
        """The height at which it shows everything, with its frame."""
        return 1_000

    def current(self) -> Any:
        """The row that a key is about, if any."""
        return None

    def chosen(self) -> list[Any]:
        """The rows that an action on many is about."""
        return [row] if (row := self.current()) else []

    def candidates(self) -> list[Any]:
        """Enough of the chosen rows to tell which actions to offer."""
        return self.chosen()

    def marked(self) -> type | None:
        """The kind of row that is marked, if any is."""
        return None

    def unmark(self) -> None:
        """The action that the marks were for has begun."""

    def work(self, deadline: float) -> bool:
        """Catch up with the data until the deadline. Returns whether there is more to do."""
        return False

    def dismiss(self) -> bool:
        """Drop marks, a filter or a search. Returns whether there was any."""
        return False

    def click(self, x: int, y: int) -> None:
        """At that place within the frame."""


class Scrolled(Part):
    """The keys for moving, for a part that can `move` by lines."""

    page_lines = 1
    FAR = 1 << 40

    def move(self, lines: int) -> None:
        raise NotImplementedError

    def do_up(self) -> None:
        self.move(-1)

    def do_down(self) -> None:
        self.move(1)

    def do_page_up(self) -> None:
        self.move(-self.page_lines)

    def do_page_down(self) -> None:
        self.move(self.page_lines)

    def do_first(self) -> None:
        self.move(-self.FAR)

    def do_last(self) -> None:
        self.move(self.FAR)


def scrolled(top: int, cursor: int, height: int, count: int) -> int:
    """The first line to show, so that the cursor is in sight and no room is wasted."""
    return max(0, min(max(top, cursor - height + 1), cursor, count - height))
