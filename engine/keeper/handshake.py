"""For jobs that share a DPU: choose where to be stopped, give the DPU up and ask for it again.

From Python, `from engine.keeper import handshake`. From a shell, `pse-dpu WORD` with a function's
name. Outside a DPU job nothing happens, so the same program runs anywhere.
"""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

from engine.wire import unix

RETRY_SECONDS = 0.5


def join() -> None:
    """From now on, be stopped only in `quiet`, unless that takes longer than the grace time."""
    _insist(b"join")


def over() -> bool:
    """Whether the slice is over, so that it is time to finish work on the DPU and call `quiet`."""
    return _call(b"over") == b"yes"


def wait() -> None:
    """Block until the slice is over, as a thread or a subshell of its own might."""
    _insist(b"wait")


def quiet() -> None:
    """The DPU is idle: if the slice is over, stop here until the next."""
    _call(b"quiet")


def release() -> None:
    """Give the DPU up and run on without it. Free its memory first."""
    _insist(b"release")


def acquire() -> None:
    """Queue for the same DPU again, and return with a slice."""
    _insist(b"acquire")


def _insist(word: bytes) -> None:
    while _call(word) is None:
        time.sleep(RETRY_SECONDS)


def _call(word: bytes) -> bytes | None:
    """None if the keeper is away."""
    if not (path := os.environ.get("PSE_DPU_CHANNEL")):
        return b""
    try:
        with unix.connect(Path(path)) as call:
            call.send(word + b"\n")
            answer = call.recv(32).strip()
    except ConnectionError:
        return None
    if answer == b"stranger":
        return b""  # it only inherited the variable, as a job that a DPU job submitted does
    return answer if answer in (b"yes", b"no") else None


def main() -> int:
    words = {
        function.__name__: function for function in (join, over, wait, quiet, release, acquire)
    }
    if len(sys.argv) != 2 or sys.argv[1] not in words:
        lines = (f"  {word:8} {function.__doc__}" for word, function in words.items())
        print("usage: pse-dpu WORD", *lines, sep="\n", file=sys.stderr)
        return 2
    try:
        return 1 if words[sys.argv[1]]() is False else 0
    except OSError as error:
        print(f"pse-dpu: cannot reach this host's keeper: {error.strerror}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
