"""A placed job, as its host's keeper needs it."""

from __future__ import annotations

from functools import lru_cache
from hashlib import blake2b

from msgspec import msgpack

from engine.clusterdb import media
from engine.dpumanager.entry import Demand, DpuKey, Entry
from engine.dpumanager.lanes import grant_for, may_stand_by
from engine.dpumanager.world import GPU, World
from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.model.keeping import Program, Task
from engine.nodes import output_paths, pbs_request
from engine.schedulers.builtin.job_store import Submission

# A job that submits another must not hand these down.
NOT_INHERITED = (b"PSE_ASSIGNED_", b"PSE_ARRAY_", b"PBS_ARRAY", b"PSE_DPU", b"PSE_PREF_COMM")
INDEX_VARIABLES = (b"PSE_ARRAY_INDEX", b"PBS_ARRAY_INDEX", b"PBS_ARRAYID")  # the last is Torque's
FROM_LOGIN = (b"HOME", b"LOGNAME", b"PATH", b"SHELL", b"LANG", b"TZ", b"MAIL")


def program(world: World, entry: Entry, submission: Submission) -> Program:
    submit, demand = submission.submit, entry.demand
    partition = world.partitions.get(demand.partition)
    environment = {k: v for k, v in submit.environment.items() if not k.startswith(NOT_INHERITED)}
    origin = {b"PBS_O_" + name: environment[name] for name in FROM_LOGIN if name in environment}
    origin |= {b"PBS_O_WORKDIR": submit.folder, b"PBS_O_QUEUE": demand.partition.encode()}
    # A script comes from `qsub`, which has set them for this very job.
    environment = origin | environment if submit.script else environment | origin
    environment |= _encoded(
        PBS_QUEUE=demand.partition,
        PBS_ENVIRONMENT="PBS_BATCH",
        PBS_JOBNAME=entry.name.replace("\0", ""),
        PBS_NP=entry.slots,
    )
    return Program(
        submission.account,
        submit.command,
        submit.folder,
        environment,
        submit.script,
        submit.umask,
        partition.sched_policy if partition else "",
        os_priority(world, entry),
        min(filter(None, (demand.limit, world.settings.maxtime)), default=None),
        world.settings.grace,
    )


def os_priority(world: World, entry: Entry) -> int | None:
    partition = world.partitions.get(entry.demand.partition)
    if partition is None:
        return entry.os_priority
    priority = partition.default_priority if entry.os_priority is None else entry.os_priority
    limit = partition.priority_limit
    return priority if priority is None or limit is None else min(priority, limit)


def placed(world: World, entry: Entry, submit: Submit) -> dict[bytes, bytes]:
    """The variables that follow from a job's grant."""
    grant = entry.grant or grant_for(entry)
    host, ppn = grant.slots[0]
    variables = _encoded(NCPUS=ppn, PBS_NUM_NODES=len(grant.slots), PBS_NUM_PPN=ppn)
    if name := medium(world, entry, submit):
        variables[b"PSE_PREF_COMM"] = name.encode()
    devices = [device(world, entry.dpu)] if entry.dpu else []
    for portion in grant.portions:
        pool = world.pool(portion.name, host)
        if portion.units and pool and pool.key == portion.pool:
            name = "".join(c if c.isalnum() else "_" for c in portion.name).upper()
            variables[f"PSE_ASSIGNED_{name}".encode()] = ",".join(map(str, portion.units)).encode()
            if portion.name == GPU:
                devices += (device(world, (host, unit)) for unit in portion.units)
    if devices or any(world.dpus.get(h) or world.pool(GPU, h) for h, _ in grant.slots):
        variables[b"CUDA_VISIBLE_DEVICES"] = ",".join(dict.fromkeys(devices)).encode()
    return variables


def task(entry: Entry, submit: Submit, variables: dict[bytes, bytes]) -> Task:
    variables = {**variables, b"PBS_JOBID": entry.id.encode()}
    if entry.index is not None:
        variables |= dict.fromkeys(INDEX_VARIABLES, b"%d" % entry.index)
        variables[b"PBS_ARRAY_ID"] = b"%d" % entry.number
    slots = entry.grant.slots if entry.grant else ((entry.standby, entry.slots),)
    vps = (host for host, count in slots for _ in range(pbs_request.vps(submit, count)))
    return Task(
        entry.id,
        entry.attempt,
        variables,
        tuple(vps) if entry.slots > 1 else (),
        _lane(entry.demand),
        output_path(entry, submit.output),
        output_path(entry, submit.error, b"e"),
        entry.grant.dpu if entry.grant else None,
        entry.state in ("swapped", "suspended"),
    )


def output_path(entry: Entry, path: bytes, stream: bytes = b"o") -> bytes:
    index = "" if entry.index is None else str(entry.index)
    return output_paths.of_job(path, stream, entry.name, entry.id, index)


def medium(world: World, entry: Entry, submit: Submit) -> str:
    partition = world.partitions.get(entry.demand.partition)
    names = [host for host, _ in entry.grant.slots] if entry.grant else [entry.standby]
    hosts = [world.hosts[name] for name in names if name in world.hosts]
    try:
        return media.choose(partition.pref_comm, hosts, submit.pref_comm) if partition else ""
    except Refusal:  # what it picked is no longer defined
        return ""


def device(world: World, key: DpuKey) -> str:
    uuids = (dpu.uuid for dpu in world.dpus.get(key[0], ()) if dpu.index == key[1])
    return next(uuids, "") or str(key[1])


@lru_cache(maxsize=256)
def _lane(demand: Demand) -> str:
    """Its name holds across restarts of the head. A job that may not stand by has none."""
    if not may_stand_by(demand):
        return ""
    return blake2b(msgpack.encode(demand), digest_size=8).hexdigest()


def _encoded(**variables: object) -> dict[bytes, bytes]:
    return {name.encode(): str(value).encode() for name, value in variables.items()}
