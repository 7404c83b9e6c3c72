"""An action on one row or many: the list to confirm, then progress, then a result for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from console.dialogs.dialog import CLOSING, STEPS, Dialog
from console.widgets.gauges import counted, meter
from console.widgets.lines import Cell, Line, spans, tabulated, wrap
from engine.model.base import Refusal, Request, Row

if TYPE_CHECKING:
    from console.shell import Shell

R = TypeVar("R", bound=Row)


class Batch(Dialog, Generic[R]):
    """Holds the rows as they were when the key was pressed, so that its list never shifts."""

    def __init__(
        self,
        shell: Shell,
        verbs: tuple[str, str],
        rows: Sequence[R],
        describe: Callable[[R], Sequence[str]],
        request: Callable[[Sequence[R]], Request[Any]],
        at_once: int = 1,
    ) -> None:
        """`verbs` is as `("cancel", "cancelled")`. `request` is given `at_once` rows at a time."""
        super().__init__(shell)
        self._verb, self._past = verbs
        self._noun = rows[0].table.removesuffix("s")
        self.title = f"{self._verb.capitalize()} {counted(len(rows), self._noun)}"
        self.left_out = 0
        self._rows = list(rows)
        self._describe = describe
        self._request = request
        self._at_once = at_once
        self._errors: dict[str, str] = {}
        self._done = self._top = 0
        self._started = self._running = self._stopping = False

    def offer(self, confirm: bool) -> None:
        """Several rows are always confirmed."""
        if confirm or self.left_out or len(self._rows) > 1:
            self.shell.dialog = self
        else:
            self.start()

    def start(self) -> None:
        self._started = self._running = True
        if len(self._rows) == 1:
            self.close()
        self.shell.page.focused.unmark()
        self._send()

    def _send(self) -> None:
        rows = self._rows[self._done : self._done + self._at_once]

        def answered(reply: Any) -> None:
            self._errors |= {outcome.id: outcome.error for outcome in reply or () if outcome.error}
            self._go_on(len(rows))

        def refused(refusal: Refusal) -> None:
            self._errors |= dict.fromkeys([row.key for row in rows], str(refusal))
            self._go_on(len(rows))

        self.shell.feed.ask(self._request(rows), answered, refused)

    def _go_on(self, answered: int) -> None:
        self._done += answered
        if self._done < len(self._rows) and not self._stopping:
            self._send()
            return
        self._running, self._top = False, 0
        if len(self._rows) > 1:
            done = sorted(self._rows[: self._done], key=lambda row: row.key not in self._errors)
            self._rows[: self._done] = done
        elif self._errors:
            self.shell.say(f"could not {self._verb}: {self._errors[self._rows[0].key]}", "bad")
        else:
            self.shell.say(f"{self._past} {self._noun} {self._rows[0].key}")

    def press(self, key: str) -> None:
        far = len(self._rows)
        if step := {**STEPS, "k": -1, "j": 1, "home": -far, "end": far}.get(key):
            self._top = max(0, self._top + step)
        elif self._running:
            if key in CLOSING and self._stopping:  # the head is not answering
                self.close()
            self._stopping |= key in CLOSING
        elif key in ("y", "Y", "enter") and not self._started:
            self.start()
        elif key in (*CLOSING, "n", "N", "enter"):
            self.close()
        elif key in self.shell.keys["quit"]:
            self.close()
            self.shell.press(key)

    def body(self, width: int, height: int) -> Sequence[Cell]:
        head = [*wrap(self._status(), width), []]
        room = height - len(head) - (len(self._rows) > height - len(head))
        self._top = max(0, min(self._top, len(self._rows) - room))
        rows = self._rows[self._top : self._top + room]
        texts = tabulated([self._describe(row) for row in rows])
        lines: list[Line] = []
        for index, (row, listed) in enumerate(zip(rows, texts, strict=True), self._top):
            if index >= self._done:
                lines.append([("  ", "text"), *listed])
            elif error := self._errors.get(row.key):
                lines += wrap([("✗ ", "bad"), *spans(f"{row.key}  "), (error, "bad")], width)
            else:
                lines.append([("✓ ", "good"), (f"{row.key}  {self._past}", "text")])
        more = f"  {self._top + 1:,} to {self._top + len(rows):,} of {len(self._rows):,}  ↑↓"
        return [*head, *lines[:room], *([(more, "dim")] if len(rows) < len(self._rows) else [])]

    def _status(self) -> Cell:
        total, failed = len(self._rows), len(self._errors)
        if not self._started:
            these = f"this {self._noun}" if total == 1 else f"these {total:,} {self._noun}s"
            others = f" Left out, as it does not apply: {self.left_out:,}." if self.left_out else ""
            return [(f"{self._verb.capitalize()} {these}?", "warn"), (others, "dim")]
        if self._running:
            return [*meter(self._done / total, 24, "focus"), (f" {self._done:,}/{total:,}", "text")]
        return [
            (f"{self._done - failed:,} {self._past}", "good"),
            (f", {failed:,} failed" if failed else "", "bad"),
            (f", {total - self._done:,} not tried" if self._done < total else "", "warn"),
        ]

    def hints(self) -> list[tuple[str, str]]:
        if not self._started:
            return [("y", f"yes, {self._verb}"), ("n", "no")]
        if self._running:
            return [("escape", "close" if self._stopping else "stop")]
        return [("enter", "close")]
