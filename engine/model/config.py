"""A cluster folder's cluster.db and site.yaml, read, checked and resolved."""

from __future__ import annotations

from typing import Literal

from msgspec import field

from engine.model.base import Record
from engine.model.partitions import Partition
from engine.model.session import Finding


class DpuSettings(Record, frozen=True):
    memory: int


class HostSettings(Record, frozen=True):
    slots: int | None = None  # None: as many as it has CPUs
    properties: tuple[str, ...] = ()
    local: bool = False
    address: str = ""
    myri: str = ""  # its address on the fast network, for `pbsmpich -M`
    dpus: tuple[DpuSettings, ...] | None = None  # None: the GPUs that it is found to have


class DpuManagerSettings(Record, frozen=True):
    jobs: int = 4
    slice_ms: int = 10_000
    pmem: int | None = None  # the most DPU memory that one job may ask for
    maxtime: float | None = None
    reset: str = ""  # a shell command that cleans a DPU between jobs
    grace: float = 5.0  # seconds for a job to become quiet, or to end once signalled


class Site(Record, frozen=True):
    name: str = ""
    scheduler: Literal["builtin", "slurm", "pbs"] = "builtin"
    managers: tuple[str, ...] = ()
    dpumanager: DpuManagerSettings = field(default_factory=DpuManagerSettings)
    keep: float = 30 * 86_400  # seconds for which ended jobs and their output are kept


class Config(Record, frozen=True):
    site: Site = field(default_factory=Site)
    hosts: dict[str, HostSettings] = {}  # noqa: RUF012 (every member, in order)
    partitions: tuple[Partition, ...] = ()
    load_servers: tuple[str, ...] = ()
    # Of load servers that are no members, and so take no jobs.
    servers: dict[str, HostSettings] = {}  # noqa: RUF012
    service_port: int = 0
    update_period: int = 60
    loadavg: int = 30
    warnings: tuple[Finding, ...] = ()
