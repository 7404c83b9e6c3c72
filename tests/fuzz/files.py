"""Targets for the files and streams that the engine reads."""

import os
from pathlib import Path

from msgspec import msgpack

import sample_cluster
from engine import config
from engine.keeper.journal import Journal
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.keeping import Ended
from engine.nodes import mapping
from engine.sensors import document
from engine.sensors.stream import Documents
from tests.fuzz.registry import saved, target

SAMPLE = Folder(Path(sample_cluster.__file__).parent)
DATABASE = b"""configuration_data PSE_PARTITIONS a b
configuration_data PSE_LOADSERVERS n1 ; the head
configuration_data PSE_SERVICE 6666
a PSE_MEMBERS b n[1-3] !n2
a PSE_GROUPS ops !guests
a PSE_SCHED_POLICY sched_rr
b PSE_MEMBERS n4
b PSE_PREF_COMM fast = 10.1.2.0/24 shm
b PSE_FILESYSTEM n1:/home
"""
SITE = b"""managers: [ops, "@wheel"]
scheduler: builtin
dpumanager:
  pmem: 16M
  maxtime: 1:30
  reset: 'echo reset'
hosts:
  n1: &big {slots: 4, address: 10.0.0.1, dpus: [{memory: 1G}]}
  n[2-3]:
    <<: *big
    properties:
      - ssd
"""
READINGS = b"""- resource: scratch # on each host
  description: |
    Free space
  type: number
  direction: increase
  value: 1.5e3
  locale: &some [n1, "n[2-4]"]
- resource: 'matlab'
  type: number
  assign: yes
  value: "4"
  locale: *some
- {resource: ssd, type: tag, locale: all}
"""


def _load(folder):
    msgpack.encode(config.load(Folder(folder)))


@target(DATABASE, SAMPLE.database.read_bytes())
def cluster_db(data):
    _load(saved("database/cluster.db", data).parent)


@target(SITE, SAMPLE.site.read_bytes())
def site_yaml(data):
    saved("site/cluster.db", DATABASE)
    _load(saved("site/site.yaml", data).parent)


@target(READINGS, b"[{resource: os, type: text, value: linux, release: true}]")
def sensor_document(data):
    reading = document.read(data, "n1")
    msgpack.encode(reading)
    if reading.problems:
        raise Refusal("\n".join(reading.problems))


@target(b"- resource: a\n  type: tag\n---\n# none\n--- # end\r\nvalue: 1\n---\n")
def sensor_stream(data):
    """Reads that end with a line give the same documents as one read."""
    by_line = Documents()
    documents = [found for line in data.splitlines(True) for found in by_line.feed(line)]
    if b"\r" not in data.replace(b"\r\n", b"") and not by_line.too_long:
        assert documents == Documents().feed(data)


@target(b"n1\nn1 # again\r\nn2\n", b"n[1-4] 2(x3),1")
def mpi_hosts(data):
    """As a node file, or else as Slurm's two variables."""
    try:
        vps = mapping.job_vps({"PBS_NODEFILE": str(saved("nodes", data))})
    except Refusal:
        hosts, _, counts = os.fsdecode(data).partition(" ")
        vps = mapping.job_vps({"SLURM_JOB_NODELIST": hosts, "SLURM_TASKS_PER_NODE": counts})
    assert len(mapping.node_order(vps, 5)) == len(mapping.vp_order(vps, 5)) == 5


@target(
    b"0123456789abcdef sealed".ljust(57)
    + b'\n\n{"host":"n1","end":{"type":"Ended","id":"7","attempt":1,"cause":"exit",'
    b'"time":1.5,"exit_code":0,"pid":40,"text":"\\u00e9"}}\n{"host":"n1","e'
)
def journal(data):
    """Whatever the file held, an end that is added is there for the next keeper."""
    path, end = saved("journal", data), Ended("8", 1, "exit", 2.0)
    first = Journal(path)
    first.add("n2", end)
    second = Journal(path)
    os.close(first._descriptor)
    os.close(second._descriptor)
    assert second.ends["n2", "8", 1] == end
