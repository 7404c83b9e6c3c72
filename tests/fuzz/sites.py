"""Targets for what Slurm and PBS print.

A poller reports any fault in a listing as an outage, so there a fault is a refusal; but the rows
that it does make must cross the wire. What a user can write must never spoil a listing.
"""

import json
from pathlib import Path

from msgspec import msgpack

from engine.model.base import Refusal
from engine.model.text import decode
from engine.schedulers.pbs import commands as pbs_commands
from engine.schedulers.pbs import nodes as pbs_nodes
from engine.schedulers.pbs import queues
from engine.schedulers.pbs import rows as pbs_rows
from engine.schedulers.pbs.hook_log import HookLog
from engine.schedulers.slurm import accounting, commands, jobs, nodes, partitions, rows
from engine.schedulers.slurm.values import JobId
from tests.fuzz.registry import target

TESTS = Path(__file__).parents[1]
SQUEUE = (
    b"7_2|%s|user1|batch|RUNNING|None|9|1798902880|1-00:00:00|2|1798902883|N/A|n[1-2]|0"
    b"|%s|%s|8|%s|%s"
)
QSTAT = (
    b"7[].head\n    Job_Name = %s\n    job_state = H\n    Hold_Types = u\n    depend = %s"
    b"\n    Resource_List.walltime = %s\n    Output_Path = %s\n    comment = %s"
)


def _recorded(name, lines):
    return b"".join((TESTS / name).read_bytes().splitlines(True)[:lines])


def _polled(*parsers):
    for parse in parsers:
        try:
            found = parse()
        except Exception:
            continue
        return msgpack.encode(found)
    raise Refusal("cannot understand the answer")


def _five(data):
    return tuple((data + b"\0" * 4).split(b"\0")[:5])


@target(
    SQUEUE % (b"a", b"matlab:2", b"gres:gpu:a100:1(S:0)", b"/work", b"%x-%3j.out"),
    b"n1|mixed+drain|3/1/0/4|2.96|4096|2246|intel,ssd|gpu:2|gpu:1|disk|10.0.0.1",
    b"4_[1-9:2%2]|a|ops|batch|CANCELLED by 0|1|1|None|5|1:00|1|n1|0:9|/w|a|q|sbatch -o x|4\n",
    _recorded("slurm/recordings/partitions.txt", 1),
    _recorded("slurm/recordings/reservations.txt", 1),
)
def slurm_listings(data):
    cells, shown = data.split(b"|"), commands.parse_shown(data)
    _polled(
        lambda: rows.found(dict(zip(jobs.LISTED, cells, strict=True))),
        lambda: nodes.parse_node(dict(zip(nodes.FIELDS, cells, strict=True)), 0),
        lambda: accounting.parse(data, b"|", "SubmitLine")[0],
        lambda: partitions.parse_reservation(shown[0]),
        lambda: partitions.parse_partition(shown[0]),
    )


@target(b"4_[1-9:2,12%2]\0matlab*2\0gres/gpu=1\0/work\0%A_%4a\\%x%%.out")
def slurm_users_text(data):
    """A job's name, licences, GRES, folder and output. The name also serves as a typed id."""
    given = _five(data.replace(b"|", b""))
    source = jobs.SlurmJobs(None)
    msgpack.encode(source.parse((SQUEUE % given).replace(b"|", b"\0")))
    if id := JobId.parse(decode(given[0])):
        assert JobId(id.number).meets(id)


@target(
    _recorded("pbs/recordings/qstat_f_wide.txt", 45).removeprefix(pbs_rows.HEADING),
    _recorded("pbs/recordings/pbs_rstat_f.txt", 30),
    b'{"state":"offline,down","pcpus":2,"comment":"x","resources_available":{"mem":"8gb"}}',
)
def pbs_listings(data):
    listed = pbs_commands.parse_listing(data, "Resv ID: ")
    _polled(
        lambda: pbs_rows.found(data),
        lambda: pbs_nodes.parse_node("n1", json.loads(data.decode(errors="replace")), 0),
        lambda: queues._reservation(*listed.popitem()),
    )


@target(b"sim\0afterok:6.head@head\00010:00:00\0head:/home/user1/\0held by ops")
def pbs_users_text(data):
    """A job's name, dependencies, walltime, output and comment. PBS escapes line breaks."""
    msgpack.encode(pbs_rows.found(QSTAT % _five(data.replace(b"\n", b""))))


@target(_recorded("pbs/recordings/server_log.txt", 22))
def pbs_server_log(data):
    """Users' text gets into this log, and a line that raises would hide all that follow."""
    log = HookLog()
    for number, line in enumerate(decode(data).split("\n")):
        log.take(line, str(number))
    msgpack.encode(log.reports)
