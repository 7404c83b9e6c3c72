"""Starting a job's first process. This runs in its shepherd, with the submitter's rights."""

from __future__ import annotations

import errno
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from engine.keeper.processes import close_files
from engine.keeper.slate import Order
from engine.model.base import Refusal
from engine.model.text import decode, printable

T = TypeVar("T")

SHELL = b"/bin/sh"
SEARCH_SECONDS = 0.05
# The C library resets a signal that is named with one system call, and any other with two.
SIGNALS = tuple(map(int, signal.valid_signals()))
NOT_FOUND, NOT_RUNNABLE = 127, 126
OUTPUT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK


def spawn(order: Order) -> int:
    """The job's pid. It writes to this process's 1 and 2. A `Refusal.code` is its exit code."""
    program, task = order.program, order.task
    os.umask(program.umask)
    try:
        os.chdir(program.folder)
    except OSError as error:
        raise Refusal(f"cannot enter {_shown(program.folder)}: {error.strerror}") from error
    if task.output:
        _redirect(task.output, 1, 2)
    if task.error and task.error != task.output:
        _redirect(task.error, 2)
    environment = program.environment | task.variables | order.variables
    command = [*_interpreter(order), *program.command]
    # Tasks of one array that start together share a search of the PATH.
    occasion = task.id.partition("_")[0], order.part, time.monotonic() // SEARCH_SECONDS
    path = _locate(command[0], environment[b"PATH"], occasion)
    if task.swapped:
        return _spawn_stopped(path, command, environment)
    return _execute(
        lambda path, command: os.posix_spawn(
            path, command, environment, setsid=True, setsigmask=(), setsigdef=SIGNALS
        ),
        path,
        command,
    )


def complain(text: str) -> None:
    """In the job's output, where its owner will look."""
    with suppress(OSError):
        os.write(2, f"pse: {text}\n".encode())


def _redirect(path: bytes, *streams: int) -> None:
    try:
        descriptor = os.open(path, OUTPUT_FLAGS, 0o666)
    except OSError as error:
        cause = "nothing is reading from it" if error.errno == errno.ENXIO else error.strerror
        raise Refusal(f"cannot write to {_shown(path)}: {cause}") from error
    os.set_blocking(descriptor, True)
    for stream in streams:
        os.dup2(descriptor, stream)
    os.close(descriptor)


def _interpreter(order: Order) -> list[bytes]:
    """`#!` is read here as the kernel reads it, since the folder may be mounted `noexec`."""
    if not order.script:
        return []
    line = order.program.script.partition(b"\n")[0]
    words = line[2:].strip().split(None, 1) if line.startswith(b"#!") else []
    return [*(words or [SHELL]), order.script]


@lru_cache(maxsize=1)
def _locate(name: bytes, search: bytes, occasion: object) -> bytes:
    if b"/" in name:
        return name
    for folder in search.split(b":"):
        path = (folder or b".") + b"/" + name
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    raise Refusal(f"{_shown(name)}: command not found", NOT_FOUND)


def _execute(start: Callable[[bytes, list[bytes]], T], path: bytes, command: list[bytes]) -> T:
    try:
        return start(path, command)
    except OSError as error:
        if error.errno == errno.ENOEXEC and path != SHELL:  # a script without `#!`, as in a shell
            return _execute(start, SHELL, [SHELL, path, *command[1:]])
        name = _shown(command[0])
        if error.errno != errno.ENOENT:
            raise Refusal(f"{name}: {error.strerror}", NOT_RUNNABLE) from error
        if os.path.exists(path):
            cause = "its interpreter was not found; check the #! line, and its line ends"
            raise Refusal(f"{name}: {cause}", NOT_FOUND) from error
        raise Refusal(f"{name}: command not found", NOT_FOUND) from error


def _spawn_stopped(path: bytes, command: list[bytes], environment: dict[bytes, bytes]) -> int:
    if pid := os.fork():
        os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return pid
    code = NOT_RUNNABLE
    try:
        os.setsid()
        close_files()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), signal.SIGSTOP)
        _execute(lambda path, command: os.execve(path, command, environment), path, command)
    except Refusal as refusal:
        complain(str(refusal))
        code = refusal.code
    finally:
        os._exit(code)


def _shown(path: bytes) -> str:
    text = printable(decode(path))
    return text if len(text) <= 200 else f"…{text[-200:]}"
