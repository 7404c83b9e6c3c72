"""What our helper processes ask of Linux, and `os` does not offer."""

from __future__ import annotations

import ctypes
import signal

PR_SET_PDEATHSIG, PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 1, 15, 36

_libc = ctypes.PyDLL(None)
_prctl = _libc.prctl
# `os.fork` also mends what threads leave behind, which doubles its cost. Use this without threads.
fork = _libc.fork


def adopt_orphans() -> None:
    """A descendant whose parent ends becomes a child of this process, and so cannot slip away."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def rename(name: bytes) -> None:
    """As `ps` and /proc show it. The kernel keeps 15 bytes."""
    _prctl(PR_SET_NAME, name, 0, 0, 0)
