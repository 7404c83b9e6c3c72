import os
import textwrap
from contextlib import AsyncExitStack

import pytest
from msgspec.structs import replace

from engine import config
from engine.head.head import Head
from engine.model.hooks import HookHistory, ImportHook, ReadRun, RunHook
from engine.model.job_requests import Describe, Submit
from engine.model.manage import Assignment, Inspect, Manage, ManageHook
from tests.support.clock import ManualClock
from tests.support.waiting import eventually

PREAMBLE = "import os, sys, time, pbs\ne, s = pbs.event(), pbs.server()\n"


def assignments(attributes):
    return tuple(Assignment(name, str(value)) for name, value in attributes.items())


class Lab:
    """A real head in the test's loop, with its hooks in real processes, on a manual clock."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.scratch = cluster.folder.root.parent
        self.clock = ManualClock()
        self._running = AsyncExitStack()

    async def start(self):
        """Or start again."""
        await self.stop()
        folder = self.cluster.folder
        folder.make_state()
        head = Head(folder, config.load(folder), "n1", self.clock)
        self.hub = (await self._running.enter_async_context(head)).hub
        self.tables = self.hub.tables

    async def stop(self):
        await self._running.aclose()

    def caller(self, user):
        caller = self.hub.caller
        if user:
            uid = 5000 + int(user[-1])
            caller = replace(caller, user=user, uid=uid, gid=uid, groups=(), manager=False)
        return caller

    async def ask(self, request, user=None):
        return await self.hub.door.ask(self.caller(user), request)

    async def hook(self, script, name="h1", event="periodic", **attributes):
        """The script has `e` and `s`, the event and the server."""
        await self.ask(ManageHook("create", name, assignments({"event": event, **attributes})))
        await self.load(script, name)

    async def load(self, script, name="h1"):
        await self.ask(ImportHook(name, (PREAMBLE + textwrap.dedent(script)).encode()))

    async def set(self, name="h1", **attributes):
        await self.ask(ManageHook("set", name, assignments(attributes)))

    async def manage(self, verb, kind, name, attributes=()):
        await self.ask(Manage(verb, kind, name, assignments(dict(attributes))))

    async def run(self, script, dry=False):
        """Runs a script once, as the periodic hook h1."""
        await (self.load if "h1" in self.tables.hooks.rows else self.hook)(script)
        return await self.ask(RunHook("h1", dry))

    async def commit(self, script):
        """A run that must be accepted, with every change made."""
        report = await self.run(script)
        assert (report.run.outcome, report.run.message) == ("accepted", ""), report.traceback
        return report

    async def runs(self, count, hook=""):
        """The reports, once there are that many."""
        rows = self.tables.hook_runs.rows
        await eventually(lambda: sum(hook in ("", r.hook) for r in rows.values()) >= count)
        return [await self.ask(ReadRun(run.id)) for run in await self.ask(HookHistory(hook))]

    async def submit(self, command="true", user=None, **fields):
        fields = {"environment": {b"PATH": os.environb[b"PATH"]}, **fields}
        words = (b"/bin/sh", b"-c", command.encode())
        return await self.ask(Submit(words, bytes(self.scratch), **fields), user)

    async def submission(self, id):
        return (await self.ask(Describe(id))).submit

    async def reaches(self, id, state):
        await eventually(lambda: self.tables.jobs.rows[id].state == state)
        return self.tables.jobs.rows[id]

    async def attributes(self, kind, name=""):
        [found] = await self.ask(Inspect(kind, name))
        return dict(found.attributes)

    def gate(self):
        """A line that keeps a script waiting, and what lets it go on."""
        path = self.scratch / "gate"
        return f"while not os.path.exists({str(path)!r}): time.sleep(0.005)", path.touch

    def log(self):
        """Without the time and the server's name."""
        lines = self.cluster.folder.server_log.read_text().splitlines()
        return [";".join(line.split(";")[1:2] + line.split(";")[3:]) for line in lines]

    async def logs(self, text):
        await eventually(lambda: any(line.endswith(text) for line in self.log()))


@pytest.fixture
async def lab(cluster):
    lab = Lab(cluster)
    await lab.start()
    yield lab
    await lab.stop()
