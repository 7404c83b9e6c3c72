"""The hosts table, and taking hosts out of service, whichever scheduler has them."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.hosts import Drain, Host, Undrain
from engine.runtime.service import handles
from engine.schedulers.site.commands import Commands, Words
from engine.schedulers.site.polling import Poller

HISTORY = 30


class Hosts(Poller):
    busy_pause = quiet_pause = 20.0

    def __init__(self, commands: Commands, after: Poller | None) -> None:
        tables = commands.hub.tables
        super().__init__(commands, [tables.hosts, tables.resources], after)

    def draining(self, host: Host, reason: str) -> list[Words]:
        raise NotImplementedError

    def undraining(self, host: Host) -> list[Words]:
        raise NotImplementedError

    def publish(self, hosts: Iterable[Host]) -> None:
        self.hub.tables.hosts.replace_all([self._completed(host) for host in hosts])

    @handles(Drain, Undrain)
    async def drain(self, caller: Caller, request: Drain | Undrain) -> None:
        # Only a listed name is passed on: to a scheduler, `ALL` or `@default` is every host.
        table = self.hub.tables.hosts
        if request.host not in table.rows or isinstance(request, Undrain):
            await self.refresh()
        host = table.rows.get(request.host)
        if host is None:
            raise Refusal(f"there is no host {request.host}: it is unknown to the scheduler")
        if isinstance(request, Drain):
            steps = self.draining(host, request.reason)
        else:
            steps = self.undraining(host)
        for words in steps:
            await self.commands.output(words, caller)
        self.hurry()

    def _completed(self, host: Host) -> Host:
        """With what the scheduler does not know: site.yaml's myri address, and earlier loads."""
        if settings := self.hub.config.hosts.get(host.name):
            host = replace(host, myri=settings.myri)
        if host.load is None:
            return host
        old = self.hub.tables.hosts.rows.get(host.name)
        return replace(host, history=(*(old.history[1 - HISTORY :] if old else ()), host.load))
