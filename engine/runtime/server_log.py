"""`state/server.log`, in PBS's format."""

from __future__ import annotations

import logging
import time
from pathlib import Path

from engine.model.text import printable
from engine.runtime.clock import Clock

ERROR, SYSTEM, ADMIN, JOB, DEBUG2, DEBUG3, FORCE = 0x1, 0x2, 0x4, 0x8, 0x100, 0x400, 0x8000
DEFAULT_LOG_EVENTS = 511
FILE_BYTES = 10 << 20
OLD_FILES = 5


class ServerLog(logging.Handler):
    """As a logging handler, it also takes the engine's own faults."""

    def __init__(self, path: Path | None, host: str, clock: Clock) -> None:
        super().__init__()
        self.log_events = DEFAULT_LOG_EVENTS
        self.server = f"Server@{host}"
        self._clock = clock
        self._file: logging.Handler | None = None
        if path:
            # Imported late: a console on a site's own scheduler keeps no log.
            from engine.runtime.private_log_file import PrivateLogFile

            self._file = PrivateLogFile(path, "a", FILE_BYTES, OLD_FILES, "utf-8")

    def write(self, mask: int, kind: str, name: str, text: str) -> None:
        """`kind` is PBS's class of object: Svr, Hook, Job, Node, Que or Resv."""
        if self._file and mask & (self.log_events | FORCE):
            when = time.strftime("%m/%d/%Y %H:%M:%S", time.localtime(self._clock.time()))
            line = f"{when};{mask & ~FORCE:04x};{self.server};{kind};{name};{text}"
            self._file.emit(logging.makeLogRecord({"msg": printable(line)}))

    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            self.write(ERROR, "Svr", self.server, line)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()
