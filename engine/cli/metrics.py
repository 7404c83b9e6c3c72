from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from engine.cli.common import connected
from engine.client import Client
from engine.model.base import Refusal
from engine.model.hooks import FAILED, Hook
from engine.model.hosts import Host
from engine.model.jobs import ENDED, Dpu, Job, JobState
from engine.model.partitions import Partition
from engine.model.resources import Resource, Sensor

HOST_GAUGES = {
    "load": ("load", "Load average."),
    "cpu_percent": ("cpu", "CPU in use."),
    "memory_bytes": ("memory", "Memory."),
    "memory_used_bytes": ("memory_used", "Memory in use."),
    "slots": ("slots", "Slots."),
    "slots_used": ("slots_used", "Slots that jobs hold."),
}

Samples = Iterable[tuple[tuple[str, ...], float | None]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For node_exporter, write the output to a file in its textfile folder."


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        sys.stdout.buffer.write(generate_latest(ClusterCollector(client)))
    return 0


class ClusterCollector(Collector):
    def __init__(self, client: Client) -> None:
        self._client = client

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._jobs()
        yield from self._hosts()
        yield from self._resources()
        if self._client.welcome.caller.manager:
            with suppress(Refusal):  # PBS shows its hooks to root on its server alone
                yield from self._hooks()

    def _jobs(self) -> Iterator[GaugeMetricFamily]:
        states = [state for state in get_args(JobState) if state not in ENDED]
        partitions = self._client.read(Partition)
        counts = Counter({(p.name, state): 0 for p in partitions for state in states})
        for job in self._client.read(Job):
            if job.state not in ENDED:
                counts[job.partition, job.state] += job.tasks
        yield _gauge("jobs", "Waiting and running jobs.", "partition state", counts.items())

    def _hosts(self) -> Iterator[GaugeMetricFamily]:
        hosts, dpus = self._client.read(Host), self._client.read(Dpu)
        states = (((host.name, host.state), 1) for host in hosts)
        yield _gauge("host_state", "1 for the state that a host is in.", "host state", states)
        for name, (field, text) in HOST_GAUGES.items():
            yield _gauge(
                f"host_{name}", text, "host", (((h.name,), getattr(h, field)) for h in hosts)
            )
        sizes = (((dpu.key,), dpu.memory) for dpu in dpus)
        yield _gauge("dpu_memory_bytes", "A DPU's memory.", "dpu", sizes)
        loaded = (((dpu.key,), sum(job.pmem for job in dpu.loaded)) for dpu in dpus)
        yield _gauge("dpu_loaded_bytes", "A DPU's memory that jobs hold.", "dpu", loaded)

    def _resources(self) -> Iterator[GaugeMetricFamily]:
        pools = {(r.name, " ".join(r.hosts)): r for r in self._client.read(Resource)}
        values = (
            (pool, r.value)
            for pool, r in pools.items()
            if isinstance(r.value, int | float) and not r.stale
        )
        yield _gauge("resource_value", "A fresh numeric resource.", "name hosts", values)
        reserved = ((pool, r.reserved) for pool, r in pools.items() if r.type == "number")
        yield _gauge("resource_reserved", "How much of it jobs hold.", "name hosts", reserved)
        health = (((s.name, s.host), s.state == "ok") for s in self._client.read(Sensor))
        yield _gauge("sensor_ok", "1 if a sensor works.", "sensor host", health)

    def _hooks(self) -> Iterator[GaugeMetricFamily]:
        hooks = self._client.read(Hook)
        enabled = (((hook.name,), hook.enabled) for hook in hooks)
        yield _gauge("hook_enabled", "1 if a hook is enabled.", "hook", enabled)
        failed = (((h.name,), h.recent[-1] in FAILED) for h in hooks if h.recent)
        yield _gauge("hook_failed", "1 if its last run crashed or timed out.", "hook", failed)


def _gauge(name: str, text: str, labels: str, samples: Samples) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"pse_{name}", text, labels=labels.split())
    for values, value in samples:
        if value is not None:
            gauge.add_metric(values, value)
    return gauge
