"""Who manages Slurm, and what its `PrivateData` hides from the others."""

from __future__ import annotations

import re
from functools import partial

from engine.model.base import Caller
from engine.model.hosts import Host
from engine.model.resources import EVERYWHERE
from engine.model.text import decode
from engine.schedulers.site.polling import Poller
from engine.schedulers.site.privacy import is_about, restrict, restrict_jobs
from engine.schedulers.slurm.commands import SlurmCommands
from engine.schedulers.slurm.resources import SOURCE

PATIENCE = 0.5  # seconds for which a console's start waits to learn what to offer
EVERYTHING = frozenset({"jobs", "nodes", "partitions", "reservations"})


class Rights(Poller):
    busy_pause = quiet_pause = 300.0

    def __init__(self, commands: SlurmCommands) -> None:
        super().__init__(commands, [])
        self._slurm = commands
        self._operators = {"root"}
        self._private = EVERYTHING  # until Slurm has said
        if self.hub.has_folder:
            # The folder's managers may run hooks as the head, so Slurm's operators are not added.
            self._hide_private_data()
        else:
            self.hub.may_manage = lambda caller, _: caller.user in self._operators

    async def start(self) -> None:
        await super().start()
        if not self.hub.has_folder and self.hub.caller.uid != 0:
            await self.glance(PATIENCE)

    async def poll(self) -> bool:
        shown = decode(await self.commands.output(["scontrol", "show", "config"]))
        settings = dict(re.findall(r"^(\w+) *= (.*)$", shown, re.MULTILINE))
        operators = {"root", settings["SlurmUser"].partition("(")[0]}
        if "slurmdbd" in settings.get("AccountingStorageType", ""):
            who = [] if self.hub.has_folder else [f"name={self.hub.caller.user}"]
            users = await self._slurm.accounts(["user", *who, "format=User,AdminLevel"], None)
            operators |= {user for user, level in users or () if level[:2] in ("Op", "Ad")}
        self._operators, self._private = operators, frozenset(settings["PrivateData"].split(","))
        return False

    def holders_hidden(self) -> bool:
        """A resource's row is the same for everyone, so it cannot name private jobs."""
        return self.hub.has_folder and "jobs" in self._private

    def _hides(self, kind: str, caller: Caller) -> bool:
        exempt = caller.user in self._operators or caller.uid == self.hub.caller.uid
        return kind in self._private and not exempt

    def _hide_private_data(self) -> None:
        tables = self.hub.tables
        restrict_jobs(tables, partial(self._hides, "jobs"))
        nodes = partial(self._hides, "nodes")
        restrict(tables.hosts, nodes, lambda caller, host: False)
        restrict(tables.events, nodes, lambda caller, event: not is_about(event, Host.table))
        restrict(
            tables.resources, nodes, lambda _, r: r.source != SOURCE or r.hosts == (EVERYWHERE,)
        )
        restrict(tables.partitions, partial(self._hides, "partitions"), lambda caller, row: False)
        restrict(
            tables.reservations,
            partial(self._hides, "reservations"),
            lambda caller, reservation: caller.user in reservation.users,
        )
