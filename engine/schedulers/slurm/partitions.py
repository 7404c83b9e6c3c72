"""Slurm's partitions, who may use them, and its reservations."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence

from engine.model.base import Caller, Refusal
from engine.model.jobs import Reservation
from engine.model.partitions import Access, Decision, Partition, Setting
from engine.runtime.accounts import groups_of
from engine.runtime.service import handles
from engine.schedulers.site.polling import Poller
from engine.schedulers.slurm import values
from engine.schedulers.slurm.commands import SlurmCommands

# A partition's lists besides AllowGroups, each with the mark that its entries get among `users`.
LISTS = {
    "AllowAccounts": "account=",
    "DenyAccounts": "!account=",
    "AllowQos": "qos=",
    "DenyQos": "!qos=",
}
UNSET = frozenset({"ALL", "NO", "NONE", "UNLIMITED", "OFF", "0", *values.NOTHING})

# Each of a user's accounts, the partition that it is confined to, if any, and its QOS.
Associations = Sequence[Sequence[str]]


class Partitions(Poller):
    busy_pause = quiet_pause = 120.0

    def __init__(self, commands: SlurmCommands, after: Poller | None) -> None:
        super().__init__(commands, [commands.hub.tables.partitions], after)
        self._slurm = commands
        self._shown: dict[str, dict[str, str]] = {}

    async def poll(self) -> bool:
        self._shown = {row["PartitionName"]: row for row in await self._slurm.show("partitions")}
        self.hub.tables.partitions.replace_all(map(parse_partition, self._shown.values()))
        return False

    @handles(Access)
    async def access(self, caller: Caller, request: Access) -> dict[str, Decision]:
        await self.current()
        names = [row.name for row in self.hub.tables.partitions.read(caller)]
        if request.partition and request.partition not in names:
            raise Refusal(f"there is no partition {request.partition}")
        shown = {name: self._shown[name] for name in names if request.partition in ("", name)}
        associations = None
        if any(_listed(row, key) for row in shown.values() for key in LISTS):
            query = ["assoc", f"user={request.user}", "format=Account,Partition,QOS"]
            associations = await self._slurm.accounts(query, caller)
        if (groups := request.groups) is None:
            groups = await asyncio.to_thread(groups_of, request.user)
        return {
            name: decide(row, request.user, groups, associations) for name, row in shown.items()
        }


def parse_partition(row: Mapping[str, str]) -> Partition:
    state = row.get("State", "UP")
    rules = [mark + name for key, mark in LISTS.items() for name in _listed(row, key)]
    return Partition(
        row["PartitionName"],
        default=row.get("Default") == "YES",
        members=values.hosts(row.get("Nodes", "")),
        users=(*(["root"] if row.get("RootOnly") == "YES" else []), *rules),
        groups=_listed(row, "AllowGroups"),
        settings=tuple(
            Setting(key, value, "Slurm")
            for key, value in sorted(row.items())
            if value not in UNSET and key not in ("PartitionName", "Nodes", "Default")
        ),
        closed=f"its State is {state}" if state in ("DRAIN", "INACTIVE") else "",
        stopped=state in ("DOWN", "INACTIVE"),
        default_limit=values.duration(row.get("DefaultTime", "")),
        max_limit=values.duration(row.get("MaxTime", "")),
    )


def decide(
    row: Mapping[str, str], user: str, groups: Sequence[str], associations: Associations | None
) -> Decision:
    """`associations` is None if Slurm's accounting could not be read."""
    if closed := parse_partition(row).closed:
        return Decision(False, f"it takes no jobs: {closed}")
    if row.get("RootOnly") == "YES" and user != "root":
        return Decision(False, "RootOnly=YES")
    if row.get("DisableRootJobs") == "YES" and user == "root":
        return Decision(False, "DisableRootJobs=YES")
    passed = []
    if allowed := _listed(row, "AllowGroups"):
        rule = f"AllowGroups={row['AllowGroups']}"
        if user != "root" and set(allowed).isdisjoint(groups):
            return Decision(False, f"{rule} names no group of {user}")
        passed.append(f"{rule} admits {user}")
    rules = " ".join(f"{key}={row[key]}" for key in LISTS if _listed(row, key))
    if rules:
        verdict = _by_accounts(row, user, associations)
        if not verdict.allowed:
            return Decision(False, f"{rules}: {verdict.rule}")
        passed.append(f"{rules}: {verdict.rule}")
    return Decision(True, "; ".join(passed) or "it has no access list")


def _by_accounts(row: Mapping[str, str], user: str, associations: Associations | None) -> Decision:
    if associations is None:
        return Decision(True, "only with an account and a QOS that pass; sacctmgr does not say")
    if not associations:
        # Slurm then knows of no account or QOS for a job, whatever the job names.
        allowed = not (_listed(row, "AllowAccounts") or _listed(row, "AllowQos"))
        return Decision(allowed, f"Slurm's accounting shows no account of {user}")
    for account, partition, qos in associations:
        if partition in ("", row["PartitionName"]) and _passes(row, "Accounts", account):
            for name in qos.split(","):
                if _passes(row, "Qos", name):
                    return Decision(True, f"{user} may use account {account} with QOS {name}")
    own = ", ".join(f"{account} (QOS {qos})" for account, _, qos in associations)
    return Decision(False, f"{user} has only {own}")


def _passes(row: Mapping[str, str], kind: str, name: str) -> bool:
    allowed = _listed(row, f"Allow{kind}")
    return name in allowed if allowed else name not in _listed(row, f"Deny{kind}")


def _listed(row: Mapping[str, str], key: str) -> tuple[str, ...]:
    return () if row.get(key) == "ALL" else values.names(row.get(key, ""))


class Reservations(Poller):
    busy_pause = quiet_pause = 300.0
    essential = False

    def __init__(self, commands: SlurmCommands, after: Poller | None) -> None:
        super().__init__(commands, [commands.hub.tables.reservations], after)
        self._slurm = commands

    async def poll(self) -> bool:
        rows = await self._slurm.show("reservations")
        self.hub.tables.reservations.replace_all(
            parse_reservation(row) for row in rows if "ReservationName" in row
        )
        return False


def parse_reservation(row: Mapping[str, str]) -> Reservation:
    hosts = values.hosts(row.get("Nodes", ""))
    cores = int(values.number(row.get("CoreCnt", "")) or 0)
    return Reservation(
        row["ReservationName"],
        row["ReservationName"],
        "",
        values.names(row.get("Users", "")),
        values.number(row["StartTime"]) or 0.0,
        values.number(row["EndTime"]) or 0.0,
        {host: cores // len(hosts) for host in hosts},
    )
