"""OpenPBS and PBS Professional."""

from __future__ import annotations

from engine.runtime.hub import Hub, Service
from engine.schedulers.pbs.commands import PbsCommands
from engine.schedulers.pbs.hooks import Hooks
from engine.schedulers.pbs.jobs import PbsJobs
from engine.schedulers.pbs.nodes import Nodes
from engine.schedulers.pbs.queues import Queues, Reservations
from engine.schedulers.pbs.server import Server
from engine.schedulers.pbs.submit import Submitter
from engine.schedulers.site.actions import JobActions
from engine.schedulers.site.job_desk import JobDesk
from engine.schedulers.site.jobs import Queue


def services(hub: Hub) -> list[Service]:
    commands = PbsCommands(hub)
    server = Server(commands)
    nodes = Nodes(server)
    # A head for many users lists no job before it knows whether to hide it from them.
    queue = Queue(commands, PbsJobs(commands), server if hub.has_folder else None)
    pollers = [server, queue, nodes, Queues(server, nodes), Reservations(commands)]
    desks = [Hooks(commands, server), JobDesk(queue), JobActions(queue), Submitter(server, queue)]
    if hub.has_folder:
        from engine.sensors.server import SensorServer

        desks.append(SensorServer(hub))
    return [*pollers, *desks]
