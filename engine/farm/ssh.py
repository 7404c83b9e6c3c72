"""A cluster on another machine, through the system's ssh and `pse bridge` at the far end."""

from __future__ import annotations

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import NoReturn
from urllib.parse import unquote, urlsplit

from engine.client import Disconnected, Login, SocketTransport
from engine.farm.base import Farm
from engine.model.base import Refusal
from engine.model.text import decode
from engine.wire.frames import BRIDGE_MARK

NOISE_LIMIT = 1 << 20
KEEPALIVE = ("-o", "ServerAliveInterval=3", "-o", "ConnectTimeout=15")


class SshFarm(Farm):
    def __init__(self, url: str, may_prompt: bool = True) -> None:
        self.label = url
        self._may_prompt = may_prompt
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError as error:
            raise Refusal(f"{url} is not ssh://[user@]host[:port][/folder]: {error}") from error
        if not parts.hostname:
            raise Refusal(f"{url} names no host; write ssh://[user@]host[:port][/folder]")
        # Not `hostname`, which is in lower case: ssh's own aliases are case-sensitive.
        host = parts.netloc.rpartition("@")[2]
        host = host[1 : host.index("]")] if host[0] == "[" else host.partition(":")[0]
        self._target = [
            *(["-p", str(port)] if port else []),
            *(["-l", unquote(parts.username)] if parts.username else []),
            "--",
            host,
        ]
        path = unquote(parts.path)
        self._farm = path[1:] if path in ("/", "/slurm", "/pbs") or path[:2] == "/~" else path

    def open(self) -> SocketTransport:
        # A later prompt would be drawn over the console, and its answer taken for keys.
        options = [*KEEPALIVE] if self._may_prompt else [*KEEPALIVE, "-o", "BatchMode=yes"]
        self._may_prompt = False
        transport = SshTransport(self._command(["bridge", "--folder", os.getcwd()], options))
        try:
            transport.skip_noise()
            self.login = transport.notice(Login)
        except BaseException:
            transport.close()
            raise
        return transport

    def become(self, arguments: list[str]) -> NoReturn:
        os.execvp("ssh", self._command(arguments, []))

    def _command(self, arguments: list[str], options: list[str]) -> list[str]:
        # A login for one command often lacks the PATH of an interactive one. The daemons' own
        # `pse` comes first, being of their version; then the likely places, and where ours is.
        home = '"$HOME"' if self._farm.startswith("~/") else ""
        folder = home + shlex.quote(self._farm.removeprefix("~") or "/etc/pse")
        first = f"{folder}/state/bin:" if home or folder[0] in "/'" else ""
        ours = shlex.quote(os.path.dirname(sys.executable))
        pse = shlex.join(["pse", *arguments, "--farm", self._farm])
        script = f'PATH={first}"$PATH:$HOME/.local/bin":{ours} exec {pse}'
        return ["ssh", "-T", *options, *self._target, shlex.join(["sh", "-c", script])]


class SshTransport(SocketTransport):
    def __init__(self, command: list[str]) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the link)
        with theirs:
            try:
                self._ssh = subprocess.Popen(
                    command, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=self._errors
                )
            except OSError as error:
                raise Disconnected(f"cannot run ssh: {error.strerror}") from error

    def skip_noise(self) -> None:
        """What a shell's start-up files print comes before the bridge's mark."""
        seen = b""
        for _ in range(NOISE_LIMIT):
            try:
                byte = self._socket.recv(1)
            except BlockingIOError:
                continue  # ssh may be waiting at a prompt
            except OSError:
                break
            seen = (seen + byte)[-len(BRIDGE_MARK) :]
            if seen == BRIDGE_MARK:
                return
            if not byte:
                break
        raise self.lost("no answer from `pse bridge`")

    def lost(self, cause: str) -> Disconnected:
        with suppress(subprocess.TimeoutExpired):
            self._ssh.wait(1)
        descriptor = self._errors.fileno()
        tail = os.pread(descriptor, 1000, max(0, os.fstat(descriptor).st_size - 1000))
        said = decode(tail).strip().splitlines()[-1:]
        if self._ssh.returncode == 127:
            return Disconnected("pse-console is not installed on that host, or not on its PATH")
        return Disconnected(said[0]) if said else super().lost(cause)

    def close(self) -> None:
        super().close()
        self._ssh.terminate()
        self._ssh.wait()
