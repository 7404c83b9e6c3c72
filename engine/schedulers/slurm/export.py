"""A built-in cluster as a starting slurm.conf, which admits nobody who was kept out before."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from engine.model import hostlist
from engine.model.config import Config, HostSettings
from engine.model.partitions import Partition

FIRST_PORT = 6820  # local hosts share a machine, so each slurmd needs its own
GENERAL = """\
AuthType=auth/munge
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd{each}
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd{each}.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2"""
NO_EQUIVALENT = (
    *("PSE_SCHED_POLICY", "PSE_DEFAULT_PRIORITY", "PSE_PRIORITY_LIMIT"),
    *("PSE_PREF_COMM", "PSE_FILESYSTEM"),
)


class Export:
    """`lines` are the file's, `chores` must be done before use, and `notes` say what is lost."""

    def __init__(self, config: Config, name: str, machine: str, cpus: int) -> None:
        """Local hosts, and the head if it is one, are `machine`, which has `cpus`."""
        self._config, self._machine, self._cpus = config, machine, cpus
        self.notes: list[str] = []
        self._groups: dict[str, str] = {}  # those to be made, by who belongs in each
        self.lines = [*self._general(name), "", *self._nodes(), "", *self._partitions()]
        self._note_the_rest()
        self.chores = [f"{group}, of {who}" for who, group in self._groups.items()]

    def _general(self, name: str) -> Iterator[str]:
        config = self._config
        head = config.load_servers[0]
        settings = config.hosts.get(head) or config.servers.get(head) or HostSettings()
        yield f"ClusterName={re.sub(r'[^a-z0-9_]', '_', name.lower())}"
        if settings.local:
            yield f"SlurmctldHost={self._machine}(127.0.0.1)"
        else:
            yield f"SlurmctldHost={head}" + (f"({settings.address})" if settings.address else "")
        shared = any(host.local for host in config.hosts.values())
        yield from GENERAL.format(each="-%n" if shared else "").splitlines()
        if shared:
            yield "SlurmdParameters=config_overrides"

    def _nodes(self) -> Iterator[str]:
        alike: dict[str, list[str]] = {}
        for port, (name, host) in enumerate(self._config.hosts.items(), FIRST_PORT):
            words = [f"CPUs={host.slots or (self._cpus if host.local else 1)}"]
            if host.properties:
                words.append(f"Features={','.join(host.properties)}")
            if host.local:
                words += [f"NodeHostname={self._machine}", "NodeAddr=127.0.0.1", f"Port={port}"]
            elif host.address:
                words.append(f"NodeAddr={host.address}")
            alike.setdefault(" ".join(words), []).append(name)
        return (f"NodeName={hostlist.compress(names)} {words}" for words, names in alike.items())

    def _partitions(self) -> Iterator[str]:
        for partition in self._config.partitions:
            if partition.building_block:
                continue
            limit, groups = partition.max_limit, self._admitted(partition)
            words = [
                f"PartitionName={partition.name}",
                f"Nodes={hostlist.compress(partition.members)}" * bool(partition.members),
                "Default=YES" * partition.default,
                f"MaxTime={math.ceil(limit / 60) if limit else 'INFINITE'}",
                f"AllowGroups={','.join(groups)}" * bool(groups),
                "State=UP",
            ]
            yield " ".join(filter(None, words))
            self._note_tokens(partition)

    def _admitted(self, partition: Partition) -> list[str]:
        """Slurm admits only by group and denies nobody, so other rules need a new group."""
        users, denied_users = _named(partition.users)
        groups, denied_groups = _named(partition.groups)
        who = _people([user for user in users if user not in denied_users], [])
        if (denied_users or denied_groups) and (groups or not users):
            others = (
                f"{_people([], groups) or 'everyone'} but {_people(denied_users, denied_groups)}"
            )
            who, groups = "; also ".join(filter(None, (who, others))), []
        elif not users:
            return groups
        made = self._groups.setdefault(who or "nobody", f"pse-{partition.name.lower()}")
        lists = {"PSE_USERS": partition.users, "PSE_GROUPS": partition.groups}
        rules = "; ".join(f"{token} {' '.join(names)}" for token, names in lists.items() if names)
        self.notes.append(f"{partition.name}: {rules}: the group {made} stands in for this")
        return [*groups, made]

    def _note_tokens(self, partition: Partition) -> None:
        given = {setting.name: setting for setting in partition.settings}
        for token in NO_EQUIVALENT:
            if token in given and given[token].origin != "default":
                self.notes.append(f"{partition.name}: {token} {given[token].value}")

    def _note_the_rest(self) -> None:
        hosts = self._config.hosts
        concerns = {
            "CPUs=1 stands in for the detected slots; `slurmd -C` there gives the true line": [
                name for name, host in hosts.items() if not host.slots and not host.local
            ],
            "DPUs, shared by memory in time slices; list real GPUs in gres.conf": [
                name for name, host in hosts.items() if host.dpus
            ],
            "myri addresses": [name for name, host in hosts.items() if host.myri],
        }
        self.notes += [f"{hostlist.compress(n)}: {text}" for text, n in concerns.items() if n]
        if standbys := self._config.load_servers[1:]:
            self.notes.append(
                f"PSE_LOADSERVERS {' '.join(standbys)}: a backup SlurmctldHost needs a shared "
                "StateSaveLocation"
            )
        self.notes += [
            "dpumanager: its order of small jobs first, slices, pmem, maxtime and reset",
            "what qmgr or hooks created, which is in state/ and not in cluster.db",
            "sensors and periodic hooks go on working with `scheduler: slurm` in site.yaml, but "
            "Slurm does not place jobs by sensors' values, and hooks on other events do not fire",
        ]


def _named(entries: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those who are admitted, and those who are denied."""
    return [e for e in entries if e[0] != "!"], [e[1:] for e in entries if e[0] == "!"]


def _people(users: Sequence[str], groups: Sequence[str]) -> str:
    members = f"the members of {', '.join(groups)}" if groups else ""
    return " and ".join(filter(None, (", ".join(users), members)))
