"""The agent's duty to measure its hosts and report their load."""

from __future__ import annotations

from dataclasses import dataclass

from engine.load import machine
from engine.load.averages import SAMPLE_SECONDS, Averages
from engine.load.filesystems import FileSystems
from engine.model.load import LoadOrders, LoadReport
from engine.runtime.agent import Agent, Duty, Share
from engine.runtime.clock import Timer
from engine.runtime.service import handles

CPU_WINDOW = 4  # whole rounds of the keeper's measuring, so that a local host's figure is steady
ADDRESS_SECONDS = 30
IDLE = Share()


@dataclass(slots=True)
class Served:
    orders: LoadOrders
    averages: Averages
    sent: LoadReport | None = None
    due: float = 0.0


class LoadReporter(Duty):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._served: dict[str, Served] = {}
        self._filesystems = FileSystems(machine.mounts)
        self._timer: Timer | None = None
        self._stopped = False
        self._memory = (0, 0)
        self._addresses: tuple[str, ...] = ()
        self._memory_due = self._addresses_due = float("-inf")

    async def stop(self) -> None:
        self._stopped = True
        if self._timer:
            self._timer.cancel()

    @handles(LoadOrders)
    def obey(self, orders: LoadOrders) -> None:
        host, now = orders.host, self.agent.clock.monotonic()
        served = self._served.pop(host, None)
        # A host that was local and no longer is must not be given this machine's load.
        if self._stopped or not orders.period or not (orders.local or host == self.agent.machine):
            return
        if served and served.orders.filesystems != orders.filesystems:
            self._filesystems.refresh()
        if served is None or served.orders.local != orders.local:
            cpu_seconds, runnable = self._sample(orders)
            load = runnable if orders.local else machine.recent_load()
            served = Served(orders, Averages(now, cpu_seconds, load))
        served.orders, served.sent = orders, None
        self._served[host] = served
        self._timer = self._timer or self.agent.clock.call_later(SAMPLE_SECONDS, self._tick)
        self._report_if_due(served, now)

    def _tick(self) -> None:
        clock = self.agent.clock
        self._timer = clock.call_later(SAMPLE_SECONDS, self._tick) if self._served else None
        now = clock.monotonic()
        for served in self._served.values():
            served.averages.add(now, *self._sample(served.orders))
            self._report_if_due(served, now)

    def _sample(self, orders: LoadOrders) -> tuple[float, int]:
        if orders.local:
            share = self.agent.shares.get(orders.host, IDLE)
            return share.cpu_seconds, share.runnable
        return machine.cpu_seconds(), machine.runnable()

    def _report_if_due(self, served: Served, now: float) -> None:
        orders, sent = served.orders, served.sent
        missing = self._filesystems.missing(orders.filesystems, now)
        if sent is None or sent.cpu is None or sent.missing != missing or now >= served.due:
            served.due = now + orders.period - SAMPLE_SECONDS / 2
            served.sent = self._report(orders, served.averages, missing, now)
            self.agent.head.send(served.sent)

    def _report(
        self, orders: LoadOrders, averages: Averages, missing: tuple[str, ...], now: float
    ) -> LoadReport:
        if now >= self._memory_due:
            self._memory, self._memory_due = machine.memory(), now + SAMPLE_SECONDS / 2
        if now >= self._addresses_due:
            self._addresses, self._addresses_due = machine.addresses(), now + ADDRESS_SECONDS
        (memory, used), cpus, busy = self._memory, machine.cpus(), averages.busy(CPU_WINDOW)
        whole = cpus if orders.local else machine.cpus_online()
        return LoadReport(
            orders.host,
            load=round(float(averages.load(orders.window)), 2),
            cpu=None if busy is None else round(min(100.0, 100 * busy / whole), 1),
            cpus=cpus,
            memory=memory,
            memory_used=self.agent.shares.get(orders.host, IDLE).memory if orders.local else used,
            missing=missing,
            addresses=self._addresses,
        )
