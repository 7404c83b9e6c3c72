"""A job's detail: what its row does not say."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from engine.dpumanager.entry import Entry
from engine.dpumanager.slices import dpu_link
from engine.dpumanager.world import World
from engine.model.base import Link
from engine.model.job_requests import JobDetail, Submit
from engine.model.jobs import Job
from engine.model.resources import Resource
from engine.model.text import decode
from engine.schedulers.builtin import job_launch
from engine.schedulers.builtin.job_tables import row

Facts = Iterator[tuple[str, str]]


def detail(world: World, entry: Entry, submit: Submit, private: bool) -> JobDetail:
    facts = [*(_private(entry, submit) if private else ()), *_public(world, entry, submit)]
    links = [Link(Job.table, id) for id in submit.after]
    links += [dpu_link(entry.dpu)] if entry.dpu else []
    links += [Link(Resource.table, p.pool) for p in (entry.grant.portions if entry.grant else ())]
    shown = tuple((label, value) for label, value in facts if value)
    return JobDetail(row(entry), shown, tuple(links), submit if private else None)


def _private(entry: Entry, submit: Submit) -> Facts:
    yield "Arguments" if submit.script else "Command", shlex.join(map(decode, submit.command))
    yield "Folder", decode(submit.folder)
    for label, given, stream in (("Output", submit.output, b"o"), ("Errors", submit.error, b"e")):
        if path := job_launch.output_path(entry, given, stream):
            yield label, decode(os.path.join(submit.folder, path))
    yield from submit.attributes.items()


def _public(world: World, entry: Entry, submit: Submit) -> Facts:
    demand, grant = entry.demand, entry.grant
    partition = world.partitions.get(demand.partition)
    priority = job_launch.os_priority(world, entry)
    yield "Nodes", demand.nodes
    yield "Requirement", demand.requirement
    yield "After", ", ".join(submit.after)
    yield "System priority", "" if priority is None else str(priority)
    yield "Policy", partition.sched_policy if partition else ""
    place = dpu_link(entry.dpu).key if entry.dpu else ""
    yield "DPU", ", ".join(filter(None, (place, "exclusive" if demand.exclusive else "")))
    if grant:
        yield "Slots", ", ".join(f"{count} on {host}" for host, count in grant.slots)
        yield "Medium", job_launch.medium(world, entry, submit)
        for portion in grant.portions:
            units = f" (units {','.join(map(str, portion.units))})" if portion.units else ""
            yield "Reserved", f"{portion.amount:g} of {portion.pool}{units}"
    for note in entry.notes:
        yield "Note", note
