"""Textual's terminal driver, with a prompt Escape.

Its own takes 100 ms or more to believe an Escape, loses one that a key follows within that time,
and ends the app on a byte that is not UTF-8.
"""

from __future__ import annotations

import os
import re
from codecs import getincrementaldecoder
from select import select

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp

SEQUENCE_SECONDS = 0.02  # for the rest of a sequence that was split after its first byte
IDLE_SECONDS = 0.1
BARE_ESCAPE = re.compile(r"\x1b(?![\[O])")
ESCAPE_KEY = "\x1b[27u"  # as the kitty protocol spells it, beyond doubt


class Keyboard(LinuxDriver):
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
        if not data:  # the terminal has gone
            self.exit_event.set()
            self.send_message(ExitApp())
        return data
