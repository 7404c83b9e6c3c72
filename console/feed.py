"""The link to the head. A thread reads it and mends it; answers wait in an inbox for the screen."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec import MsgspecError

from console.cluster import Cluster, Table
from engine.client import Client, Disconnected
from engine.farm import Farm
from engine.model.base import Refusal, Request
from engine.model.session import Status, Watch, Welcome

T = TypeVar("T")

RETRY_SECONDS = (0.2, 0.5, 1, 1, 2, 2, 2, 3)


class Feed:
    def __init__(self, farm: Farm, read_only: bool, clock: Callable[[], float] = time.time) -> None:
        """Attaches at once, while the terminal is still free for ssh to prompt on."""
        self.farm = farm
        self.clock = clock
        self.client: Client = farm.attach(read_only)
        self.cluster = Cluster(self.client.welcome)
        self.wake: Callable[[], object] = lambda: None  # called from any thread
        self.version = 0  # grows with each answer that is taken from the inbox
        self.links = 0  # grows with each new link, on which questions are asked again
        self._read_only = read_only
        self._inbox: deque[Callable[[], object]] = deque()
        self._closing = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """From any thread, to be called in the screen's."""
        self._inbox.append(partial(callback, *arguments))
        self.wake()

    def work(self, deadline: float) -> bool:
        while self._inbox and time.perf_counter() < deadline:
            self._inbox.popleft()()
            self.version += 1
        return bool(self._inbox)

    def ask(
        self,
        request: Request[T],
        on_reply: Callable[[T], object],
        on_refusal: Callable[[Refusal], object],
    ) -> None:
        refused = partial(self.post, on_refusal)
        try:
            if self.cluster.lost:
                raise Disconnected(self.cluster.lost.outage)
            self.client.start(request, partial(self.post, on_reply), refused)
        except Refusal as refusal:
            refused(refusal)

    def close(self) -> None:
        self.wake = lambda: None
        self._closing.set()
        self.client.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            self.post(self._linked, self.client.welcome)
            try:
                for name, table in self.cluster.tables.items():
                    applied = partial(self.post, table.apply)
                    self.client.start(Watch(name), applied, partial(self._refused, table))
                while True:
                    self.client.pump()
            except Refusal as cause:
                self._reconnect(Status(str(cause), self.clock()))
            except MsgspecError as error:
                self._reconnect(Status(f"the head sent what cannot be read: {error}", self.clock()))

    def _reconnect(self, lost: Status) -> None:
        self.client.close()
        pauses = iter(RETRY_SECONDS)
        self.post(self._lost, lost)
        while not self._closing.wait(next(pauses, RETRY_SECONDS[-1])):
            try:
                self.client = self.farm.attach(self._read_only)
                return
            except (Refusal, OSError) as cause:
                self.post(self._lost, Status(str(cause), lost.since))

    def _refused(self, table: Table[Any], refusal: Refusal) -> None:
        if not isinstance(refusal, Disconnected):
            self.post(table.refuse, refusal)

    def _linked(self, welcome: Welcome) -> None:
        self.cluster.welcome, self.cluster.lost = welcome, None
        self.links += 1

    def _lost(self, status: Status) -> None:
        self.cluster.lost = status
