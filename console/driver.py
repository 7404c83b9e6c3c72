"""All that the console needs of Textual beyond its public interface; test_driver.py guards it.

Input: Textual's own loop takes 100 ms or more to believe an Escape, loses one that a key follows
within that time, and ends the app on a byte that is not UTF-8.

Output: Textual repaints whole lines, so over SSH a ticking clock would cost its line each second.
"""

from __future__ import annotations

import os
import re
import signal
from codecs import getincrementaldecoder
from select import select
from typing import Any

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

SEQUENCE_SECONDS = 0.02  # for the rest of a sequence that was split after its first byte
IDLE_SECONDS = 0.1
BARE_ESCAPE = re.compile(r"\x1b(?![\[O])")
ESCAPE_KEY = "\x1b[27u"  # as the kitty protocol spells it, beyond doubt


def write(app: App[Any], text: str) -> None:
    """To the terminal, in order with what Textual writes to set it up."""
    if app._driver and not app._exit:
        app._driver.write(text)


class Driver(LinuxDriver):
    def stop_application_mode(self) -> None:
        self.write("\x1b[0m")  # the pen is left as it is between two screens
        super().stop_application_mode()

    def run_input_thread(self) -> None:
        parser = XTermParser()
        decode = getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            text = decode(self._read(IDLE_SECONDS))
            if text.endswith("\x1b"):
                text += decode(self._read(SEQUENCE_SECONDS))
            for event in parser.feed(BARE_ESCAPE.sub(ESCAPE_KEY, text)) if text else parser.tick():
                self.process_message(event)

    def _read(self, seconds: float) -> bytes:
        if not select([self.fileno], [], [], seconds)[0]:
            return b""
        try:
            data = os.read(self.fileno, 4096)
        except OSError:
            data = b""
        if not data:  # the terminal has gone; not every shell passes that on
            self.exit_event.set()
            os.kill(os.getpid(), signal.SIGHUP)
        return data
