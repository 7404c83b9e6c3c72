"""An agent's connection to a load server."""

from __future__ import annotations

import asyncio
import os
import ssl

from engine import __version__
from engine.model.base import Refusal
from engine.model.config import Config
from engine.model.links import Admission, Greeting
from engine.remote.keys import Keys
from engine.remote.link import BEAT_SECONDS, GREETING_SECONDS, Link
from engine.remote.roles import address_of
from engine.wire.frames import PING, REFUSED, Frame


class Unreachable(Refusal):
    """Unlike a refusal by the server, this may pass by itself."""


class Uplink(Link):
    def __init__(self) -> None:
        super().__init__()
        self.admitted: asyncio.Future[Admission] = asyncio.get_running_loop().create_future()
        self._early: list[Frame] | None = []
        self._spoke = True

    def first_frame(self, frame: Frame) -> None:
        if self.admitted.done():
            return
        if frame.name == REFUSED:
            self.admitted.set_exception(frame.refusal())
        else:
            self.admitted.set_result(frame.decoded(Admission))

    def frame_received(self, frame: Frame) -> None:
        if self.admitted.done() and self._early is not None:
            self._early.append(frame)
        else:
            super().frame_received(frame)

    def resume(self) -> None:
        """Handles the messages that came on the heels of the admission, and all that follow."""
        early, self._early = self._early or [], None
        for frame in early:
            self.frame_received(frame)
        self._beat()

    def write(self, frame: Frame) -> None:
        self._spoke = True
        super().write(frame)

    def _beat(self) -> None:
        """The kernel keeps up the link of a process that hangs, so the server listens for this."""
        if not self.closed.is_set():
            if not self._spoke:
                self.write(Frame(0, PING, None))
            self._spoke = False
            asyncio.get_running_loop().call_later(BEAT_SECONDS, self._beat)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if not self.admitted.done():
            self.admitted.set_exception(ConnectionResetError(0, "it hung up"))


class Dialler:
    def __init__(self, keys: Keys, host: str) -> None:
        self._keys = keys
        self._host = host

    async def dial(self, config: Config, server: str, user: str = "") -> tuple[Uplink, Admission]:
        # Read each time, since the host may have been given a new key.
        context = self._keys.context(self._host, server=False)
        link = Uplink()
        link.host = self._host
        address, port = address_of(config, server), config.service_port
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: link, address, port, ssl=context)
                return link, await self._greet(link, server, user)
        except ssl.SSLCertVerificationError as error:
            raise Refusal(f"{server} has a certificate of another cluster") from error
        except OSError as error:
            refused = isinstance(error, ConnectionRefusedError)
            cause = "nothing listens there" if refused else error.strerror or "no answer"
            raise Unreachable(f"cannot reach {server} at {address}:{port}: {cause}") from error

    async def _greet(self, link: Uplink, server: str, user: str) -> Admission:
        try:
            if link.certified != server or link.serial in self._keys.revoked():
                raise Refusal(f"the machine that answers for {server} has no valid certificate")
            link.write(Frame(0, Greeting.__name__, Greeting(__version__, os.getpid(), user)))
            return await link.admitted
        except BaseException:
            link.admitted.cancel()
            link.cut()
            raise
