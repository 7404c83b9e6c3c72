"""Repeats each piece of a seed until the input is long, to show work that grows with its square.

A fuzzer's inputs are too short for that.
"""

import re
import resource
import signal
import traceback
from contextlib import contextmanager
from pathlib import Path

import psutil

LENGTH = 60_000  # within the limit of a `#PBS` line
SLOW_SECONDS = 1.0
MEMORY_CAP = 2 << 30
OPENERS = (b" ", b"[", b"(", b'"', b"\\", b"\n")


class TooSlow(BaseException):
    """Passes the handlers of the code that it interrupts."""


@contextmanager
def cpu_limit(seconds):
    def interrupt(number, frame):
        raise TooSlow

    earlier = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


@contextmanager
def bounded():
    """Far more than a sound parser needs, on any machine. Others' load does not count."""
    earlier = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + (512 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, earlier[1]))
    try:
        with cpu_limit(10):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, earlier)


def fault_of(target, data, seconds=SLOW_SECONDS):
    """Its kind and its place in our code, or nothing."""
    try:
        with cpu_limit(seconds):
            target.survive(data)
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [f for f in frames if re.search(r"/(engine|console|themes)/", f.filename)]
        place = (ours or frames)[-1]
        return f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    return ""


def stretched(seed):
    """Each also with a character after the run that spoils a match which was nearly made."""
    tokens, met = re.findall(rb"\w+|.", seed, re.DOTALL), set()
    for at, token in enumerate(tokens):
        before, after = b"".join(tokens[:at]), b"".join(tokens[at:])
        pieces = [token, b"".join(tokens[at : at + 2])] if token not in met else []
        pieces += OPENERS if token[:1].isalnum() and token not in met else []
        met.add(token if token.isalnum() or len(tokens) > 40 else None)
        for piece in pieces:
            run = piece * (LENGTH // len(piece))
            yield before + run + after
            yield before + run + b"~" + after


def numbered(pattern, count):
    return b"".join(pattern % number for number in range(count))
