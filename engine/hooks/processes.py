"""A daemon's end of its fork server, and of the processes that it forks."""

from __future__ import annotations

import asyncio
import os
import socket
import subprocess
from collections import deque
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine.hooks.protocol import FORK, FRAME_LIMIT, KILL, OUTPUT_LIMIT, PACKET
from engine.model.text import decode
from engine.runtime.helpers import python_module
from engine.wire.frames import BrokenFrame, Frame, Unpacker, pack

FAULTS = "fork_server.log"
KEPT_OUTPUT = 32 << 10  # from each end


class ForkServerLink:
    def __init__(self, folder: Path, machine: str, environment: dict[str, str]) -> None:
        self._loop = asyncio.get_running_loop()
        self._numbers = count(1)
        self._statuses: dict[int, asyncio.Future[int]] = {}
        self._unsent: deque[tuple[bytes, list[int]]] = deque()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, open(folder / FAULTS, "wb") as faults:
            self._process = subprocess.Popen(
                python_module("engine.hooks.fork_server", str(theirs.fileno()), machine),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=faults,
                pass_fds=[theirs.fileno()],
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        self.alive = True
        self._control.setblocking(False)
        self._loop.add_reader(self._control, self._read)

    def fork(self) -> RunProcess:
        number = next(self._numbers)
        ours, theirs = socket.socketpair()
        output, their_output = os.pipe()
        status = self._statuses[number] = self._loop.create_future()
        self.tell(FORK, number, theirs.detach(), their_output)
        return RunProcess(self, number, ours, output, status)

    def tell(self, verb: int, number: int, *descriptors: int) -> None:
        """The descriptors are closed once they are sent."""
        self._unsent.append((PACKET.pack(verb, number), list(descriptors)))
        if len(self._unsent) == 1 and not self._send():
            self._loop.add_writer(self._control, self._resume)

    async def close(self) -> None:
        """Returns once no process of any run is left."""
        self._lost()
        await asyncio.to_thread(self._process.wait)

    def _send(self) -> bool:
        while self._unsent:
            packet, descriptors = self._unsent[0]
            try:
                socket.send_fds(self._control, [packet], descriptors)
            except BlockingIOError:
                return False
            except OSError:
                pass  # it is gone, which `_read` learns too
            self._unsent.popleft()
            for descriptor in descriptors:
                os.close(descriptor)
        return True

    def _resume(self) -> None:
        if self._send():
            self._loop.remove_writer(self._control)

    def _read(self) -> None:
        packet = b""
        with suppress(ConnectionError):
            packet = self._control.recv(PACKET.size)
        if packet:
            number, status = PACKET.unpack(packet)
            self._statuses.pop(number).set_result(status)
        else:
            self._lost()
            self._process.wait()  # only its exit closes the socket

    def _lost(self) -> None:
        if self.alive:
            self.alive = False
            self._loop.remove_reader(self._control)
            self._loop.remove_writer(self._control)
            self._control.close()
            self._send()
            while self._statuses:
                self._statuses.popitem()[1].set_result(-1)


class RunProcess:
    """It waits for its brief. `status` is its wait status, or -1 if there is none to be had."""

    def __init__(
        self,
        server: ForkServerLink,
        number: int,
        channel: socket.socket,
        output: int,
        status: asyncio.Future[int],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._server, self._number, self.status = server, number, status
        self._channel, self._output = channel, output
        self._unpacker = Unpacker(FRAME_LIMIT)
        self._frames: deque[Frame] = deque()
        self._first, self._last, self._printed = b"", b"", 0
        channel.setblocking(False)
        os.set_blocking(output, False)
        self._loop.add_reader(output, self._read_output)

    async def send(self, body: object) -> None:
        """If the process is gone, `receive` tells."""
        with suppress(ConnectionError):
            await self._loop.sock_sendall(self._channel, pack(Frame(0, "", body)))

    async def receive(self) -> Frame | None:
        with suppress(ConnectionError):
            while not self._frames and (data := await self._loop.sock_recv(self._channel, 1 << 16)):
                self._frames += self._unpacker.feed(data)
        return self._frames.popleft() if self._frames else None

    def renew(self) -> bool:
        """For another run, if it has said by now that it is fit for one."""
        with suppress(OSError, BrokenFrame):
            self._frames += self._unpacker.feed(self._channel.recv(1 << 16))
        if self.status.done() or [frame.name for frame in self._frames] != ["fit"]:
            return False
        self._frames.clear()
        self._first, self._last, self._printed = b"", b"", 0
        return True

    def signal(self, verb: int) -> None:
        self._server.tell(verb, self._number)

    @property
    def flooded(self) -> bool:
        return self._printed > OUTPUT_LIMIT

    def output(self) -> str:
        self._read_output()
        left_out = self._printed - len(self._first) - len(self._last)
        gap = f"\n[{left_out:,} bytes left out]\n" if left_out else ""
        return decode(self._first) + gap + decode(self._last)

    def close(self) -> None:
        """Kills what is left of it."""
        self.signal(KILL)
        self._loop.remove_reader(self._output)
        self._channel.close()
        os.close(self._output)

    def _read_output(self) -> None:
        try:
            data = os.read(self._output, 1 << 16)
        except BlockingIOError:
            return
        self._printed += len(data)
        room = KEPT_OUTPUT - len(self._first)
        self._first += data[:room]
        self._last = (self._last + data[room:])[-KEPT_OUTPUT:]
        if self.flooded:
            self.signal(KILL)
        if self.flooded or not data:
            self._loop.remove_reader(self._output)
