"""Whether a run has left its process as it found it, so that the process can serve another."""

from __future__ import annotations

import builtins
import os
import signal
import sys

from engine.hooks import pbs


class Traces:
    def __init__(self) -> None:
        self._modules = set(sys.modules)
        self._state = _state()

    def any(self) -> bool:
        """A site's own module may hold on to a run's objects, and is to be read anew if edited."""
        imported = {name.partition(".")[0] for name in sys.modules.keys() - self._modules}
        return not imported <= sys.stdlib_module_names or _has_children() or _state() != self._state


def _state() -> object:
    return (
        (dict(os.environb), os.getcwdb(), os.getresuid(), os.getresgid()),
        (os.listdir("/proc/self/fd"), os.listdir("/proc/self/task")),
        signal.getitimer(signal.ITIMER_REAL),
        (sys.stdout, sys.stderr, list(sys.path), dict(vars(pbs)), dict(vars(builtins))),
    )


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True
