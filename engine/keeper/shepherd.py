"""A shepherd runs one job at a time for one user, and notes on its slate how it went.

Whatever may hang for one job, such as a mount or a directory service, hangs only here. It sees its
job out even if the keeper dies.
"""

from __future__ import annotations

import gc
import os
import resource
import signal
import socket
import time
from contextlib import suppress

from engine.keeper import processes, rights, spawning
from engine.keeper.slate import TEXT_LIMIT, Order, Slate, Status, encode
from engine.model.base import Refusal

# A job that ends sooner than this is reported once, not twice.
BRIEF_SECONDS = 0.002
# For what a job leaves behind when it ends by itself, between SIGTERM and SIGKILL.
CLEARING_SECONDS = 1.0
NOT_RUNG = "its keeper was killed just before starting it"
CHILD = {signal.SIGCHLD}


class Shepherd:
    def __init__(self, line: socket.socket, slate: Slate, file_limits: tuple[int, int]) -> None:
        """In the child of a fork, which drops all else that was the keeper's."""
        self._line = line
        self._slate = slate
        self._note: str | None = None  # None until it has the submitter's rights
        self._cpu_seconds = 0.0
        self._memory = self._own_memory = 0
        gc.freeze()
        os.setsid()
        processes.close_files(keep=(line.fileno(), slate.descriptor))
        resource.setrlimit(resource.RLIMIT_NOFILE, file_limits)
        signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals())
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        processes.adopt_orphans(b"pse-shepherd")
        self._let_go()

    def serve(self) -> None:
        """The keeper rings once for each order, with the default output if there is one."""
        while True:
            ring, descriptors, _, _ = socket.recv_fds(self._line, 1, 1)
            if not ring:
                self._disown_order()
                return
            for descriptor in descriptors:
                os.dup2(descriptor, 1)
                os.dup2(descriptor, 2)
                os.close(descriptor)
            self._run(self._slate.order())

    def _disown_order(self) -> None:
        """The keeper may have died between writing an order and ringing."""
        if self._slate.status() == Status():
            self._slate.write(Status(ended=time.time(), text=NOT_RUNG))

    def _run(self, order: Order) -> None:
        status = Status(earlier_seconds=self._cpu_seconds)
        self._memory = 0
        try:
            status.note = self._prepare(order)
            status.started = time.time()
            status.pid = spawning.spawn(order)
        except (Refusal, OSError, ValueError) as error:
            status.text = str(error)[:TEXT_LIMIT]
            status.exit_code = getattr(error, "code", 0) or None
            spawning.complain(status.text)
        self._let_go()
        if status.pid:
            status.seen = processes.ticks_now()
            self._slate.write(status)
            self._see_out(status, order.program.grace)
        status.ended = time.time()
        self._tell(status)

    def _prepare(self, order: Order) -> str:
        if self._note is None:
            note = rights.prioritise(order.program.policy, order.program.priority)
            rights.become(order.program.account)
            self._note = note
        return self._note

    def _let_go(self) -> None:
        """Holding the job's files would keep a pipe open, or a mount busy."""
        os.dup2(0, 1)
        os.dup2(0, 2)
        os.chdir("/")

    def _see_out(self, status: Status, grace: float) -> None:
        signal.sigtimedwait(CHILD, BRIEF_SECONDS)
        left = self._reap(status)
        if status.exit_code is None:
            self._tell(status)
        while status.exit_code is None:
            signal.sigwait(CHILD)
            left = self._reap(status)
        if left:
            self._tell(status)  # the keeper may have the right to kill what this user cannot
            self._clear(status, grace)
        status.cpu_seconds = self._cpu_seconds - status.earlier_seconds
        # Until it executes its command, a child counts as being of this process's size.
        if self._memory > 1.1 * self._own_memory:
            self._own_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if self._memory > 1.1 * self._own_memory:
            status.memory = self._memory * 1024

    def _reap(self, status: Status) -> bool:
        """Whether any process is left."""
        while True:
            try:
                pid, wait_status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            self._cpu_seconds += usage.ru_utime + usage.ru_stime
            self._memory = max(self._memory, usage.ru_maxrss)
            if pid == status.pid and status.exit_code is None:
                status.exit_code = exit_code(wait_status)

    def _clear(self, status: Status, grace: float) -> None:
        if not self._slate.tending().ending:  # else they have had their signal
            grace = min(grace, CLEARING_SECONDS)
            self._signal_all(signal.SIGTERM, signal.SIGCONT)
        deadline = time.monotonic() + grace
        while self._reap(status):
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                self._signal_all(signal.SIGKILL)
            signal.sigtimedwait(CHILD, remaining if remaining > 0 else CLEARING_SECONDS)

    def _signal_all(self, *signals: int) -> None:
        processes.send(processes.Census().below(os.getpid()), *signals)

    def _tell(self, status: Status) -> None:
        self._slate.write(status)
        with suppress(OSError):  # the next keeper reads the slate
            self._line.send(encode(status))


def exit_code(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code
