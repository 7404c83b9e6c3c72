"""The load server: tells agents what to report, and publishes what they do."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Iterable

from engine.load.history import DAY_STEP, History
from engine.model.base import Caller, Link, Refusal
from engine.model.hosts import Host, LoadCurves, LoadHistory
from engine.model.load import LoadOrders, LoadReport
from engine.model.partitions import Partition
from engine.runtime.clock import Timer
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles

WATCHED_PERIOD = 2
SILENT_PERIODS = 3
RECENT_LOADS = 30  # in a host's row


class LoadServer(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._hosts = hub.tables.hosts
        self._history = History(hub.store)
        self._orders: dict[str, LoadOrders] = {}  # as last sent
        self._filesystems: dict[str, tuple[str, ...]] = {}  # that each host's partitions need
        self._review_due = False
        self._period = hub.config.update_period
        self._watched = False
        self._heard: OrderedDict[str, float] = OrderedDict()  # hosts that are up, longest ago first
        self._timer: Timer | None = None

    async def start(self) -> None:
        self._hosts.listeners.append(self._host_changed)
        self._hosts.on_watch.append(self._watch_changed)
        self.hub.tables.partitions.listeners.append(self._partition_changed)
        self._review_filesystems()
        self.spawn(self._save_history())

    async def stop(self) -> None:
        await super().stop()
        self._heard.clear()
        self._await_silence()
        self._history.save(self._hosts.rows)

    def reconfigure(self) -> None:
        if self._period != self.hub.config.update_period:
            # No host is late by a period that it has not been told yet.
            self._period = self.hub.config.update_period
            self._heard = OrderedDict.fromkeys(self._heard, self.hub.clock.monotonic())
            self._await_silence()
        self._order(self._hosts.rows)

    def joined(self, host: str) -> None:
        self._orders.pop(host, None)
        self._order([host])

    def left(self, host: str) -> None:
        self._silence(host, "its link is lost")

    @handles(LoadReport)
    def report(self, report: LoadReport) -> None:
        host, clock = report.host, self.hub.clock
        if (row := self._hosts.rows.get(host)) is None:
            return
        now = clock.time()
        self._heard[host] = clock.monotonic()
        self._heard.move_to_end(host)
        self._history.add(host, now, report.load, not row.silent)
        self._hosts.amend(
            host,
            silent=False,
            reported=now,
            cpus=report.cpus,
            load=report.load,
            history=(*row.history[1 - RECENT_LOADS :], report.load),
            cpu=report.cpu,
            memory=report.memory,
            memory_used=report.memory_used,
            missing=report.missing,
            addresses=report.addresses,
        )
        if self._timer is None:
            self._await_silence()
        if row.silent and row.reported is not None:
            self._record(host, "is back")
        if report.missing != row.missing:
            lacks = f"lacks {' '.join(report.missing)}"
            self._record(host, lacks if report.missing else "no longer lacks a file system")

    @handles(LoadHistory)
    def history(self, caller: Caller, request: LoadHistory) -> LoadCurves:
        if (row := self._hosts.rows.get(request.host)) is None:
            raise Refusal(f"there is no host {request.host}")
        return self._history.of(row.name, self.hub.clock.time(), row.load)

    def _order(self, hosts: Iterable[str]) -> None:
        period = min(self._period, WATCHED_PERIOD) if self._watched else self._period
        for host in self.hub.agents.peers.keys() & hosts:
            orders = LoadOrders(host, 0)
            if row := self._hosts.rows.get(host):
                filesystems = self._filesystems.get(host, ())
                orders = LoadOrders(host, period, self.hub.config.loadavg, row.local, filesystems)
            if orders != self._orders.get(host):
                self._orders[host] = orders
                self.hub.agents.send(orders)

    def _host_changed(self, old: Host | None, new: Host | None) -> None:
        if old and not new:
            self._heard.pop(old.name, None)
            self._order([old.name])
        elif new and (not old or old.local != new.local):
            self._order([new.name])

    def _watch_changed(self) -> None:
        if self._watched != self._hosts.watched:
            self._watched = self._hosts.watched
            self._order(self._hosts.rows)

    def _partition_changed(self, old: Partition | None, new: Partition | None) -> None:
        if not self._review_due and ((old and old.filesystems) or (new and new.filesystems)):
            self._review_due = True  # once for all the partitions of one edit
            asyncio.get_running_loop().call_soon(self._review_filesystems)

    def _review_filesystems(self) -> None:
        needing: dict[tuple[str, ...], set[str]] = {}
        for partition in self.hub.tables.partitions.rows.values():
            if partition.filesystems:
                needing.setdefault(partition.filesystems, set()).update(partition.members)
        needs: dict[str, tuple[str, ...]] = {}
        for names, hosts in needing.items():
            for host in hosts:
                needs[host] = tuple(dict.fromkeys(needs[host] + names)) if host in needs else names
        self._filesystems, self._review_due = needs, False
        self._order(self._hosts.rows)

    def _await_silence(self) -> None:
        """One timer serves all hosts: it is set for the one that was heard longest ago."""
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self._heard:
            due = next(iter(self._heard.values())) + SILENT_PERIODS * self._period
            clock = self.hub.clock
            self._timer = clock.call_later(due - clock.monotonic(), lambda: self._expire(due))

    def _expire(self, due: float) -> None:
        now = self.hub.clock.monotonic()
        if now - due > self._period:
            # It was the head that stood still, and the hosts' reports are yet to be read.
            self._heard = OrderedDict.fromkeys(self._heard, now)
        while self._heard:
            host, heard = next(iter(self._heard.items()))
            if heard + SILENT_PERIODS * self._period > max(now, due):
                break
            self._silence(host, f"no report for {SILENT_PERIODS * self._period} s")
        self._await_silence()

    def _silence(self, host: str, cause: str) -> None:
        if self._heard.pop(host, None) is not None:
            self._hosts.amend(host, silent=True, load=None, cpu=None, memory_used=None)
            self._record(host, f"is silent: {cause}")

    def _record(self, host: str, news: str) -> None:
        self.hub.events.record(None, f"{host} {news}", Link(Host.table, host))

    async def _save_history(self) -> None:
        while True:
            await self.hub.clock.sleep(DAY_STEP)
            self._history.save(self._hosts.rows)
