"""Does what the agent asks, and tells it what happens."""

from __future__ import annotations

import os
import signal
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from engine.keeper.channel import Channel
from engine.keeper.home import Home
from engine.keeper.link import Link
from engine.keeper.loop import Loop, Timer
from engine.keeper.messages import Attach, Detach, FindStrangers, ListRunning
from engine.keeper.parts import Parts
from engine.keeper.run import AnyReport, Run
from engine.keeper.runs import Runs
from engine.keeper.slate import Order
from engine.keeper.standby import Standby
from engine.keeper.usage import Sampler
from engine.model.base import Message
from engine.model.keeping import (
    Ended,
    Forget,
    Holdings,
    Launch,
    OtherHosts,
    Progress,
    Recall,
    Steer,
)
from engine.model.parts import Charge, DescribeRun, PartsHeld, RunPart, SteerParts
from engine.wire import unix
from engine.wire.frames import Frame

TICK_SECONDS = 2.0
# While a lane has this many tasks standing by, the head gets its news in batches.
AMPLE_STANDBY = 8
BATCH_SECONDS = 0.03
BATCH_REPORTS = 48  # half a full lane, so that it is filled again before it runs dry


class Session:
    """A host to which the head is joined."""

    def __init__(self) -> None:
        self.name = os.urandom(8).hex()
        self.standby = Standby()


