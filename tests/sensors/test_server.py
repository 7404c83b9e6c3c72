"""The head's side, fed with the messages of agents."""

import pytest

from engine.model.config import Config
from engine.model.hosts import Host
from engine.model.resources import Holder, Resource, Sensor
from engine.model.sensing import SensorList, SensorReport
from engine.runtime.hub import Hub
from engine.sensors import pools
from engine.sensors.server import SensorServer
from tests.support.clock import ManualClock, settle


class Site:
    def __init__(self):
        self.hub = Hub(None, Config(), "n1", ManualClock())
        self.rows = self.hub.tables.resources.rows
        self.orders = {}
        self._time = 0

    def send(self, order):
        self.orders[order.host] = set(order.names)

    async def report(self, name, host, *resources):
        self._time += 1
        sensor = Sensor(name, host, "ok", updated=self._time)
        await self.tell(SensorReport(host, sensor, False, resources))

    async def tell(self, message):
        self.hub.agents.receive(message)
        await settle()


@pytest.fixture
async def site():
    site = Site()
    server = SensorServer(site.hub)
    site.hub.add(server)
    await server.start()
    for name in ("n1", "n2", "master"):
        site.hub.tables.hosts.put(Host(name))
        site.hub.agents.join(name, site)
    yield site
    await server.stop()
    site.hub.store.close()


def disk(value, *hosts):
    return Resource("disk", "number", float(value), hosts)


async def test_only_the_head_runs_the_master_sensor(site):
    assert site.orders == {
        "n1": {"ress.host", "ress.n1", "ress.master"},
        "n2": {"ress.host", "ress.n2"},
        "master": {"ress.host"},
    }
    await site.report("ress.master", "n2", disk(1, "all"))
    assert not site.rows


async def test_a_head_that_is_no_member_reports_nothing_as_a_host(site):
    site.hub.tables.hosts.remove("n1")
    assert site.orders["n1"] == {"ress.master", "ress.n1"}


async def test_an_update_keeps_reservations_and_adds_history(site):
    await site.report("ress.host", "n2", disk(9, "n2"))
    holders = (Holder("7", "user1", 2),)
    site.hub.tables.resources.amend("disk@n2", reserved=2, holders=holders)
    await site.report("ress.host", "n2", disk(8, "n2"))
    row = site.rows["disk@n2"]
    assert (row.value, row.reserved, row.holders, row.history) == (8, 2, holders, (9, 8))
    await site.report("ress.host", "n2")
    assert not site.rows


async def test_a_lost_link_makes_values_stale_until_they_come_again(site):
    await site.report("ress.host", "n2", disk(9, "n2"))
    site.hub.agents.leave("n2")
    await settle()
    assert site.rows["disk@n2"].stale and site.rows["disk@n2"].history == (9,)
    assert "no link" in site.hub.tables.sensors.rows["ress.host@n2"].error
    site.hub.agents.join("n2", site)
    await site.report("ress.host", "n2", disk(9, "n2"))
    assert not site.rows["disk@n2"].stale


async def test_of_two_sensors_the_fresh_and_particular_one_speaks(site):
    await site.report("ress.host", "n1", disk(1, "n1", "n2"))
    await site.report("ress.n2", "n2", disk(2, "n2", "n1"))
    await site.report("ress.host", "n1", disk(3, "n1", "n2"))
    assert [(row.value, row.source) for row in site.rows.values()] == [(2, "ress.n2@n2")]
    site.hub.agents.leave("n2")
    await settle()
    assert [(row.value, row.stale) for row in site.rows.values()] == [(3, False)]
    await site.tell(SensorList("n1", ()))
    assert [(row.value, row.stale) for row in site.rows.values()] == [(2, True)]


async def test_rows_of_others_are_left_alone(site):
    theirs = Resource("disk", "number", 5, ("n2",), source="qmgr")
    site.hub.tables.resources.put(theirs)
    for resources in ([disk(1, "n2")], [], [disk(2, "n2")]):
        await site.report("ress.host", "n2", *resources)
        assert list(site.rows.values()) == [theirs]
    site.hub.tables.resources.remove(theirs.key)
    await settle()
    assert site.rows["disk@n2"].value == 2


async def test_a_host_that_leaves_the_cluster_stops_its_sensors(site):
    await site.report("ress.host", "n2", disk(9, "n2"))
    site.hub.tables.hosts.remove("n2")
    await settle()
    assert (site.orders["n2"], site.rows, site.hub.tables.sensors.rows) == (set(), {}, {})


async def test_a_large_document_arrives_whole(site):
    count = 3 * pools.ROWS_AT_ONCE + 1
    await site.report("ress.host", "n1", *(disk(1, f"h{n}") for n in range(count)))
    assert len(site.rows) == count
