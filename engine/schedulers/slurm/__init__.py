"""Slurm, from 22.05 on."""

from __future__ import annotations

from engine.runtime.hub import Hub, Service
from engine.schedulers.site.actions import JobActions
from engine.schedulers.site.job_desk import JobDesk
from engine.schedulers.site.jobs import Queue
from engine.schedulers.slurm.commands import SlurmCommands
from engine.schedulers.slurm.jobs import SlurmJobs
from engine.schedulers.slurm.nodes import Nodes
from engine.schedulers.slurm.partitions import Partitions, Reservations
from engine.schedulers.slurm.resources import Resources
from engine.schedulers.slurm.rights import Rights
from engine.schedulers.slurm.submit import Submitter
from engine.schedulers.slurm.why import Explainer


def services(hub: Hub) -> list[Service]:
    commands = SlurmCommands(hub)
    rights = Rights(commands)
    # A head for many users publishes nothing before it knows what to hide from them.
    after = rights if hub.has_folder else None
    jobs = SlurmJobs(commands)
    queue, nodes = Queue(commands, jobs, after), Nodes(commands, after)
    partitions = Partitions(commands, after)
    resources = Resources(commands, jobs, queue, nodes, rights.holders_hidden, after)
    pollers = [queue, nodes, partitions, resources]
    jobs.explainer = Explainer(commands, pollers)
    desks = [JobDesk(queue), JobActions(queue), Submitter(commands, queue)]
    own = [rights, *pollers, Reservations(commands, after), *desks]
    return own + _folder_services(hub) if hub.has_folder else own


def _folder_services(hub: Hub) -> list[Service]:
    from engine.hooks.runner import HookRunner
    from engine.qmgr.hook_registry import HookRegistry
    from engine.sensors.server import SensorServer

    return [SensorServer(hub), HookRegistry(hub), HookRunner(hub)]
