"""The Textual app: the terminal, its keys and mouse, and the pace at which the screen is drawn."""

from __future__ import annotations

import asyncio
import gc
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS
from textual import events
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.geometry import Size

import themes
from console import driver, settings
from console.feed import Feed
from console.shell import Shell
from console.widgets.canvas import Canvas

SLICE = 0.003  # seconds of catching up between two looks at the keyboard
FRAME = 0.1  # seconds between two screens, unless a key is waiting for one
AFTER_KEY = 0.3  # seconds for which what arrives may be the answer to a key
WHEEL = 3  # lines for each notch
KEY_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


class ConsoleApp(App[bool], inherit_bindings=False):
    """Its result says whether to keep the daemons."""

    TITLE = "pse-console"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(
        self, feed: Feed, view: str = "overview", theme: str = "", unicode: bool = True
    ) -> None:
        super().__init__(driver.Driver, ansi_color=True)
        self.shell = Shell(feed, self, settings.keys(), view)
        self._canvas = Canvas(unicode)
        self._window = Size()
        self._arrived = asyncio.Event()
        self._touched = asyncio.Event()
        self._drawn = self._pressed = 0.0
        self._colours = COLOR_SYSTEMS.get(self.console.color_system or "", ColorSystem.STANDARD)
        fitting = "16-colour" if self._colours == ColorSystem.STANDARD else "dark"
        self.wear(theme or settings.remembered_theme() or fitting, remember=bool(theme))

    def run_on_terminal(self) -> bool:
        """Textual's own painting is held back throughout: the screen must have one writer."""
        with self.batch_update():
            return bool(self.run())

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._arrived.set)

        self.shell.feed.wake = wake
        self.run_worker(self._keep_up())
        gc.freeze()  # all that was imported: a collection then takes 1 ms, not 50

    def on_resize(self, event: events.Resize) -> None:
        """Also comes first of all, and on the way back from an editor."""
        self._window = event.size
        self._canvas.forget()
        self.shell.work(SLICE)
        self.draw()

    async def _keep_up(self) -> None:
        while True:
            self._arrived.clear()
            self._touched.clear()
            busy = self.shell.work(SLICE)
            now = time.monotonic()
            if not busy or now > self._drawn + FRAME:
                self.draw()
            # A real pause, so that keys and the engine's threads get their turn.
            await asyncio.sleep(0.001)
            if not busy:
                if now > self._pressed + AFTER_KEY:
                    await _until(self._touched, FRAME)
                await _until(self._arrived, FRAME if self.shell.hurried else _to_second(self.shell))

    def draw(self) -> None:
        if output := self._canvas.show(self.shell.draw(*self._window)):
            driver.write(self, output)
        self._drawn = time.monotonic()

    async def on_event(self, event: events.Event) -> None:
        """Input goes to the shell at once: by way of widgets, a key could overtake another."""
        shell = self.shell
        if isinstance(event, events.Key):
            # A printable key is passed as its character: `?`, not `question_mark`.
            typed = event.is_printable and not event.key.startswith(("space", "ctrl+", "alt+"))
            shell.press((typed and event.character) or event.key)
        elif isinstance(event, events.Paste):
            if shell.dialog:
                shell.dialog.paste(event.text)
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            for _ in range(WHEEL):
                shell.press("down" if isinstance(event, events.MouseScrollDown) else "up")
        elif isinstance(event, events.MouseDown) and not shell.dialog:
            shell.page.click(event.x, event.y - self._window.height + 1)
        else:
            if not isinstance(event, events.MouseEvent):
                await super().on_event(event)
            return
        self._pressed = time.monotonic()
        self._touched.set()
        if shell.work(SLICE) or shell.hurried:
            self._arrived.set()
        self.draw()

    def leave(self, keep: bool) -> None:
        self.exit(keep)

    def wear(self, theme: str, remember: bool = False) -> None:
        palette = themes.load(theme)
        self._canvas.set_palette(themes.plain() if self.no_color else palette, self._colours)
        self.shell.theme = theme
        if remember and not self.shell.cluster.welcome.caller.read_only:
            settings.remember_theme(theme)

    def repaint(self) -> None:
        self._canvas.forget()

    def run_outside(self, command: Sequence[str]) -> int:
        # Ctrl+C is then for that program. One that we ignored, it would ignore too.
        ours = {number: signal.signal(number, lambda *_: None) for number in KEY_SIGNALS}
        try:
            with self.suspend():
                return subprocess.call(command)
        finally:
            for number, handler in ours.items():
                signal.signal(number, handler)


async def _until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _to_second(shell: Shell) -> float:
    """The time until the clocks on the screen are a second old."""
    return min(1, shell.now + 1.001 - shell.feed.clock())