class Keeper:
    def __init__(self, home: Home, lock: int) -> None:
        self._lock = lock
        self._loop = loop = Loop()
        self._link: Link | None = None
        self._sessions: dict[str, Session] = {}
        self._news: dict[str, list[AnyReport]] = defaultdict(list)
        self._urgent = False
        self._batch = Timer()
        self._folder_gone = False
        self._runs = Runs(loop, home, self._report, self._successor)
        self._parts = Parts(self._runs)
        self._sampler = Sampler(loop, self._runs)
        self._channel = Channel(loop, home.channel, self._runs)
        self._listener = unix.listen(home.socket, 0o600)
        handlers: dict[type[Message], Callable[[Any], object]] = {
            Attach: self._attach,
            Detach: self._detach,
            Launch: self._launch,
            Recall: self._recall,
            Steer: self._steer,
            Forget: lambda message: self._runs.journal.forget(message.host, message.runs),
            FindStrangers: self._find_strangers,
            ListRunning: lambda _: [id for _, id, _ in self._runs.by_key],
            DescribeRun: self._parts.describe,
            SteerParts: self._parts.steer,
            Charge: self._parts.charge,
        }
        self._handlers = {kind.__name__: (kind, handler) for kind, handler in handlers.items()}

    def serve(self, agent: socket.socket) -> None:
        """Until there is neither an agent nor a job, or the cluster's folder is gone."""
        self._leave_on_sigterm()
        self._runs.recover()
        self._connect(agent)
        self._loop.watch(self._listener.fileno(), lambda: self._connect(self._listener.accept()[0]))
        self._loop.later(TICK_SECONDS, self._tick)
        while (self._link or self._runs.by_key) and not self._folder_gone:
            self._loop.turn()
            if self._urgent:
                self._send_news()
            if self._link:
                self._link.flush()
        for run in self._runs.by_key.values():
            run.tree.thaw()  # nobody is left who could
        self._runs.close()

    def _tick(self) -> None:
        self._loop.later(TICK_SECONDS, self._tick)
        self._loop.drop_cancelled()
        self._folder_gone = not os.fstat(self._lock).st_nlink
        self._send_news()
        for sample in self._sampler.samples():
            self._send(sample)
        self._runs.tidy()
        self._keep_dpus_busy()

    def _connect(self, agent: socket.socket) -> None:
        if self._link:
            self._link.close()
        self._link = Link(self._loop, agent, self._receive, self._disconnected)

    def _disconnected(self) -> None:
        self._link = None
        self._sessions.clear()
        self._news.clear()
        self._keep_dpus_busy()
        self._runs.seal()

    def _leave_on_sigterm(self) -> None:
        """As at a shutdown. The jobs go on, for the next keeper."""
        heard, tell = os.pipe()
        signal.signal(signal.SIGTERM, lambda *_: os.write(tell, b"!"))

        def leave() -> None:
            self._runs.seal()
            sys.exit()

        self._loop.watch(heard, leave)

    def _receive(self, link: Link, frame: Frame) -> None:
        if frame.name == RunPart.__name__:
            self._parts.run(frame.decoded(RunPart), lambda end: link.answer(frame.id, end))
            return
        kind, handler = self._handlers[frame.name]
        reply = handler(frame.decoded(kind))
        if frame.id:
            self._send_news()
            link.answer(frame.id, reply)

    def _attach(self, message: Attach) -> None:
        host, journal = message.host, self._runs.journal
        session = self._sessions[host] = Session()
        self._news.pop(host, None)
        runs = (
            run for (there, _, part), run in self._runs.by_key.items() if there == host and not part
        )
        ends = (replace(end, successor="") for key, end in journal.ends.items() if key[0] == host)
        held = tuple(run.held() for run in runs)
        self._send(Holdings(host, session.name, journal.ledger, held, tuple(ends)))
        if ids := self._parts.jobs(host):
            self._send(PartsHeld(host, ids))
        known = {there for there, _, _ in (*self._runs.by_key, *journal.ends)}
        if others := known - self._sessions.keys():
            self._send(OtherHosts(host, tuple(others)))

    def _detach(self, message: Detach) -> None:
        self._sessions.pop(message.host, None)
        self._keep_dpus_busy()
        if not self._sessions:
            self._runs.seal()

    def _launch(self, launch: Launch) -> None:
        host, runs = launch.host, self._runs
        session = self._sessions.get(host)
        if not session or session.name != launch.session:
            return
        for task in launch.tasks:
            running = (host, task.id, "") in runs.by_key
            if running or (host, task.id, task.attempt) in runs.journal.ends:
                continue
            order = Order(host, launch.program, task)
            if launch.standby:
                session.standby.add(order)
            else:
                session.standby.remove(task.id)
                runs.start(order)

    def _recall(self, recall: Recall) -> list[str]:
        session = self._sessions.get(recall.host)
        return [id for id in recall.ids if session and session.standby.remove(id)]

    def _steer(self, steer: Steer) -> None:
        host, session = steer.host, self._sessions.get(steer.host)
        for id in steer.ids:
            if run := self._runs.by_key.get((host, id, "")):
                run.steer(steer.action)
            elif steer.action == "cancel" and session and (order := session.standby.remove(id)):
                end = Ended(id, order.task.attempt, "cancelled", time.time())
                self._runs.journal.add(host, end)
                self._news[host].append(end)
                self._urgent = True

    def _find_strangers(self, question: FindStrangers) -> list[int]:
        ours = {process.pid for run in self._runs.by_key.values() for process in run.tree.members()}
        return [pid for pid in question.pids if pid not in ours]

    def _successor(self, order: Order) -> Order | None:
        session = self._sessions.get(order.host)
        return session.standby.take(order.task.lane) if session else None

    def _report(self, run: Run, report: AnyReport) -> None:
        order = run.order
        if isinstance(report, Ended):
            self._channel.ended(run)
            if order.part:
                self._parts.ended(run, report)
        if order.part or not (session := self._sessions.get(order.host)):
            return
        news = self._news[order.host]
        news.append(report)
        if len(news) >= BATCH_REPORTS or session.standby.depth(order.task.lane) < AMPLE_STANDBY:
            self._urgent = True
        elif not self._batch.callback:
            self._batch = self._loop.later(BATCH_SECONDS, self._send_news)

    def _send_news(self) -> None:
        self._urgent = False
        self._batch.cancel()
        while self._news:
            self._send(Progress(*self._news.popitem()))

    def _send(self, message: Message) -> None:
        if self._link:
            self._link.send(message)

    def _keep_dpus_busy(self) -> None:
        """Without a head no slice ends, and a DPU with only swapped jobs goes to one of them."""
        dpus: dict[tuple[str, int | None], list[Run]] = defaultdict(list)
        for run in self._runs.by_key.values():
            host, tending = run.order.host, run.tending
            if (
                host not in self._sessions
                and tending.dpu == "loaded"
                and tending.state != "suspended"
            ):
                dpus[host, run.order.task.dpu].append(run)
        for runs in dpus.values():
            next((run for run in runs if run.tending.state == "active"), runs[0]).steer("run")
