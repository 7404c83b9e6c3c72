"""A built-in cluster as a starting slurm.conf, which admits nobody who was kept out before."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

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
    """`lines` are the file's, and `notes` say what it leaves out."""

    def __init__(self, config: Config, name: str, machine: str, cpus: int) -> None:
        """Local hosts, and the head if it is one, are `machine`, which has `cpus`."""
        self._config, self._machine, self._cpus = config, machine, cpus
        self.notes: list[str] = []
        self.lines = [*self._general(name), "", *self._nodes(), "", *self._partitions()]
        self._note_the_rest()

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
            limit = partition.max_limit
            words = [
                f"PartitionName={partition.name}",
                f"Nodes={hostlist.compress(partition.members)}" * bool(partition.members),
                "Default=YES" * partition.default,
                f"MaxTime={math.ceil(limit / 60) if limit else 'INFINITE'}",
                *self._access(partition),
                "State=UP",
            ]
            yield " ".join(filter(None, words))
            self._note_tokens(partition)

    def _access(self, partition: Partition) -> Iterator[str]:
        name = partition.name
        groups = [group for group in partition.groups if not group.startswith("!")]
        if users := [user for user in partition.users if not user.startswith("!")]:
            groups.append(f"pse-{name.lower()}")
            self.notes.append(
                f"{name}: PSE_USERS {' '.join(users)}: Slurm admits groups, not users; "
                f"make the group {groups[-1]} of them"
            )
        if groups:
            yield f"AllowGroups={','.join(groups)}"
        lists = {"PSE_USERS": partition.users, "PSE_GROUPS": partition.groups}
        denials = [
            f"{token} {e}" for token, entries in lists.items() for e in entries if e[0] == "!"
        ]
        if denials:
            yield "RootOnly=YES"
            self.notes.append(
                f"{name}: {', '.join(denials)}: Slurm cannot deny a user or a group, so only root "
                "may use it; set AllowGroups or DenyAccounts to keep them out, then remove RootOnly"
            )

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
