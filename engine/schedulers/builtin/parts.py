"""Starts commands on a job's hosts as parts of it, and has them follow the job's state."""

from __future__ import annotations

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.jobs import RUNNING, Job
from engine.model.keeping import Account, Action, Task
from engine.model.parts import (
    Charge,
    DescribeRun,
    Description,
    PartEnd,
    PartsHeld,
    RunOnHost,
    RunPart,
    SteerParts,
)
from engine.runtime.hub import Hub, Service
from engine.runtime.service import handles


class PartStarter(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._hosts: dict[str, set[str]] = {}  # where each job has parts

    async def start(self) -> None:
        self.hub.tables.jobs.listeners.append(self._job_changed)

    @handles(RunOnHost)
    async def run_on_host(self, caller: Caller, request: RunOnHost) -> PartEnd | None:
        job = self._checked_job(caller, request)
        description = None if request.again else await self._describe(caller, job, request.command)
        job = self._checked_job(caller, request)  # it may have ended meanwhile
        if description and request.host not in self.hub.agents.peers:
            raise Refusal(f"there is no link between the head and {request.host}")
        if description and job.state != "active":
            description = replace(description, task=replace(description.task, swapped=True))
        self._hosts.setdefault(job.id, set()).add(request.host)
        try:
            end = await self.hub.agents.ask(
                RunPart(request.host, job.id, request.token, description)
            )
        except Refusal:
            return None
        self.hub.agents.send(Charge(job.hosts[0], job.id, end.cpu_seconds))
        return end

    @handles(PartsHeld)
    def parts_held(self, message: PartsHeld) -> None:
        for id in message.ids:
            self._steer(message.host, id)

    def _checked_job(self, caller: Caller, request: RunOnHost) -> Job:
        job = self.hub.tables.jobs.rows.get(request.id)
        if job is None or job.state not in RUNNING:
            raise Refusal(f"job {request.id} is not running")
        # Not even a manager, who would thereby act as another user.
        if job.user != caller.user or caller.read_only:
            raise Refusal(f"only job {job.id} itself may start commands on its hosts")
        if request.host not in job.hosts:
            hosts = ", ".join(dict.fromkeys(job.hosts))
            raise Refusal(f"{request.host} is not a host of job {job.id}, which has {hosts}")
        if not request.token.isalnum():
            raise Refusal("a part's token is made of letters and digits")
        return job

    async def _describe(self, caller: Caller, job: Job, command: bytes) -> Description:
        running = await self.hub.agents.ask(DescribeRun(job.hosts[0], job.id))
        if running is None:
            raise Refusal(f"job {job.id} is not running")
        program = replace(
            running.program,
            account=Account(caller.user, caller.uid, caller.gid),
            command=(b"/bin/sh", b"-c", command),
            script=b"",
            limit=None,
        )
        task = running.task
        return Description(program, Task(job.id, task.attempt, task.variables, task.nodes))

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        if not old or old.id not in self._hosts:
            return
        if new and new.pid != old.pid and old.pid:  # requeued, and perhaps running again already
            for host in self._hosts.pop(old.id):
                self.hub.agents.send(SteerParts(host, "cancel", old.id))
        elif not new or new.state != old.state:
            for host in list(self._hosts[old.id]):
                self._steer(host, old.id)

    def _steer(self, host: str, id: str) -> None:
        job = self.hub.tables.jobs.rows.get(id)
        action: Action = "cancel"
        if job and job.state in RUNNING and host in job.hosts:
            action = "run" if job.state == "active" else "suspend"
            self._hosts.setdefault(id, set()).add(host)
        elif hosts := self._hosts.get(id):
            hosts.discard(host)
            if not hosts:
                del self._hosts[id]
        self.hub.agents.send(SteerParts(host, action, id))
