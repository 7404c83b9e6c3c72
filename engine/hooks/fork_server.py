"""A warm Python that forks a process for each run, and lets nothing of a run outlive it.

Each run adopts its own orphans, and this process adopts them when the run ends. So a child here
that is not a run is what some run left behind, however it detached itself.
"""

from __future__ import annotations

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from engine.hooks import worker
from engine.hooks.protocol import ALARM_SIGNAL, FORK, KILL, PACKET
from engine.runtime import kernel

# What hooks commonly import, each of which would take longer than the rest of a run.
PRELOADED = ("glob", "json", "shutil", "string", "subprocess")


class ForkServer:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._runs: dict[int, int] = {}  # numbers by pid
        self._children = os.open(f"/proc/self/task/{os.getpid()}/children", os.O_RDONLY)
        self._woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._own = (control.fileno(), self._children, self._woken, waker)
        kernel.adopt_orphans()

    def serve(self) -> None:
        """Until the daemon is gone."""
        control = self._control.fileno()
        with suppress(ConnectionError):
            while True:
                ready, _, _ = select.select([control, self._woken], [], [])
                if self._woken in ready:
                    os.read(self._woken, 1 << 12)
                    self._reap()
                if control in ready and not self._obey():
                    break
        self._runs.clear()
        with suppress(ChildProcessError):
            while True:
                self._kill_strays()
                os.wait()

    def _obey(self) -> bool:
        packet, descriptors, _, _ = socket.recv_fds(self._control, PACKET.size, 2)
        if not packet:
            return False
        verb, number = PACKET.unpack(packet)
        if verb == FORK:
            self._fork(number, descriptors)
        else:
            for pid in (pid for pid, run in self._runs.items() if run == number):
                os.kill(pid, signal.SIGKILL if verb == KILL else ALARM_SIGNAL)
        return True

    def _fork(self, number: int, descriptors: list[int]) -> None:
        pid = kernel.fork() or self._run(*descriptors)
        if pid > 0:
            self._runs[pid] = number
        else:
            self._control.send(PACKET.pack(number, -1))
        for descriptor in descriptors:
            os.close(descriptor)

    def _run(self, channel: int, output: int) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for stream in (1, 2):
                os.dup2(output, stream)
            for descriptor in (*self._own, output):
                os.close(descriptor)
            os.set_inheritable(channel, False)
            os.setsid()
            kernel.adopt_orphans()
            kernel.die_with_parent()
            worker.serve(socket.socket(fileno=channel))
        finally:
            os._exit(0)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                if pid in self._runs:
                    self._control.send(PACKET.pack(self._runs.pop(pid), status))
        self._kill_strays()

    def _kill_strays(self) -> None:
        """Their ends bring us back here, for the children that they leave in turn."""
        for pid in map(int, os.pread(self._children, 1 << 16, 0).split()):
            if pid not in self._runs:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    # At one stroke, or a hook that forks without end would keep ahead.
                    if (group := os.getpgid(pid)) != os.getpgrp():
                        os.killpg(group, signal.SIGKILL)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    for name in PRELOADED:
        import_module(name)
    worker.prepare(machine=sys.argv[2])
    # When memory runs out, the kernel takes a hook before the daemons or a job.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    server = ForkServer(control)
    gc.freeze()  # a run's collections then leave the shared pages alone
    server.serve()


if __name__ == "__main__":
    main()
