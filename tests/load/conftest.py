import pytest

from engine.load.reporter import LoadReporter
from engine.load.server import LoadServer
from engine.model.config import Config
from engine.model.folder import Folder
from engine.model.hosts import Host
from engine.runtime.agent import Agent
from engine.runtime.exchange import InProcess
from engine.runtime.hub import Hub
from tests.support.clock import ManualClock, settle


class Bench:
    """A load server, and the agent of a machine called `box`."""

    def __init__(self, folder, clock):
        self.clock = clock
        self.hub = Hub(folder, Config(update_period=10, loadavg=5), "box", clock)
        self.rows = self.hub.tables.hosts.rows
        self.server = LoadServer(self.hub)
        self.hub.add(self.server)
        self.agent = Agent(folder, "box", clock)
        self.reporter = LoadReporter(self.agent)
        self.agent.head.add(self.reporter)

    async def join(self, host, local=True, row=True):
        if row:
            self.hub.tables.hosts.put(Host(host, local=local))
        self.hub.agents.join(host, InProcess(self.agent.head))
        self.agent.head.join(host, InProcess(self.hub.agents))
        await settle()

    def events(self):
        return [event.text for event in self.hub.tables.events.rows.values()]

    async def stop(self):
        await self.reporter.stop()
        await self.server.stop()
        self.hub.store.close()
        self.hub.log.close()


@pytest.fixture
async def start(tmp_path):
    """Each call stops the bench before it, as a restart does."""
    folder, clock, running = Folder(tmp_path), ManualClock(), []
    folder.make_state()

    async def start():
        if running:
            await running.pop().stop()
        running.append(Bench(folder, clock))
        await running[0].server.start()
        return running[0]

    yield start
    await running[0].stop()


@pytest.fixture
async def bench(start):
    return await start()
