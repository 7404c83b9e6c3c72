"""One run of a sensor: its process and its pipes."""

from __future__ import annotations

import codecs
import fcntl
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from engine.model.text import decode

CHUNK = 1 << 16
STDERR_LINES = 10
STDERR_BYTES = 2_000
SCRIPT_LIMIT = 1 << 20
MARK = "PSE_SENSOR"  # in its environment: tells whose a process is once it has left the session


class Process:
    def __init__(self, path: Path, host: str) -> None:
        """Raises `OSError` if it cannot start."""
        self.key = f"{path.name}@{host}"
        self._stderr = b""
        with ExitStack() as opened, ExitStack() as on_failure:
            far_end, self._lifeline = os.pipe()
            opened.callback(os.close, far_end)
            on_failure.callback(os.close, self._lifeline)
            command, files = _command(path, opened)
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=path.parent,
                env=_environment(path, host) | {MARK: self.key},
                pass_fds=(far_end, *files),
                start_new_session=True,
            )
            on_failure.pop_all()
            self.pid = self._child.pid
            _kill_on_close(far_end, self.pid)
        assert self._child.stdout and self._child.stderr
        self._out, self._err = self._child.stdout.fileno(), self._child.stderr.fileno()
        self.pipes = [self._out, self._err]  # those that may bring more
        for pipe in self.pipes:
            os.set_blocking(pipe, False)

    def read(self) -> tuple[bytes, int]:
        """What is waiting of its output, and how many bytes of standard error came with it."""
        output, errors = self._read(self._out), self._read(self._err)
        self._stderr = (self._stderr + errors)[-STDERR_BYTES:]
        return output, len(errors)

    @property
    def stderr(self) -> tuple[str, ...]:
        return tuple(filter(str.strip, decode(self._stderr).splitlines()))[-STDERR_LINES:]

    @property
    def exited(self) -> bool:
        return self._child.poll() is not None

    @property
    def ending(self) -> str:
        code = self._child.returncode
        how = f"exited {code}" if code >= 0 else f"killed by signal {-code}"
        return ": ".join([how, *(line[:300] for line in self.stderr[-1:])])

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        os.close(self._lifeline)
        for stream in filter(None, (self._child.stdout, self._child.stderr)):
            stream.close()
        # One that is stuck in the kernel, as on a dead mount, must not hold up the others.
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(0.2)

    def _read(self, pipe: int) -> bytes:
        try:
            data = os.read(pipe, CHUNK)
        except BlockingIOError:
            return b""
        if not data and pipe in self.pipes:
            self.pipes.remove(pipe)
        return data


def _kill_on_close(pipe: int, group: int) -> None:
    """The kernel kills the group when the pipe's other end closes, however this process ends."""
    with suppress(ProcessLookupError):
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _environment(path: Path, host: str) -> dict[str, str]:
    return os.environ | {
        "PSE_HOST": host,
        "CB_SERVERDIR": str(path.parent),
        "PSE_PYTHON": sys.executable,
        "PYTHONUNBUFFERED": "1",
    }


def _command(path: Path, opened: ExitStack) -> tuple[list[str], list[int]]:
    """With the files that it needs: no shell can run a script saved on Windows, but a copy."""
    with path.open("rb") as file:
        saved = file.read(SCRIPT_LIMIT)
    if b"\0" in saved or len(saved) == SCRIPT_LIMIT:
        return [str(path)], []
    script = saved.removeprefix(codecs.BOM_UTF8)
    if script.partition(b"\n")[0].endswith(b"\r"):
        script = script.replace(b"\r\n", b"\n")
    shell = [] if script.startswith(b"#!") else ["/bin/sh"]
    if script == saved:
        return [*shell, str(path)], []
    copy = os.memfd_create(path.name)
    opened.callback(os.close, copy)
    os.write(copy, script)
    return [*shell, f"/proc/self/fd/{copy}"], [copy]


def start_failure(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "cannot start: the program that its #! line names is not there"
    return f"cannot start: {error.strerror}"
