"""Nodes, queues, resources and the server take effect, and lie over the cluster's files."""

import getpass
import socket

import pytest
from msgspec.structs import replace

from engine import config
from engine.model.base import Caller, Refusal
from engine.model.hosts import Drain, Host
from engine.model.jobs import Job
from engine.model.manage import Assignment, Inspect, Manage
from engine.model.partitions import Access, Partition
from engine.model.resources import Resource
from engine.runtime.hub import Hub
from engine.schedulers.builtin.inventory import Inventory
from tests.support.clock import ManualClock
from tests.support.cluster import DATABASE, SITE
from tests.support.waiting import until

ME = getpass.getuser()
OPEN = "queue_type=e,enabled=true,started=true"


def allowed(qmgr, user, partition, *groups):
    with qmgr.cluster.client() as client:
        return client.call(Access(user, partition, groups))[partition].allowed


def members(qmgr):
    return {name: row.members for name, row in qmgr.rows(Partition).items()}


def test_a_created_node_is_a_working_host(qmgr):
    qmgr("create node n3 resources_available.ncpus=5")
    until(lambda: qmgr.rows(Host)["n3"].state == "up")
    host = qmgr.rows(Host)["n3"]
    assert (host.slots, host.local, host.origin) == (5, True, ME)
    assert members(qmgr) == {"main": ("n1", "n2", "n3")}
    assert f"0004;Node;n3;created at request of {ME}@n1" in qmgr.log()
    assert "0004;Node;n3;attributes set: resources_available.ncpus = 5" in qmgr.log()
    qmgr("delete node n3")
    assert list(qmgr.rows(Host)) == ["n1", "n2"]


def test_a_nodes_queue_has_it_alone(qmgr):
    qmgr(f"create queue q {OPEN}")
    assert members(qmgr) == {"main": ("n1", "n2"), "q": ("n1", "n2")}
    qmgr("set node n2 queue=q")
    assert members(qmgr) == {"main": ("n1",), "q": ("n2",)}
    assert "(15027)" in qmgr.error("delete queue q")
    qmgr("unset node n2 queue", "delete queue q")
    assert members(qmgr) == {"main": ("n1", "n2")}


def test_offline_and_comment_are_the_drain(qmgr):
    qmgr("set node n1 state=offline,comment='disk full'")
    assert (qmgr.rows(Host)["n1"].state, qmgr.rows(Host)["n1"].reason) == ("drained", "disk full")
    done = qmgr.cluster.run("drain", "n9", "n[1-2]", "--reason", 'R&D\'s "test"')
    assert done.returncode == 1 and "there is no host n9" in done.stderr
    assert qmgr("list node n2 comment") == 'Node n2\n    comment = R&D\'s "test"\n\n'
    qmgr.cluster.pse("undrain", "n1,n2")
    assert [(h.drained, h.settings) for h in qmgr.rows(Host).values()] == [(False, ())] * 2


def test_queue_attributes_reach_the_partition(qmgr):
    qmgr("create queue q")
    row = qmgr.rows(Partition)["q"]
    assert (row.closed, row.stopped, row.origin) == ("it is not enabled", True, ME)
    qmgr(
        f"set queue q {OPEN},resources_max.walltime=1:00:00,max_running=2",
        "set server resources_default.walltime=60,default_queue=q",
    )
    row = qmgr.rows(Partition)["q"]
    assert (row.closed, row.stopped, row.default) == ("", False, True)
    assert (row.default_limit, row.max_limit) == (60, 3600)
    assert row.warnings == ("queue attributes that are stored but not enforced: max_running",)
    assert ("max_running", "2 (not enforced)", f"qmgr ({ME})") in [
        (s.name, s.value, s.origin) for s in row.settings
    ]
    qmgr("set server scheduling=false")
    assert all(row.stopped for row in qmgr.rows(Partition).values())


def test_access_lists_keep_their_meaning(start):
    qmgr = start(f"{DATABASE}main PSE_USERS !user1\n")
    assert "acl_users = -user1,+" in qmgr("list queue main")
    qmgr("set queue main acl_users+=-user2")
    assert [allowed(qmgr, f"user{n}", "main") for n in (1, 2, 3)] == [False, False, True]
    qmgr(f"create queue q {OPEN},acl_user_enable=true")
    assert qmgr.rows(Partition)["q"].closed == "its acl_users admits nobody"
    qmgr("set queue q acl_users=user2")
    assert [allowed(qmgr, f"user{n}", "q") for n in (2, 3)] == [True, False]


def test_a_building_block_stays_closed(start):
    qmgr = start(f"{DATABASE}part PSE_MEMBERS n2\nmain PSE_MEMBERS part\n")
    qmgr("set queue part comment=x")
    row = qmgr.rows(Partition)["part"]
    assert row.closed and row.building_block


def test_available_resources_are_pools(qmgr):
    qmgr(
        "create resource nlic type=long,flag=q; create resource scratch type=size,flag=nh",
        "create resource fast type=boolean,flag=h; create resource model",
        "set server resources_available.nlic=10",
        "set node n1 resources_available.scratch=1gb,resources_available.scratch+=512mb",
        "set node n2 resources_available.fast=t,resources_available.model=a100",
    )
    assert {key: (row.type, row.value) for key, row in qmgr.rows(Resource).items()} == {
        "nlic@all": ("number", 10),
        "scratch@n1": ("number", 1536 << 20),
        "fast@n2": ("tag", None),
        "model@n2": ("text", "a100"),
    }
    assert qmgr.rows(Host)["n2"].properties == ("fast",)
    assert "(15174)" in qmgr.error("set resource nlic type=float")
    qmgr("delete resource nlic,scratch,fast; unset node n2 resources_available")
    assert qmgr.rows(Resource) == {}


@pytest.mark.parametrize(
    "directive",
    [
        "set node n1 comment=x,resources_available.ncpus=-1",
        "set node n1 resources_available.mem-=1gb,comment=x",
        "set node n1 comment=x,Mom=-oProxy",
        "create node n3 queue=nope",
        "create node n3/../x",
        "create node all",
        "delete node n1 n2",
        "set server comment=x,managers=user1",
        "set queue main started=false,resources_max.walltime=1:99",
        "set queue main started=false,max_run=4",
        "set queue main started=false,comment.mem=4",
        "set queue main resources_max=4",
    ],
)
def test_a_refused_directive_changes_nothing(hooks, directive):
    before = hooks("print server; print node @default")
    assert "returned from server" in hooks.error(directive)
    assert hooks("print server; print node @default") == before


def test_active_objects_stand_in_for_names(qmgr):
    qmgr("active node n1,n2", "set node state=offline")
    assert all(host.drained for host in qmgr.rows(Host).values())
    assert qmgr.error("active queue nope") == "Queue does not exist: nope.\n"


def test_the_overlay_outlives_restarts_and_edits(start):
    qmgr = start()
    qmgr("set node n1 resources_available.ncpus=7", "delete node n2", "create node n4")
    assert qmgr.cluster.folder.database.read_text() == DATABASE
    qmgr = start(DATABASE.replace("n2", "n2 n3"), SITE.replace("1-2", "1-3"))
    assert members(qmgr) == {"main": ("n1", "n3", "n4")}
    assert qmgr.rows(Host)["n1"].slots == 7
    assert "`create node n2` brings it back" in qmgr.rows(Partition)["main"].warnings[0]
    qmgr("create node n2", "unset node n1 resources_available.ncpus")
    assert [qmgr.rows(Host)[name].slots for name in ("n1", "n2")] == [2, 2]


def test_print_loads_back(qmgr):
    qmgr(
        "create resource tags type=string_array,flag=h",
        f'create queue q {OPEN},acl_users="a,b",max_run="[u:a=1],[g:b=2]",comment="x, y"',
        'create node n3 queue=q,state=offline,resources_available.tags="a,b"',
        "set node n3 resources_available.ncpus=3",
    )
    show = "print resource; print queue q; print node n3"
    printed = qmgr(show)
    qmgr("delete node n3; delete queue q; delete resource tags", printed)
    assert qmgr(show) == printed and qmgr.rows(Host)["n3"].drained


@pytest.fixture
async def inventory(cluster):
    """Alone in a hub, so that the test can play the other services. `n2` is another machine."""
    cluster.write(site="hosts: {n1: {slots: 2, local: true}}")
    hub = Hub(None, config.load(cluster.folder), "n1", ManualClock())
    hub.add(inventory := Inventory(hub))
    await inventory.start()
    yield inventory
    hub.store.close()


async def inspect(hub, kind, name="", definition=False):
    [found] = await hub.door.ask(hub.caller, Inspect(kind, name, definition))
    return dict(found.attributes)


async def test_undeclared_slots_follow_the_cpus(inventory):
    hub = inventory.hub
    for name in ("n1", "n2"):
        hub.tables.hosts.amend(name, cpus=16, load=1.5)
    hub.config = replace(hub.config, update_period=5)
    inventory.reconfigure()
    assert [(h.slots, h.load) for h in hub.tables.hosts.rows.values()] == [(2, 1.5), (16, 1.5)]


async def test_only_a_hook_may_add_a_name_that_does_not_resolve(inventory, monkeypatch):
    def unknown(*arguments):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    hub, request = inventory.hub, Manage("create", "node", "mom1")
    with pytest.raises(Refusal, match="Unknown node"):
        await hub.door.ask(hub.caller, request)
    await hub.door.ask(replace(hub.caller, hook="grow"), request)
    host = hub.tables.hosts.rows["mom1"]
    assert (host.state, host.local, host.origin) == ("silent", False, "hook grow")


async def test_what_has_jobs_is_counted_and_not_deleted(inventory):
    hub = inventory.hub
    waiting = Job("1", b"", "a", "user1", "main", "queued", 0, 0.0)
    hub.tables.jobs.put(waiting)
    hub.tables.jobs.put(replace(waiting, id="2", state="active", hosts=("n1",)))
    assert "Queued:1 Held:0 Waiting:0 Running:1" in (await inspect(hub, "server"))["state_count"]
    assert (await inspect(hub, "node", "n1"))["jobs"] == "2/0"
    deletions = [Manage("delete", "node", "n1"), Manage("delete", "queue", "main")]
    for deletion in deletions:
        with pytest.raises(Refusal, match="busy"):
            await hub.door.ask(hub.caller, deletion)
    hub.tables.jobs.remove("1")
    hub.tables.jobs.amend("2", state="done")
    for deletion in deletions:
        await hub.door.ask(hub.caller, deletion)
    assert (list(hub.tables.hosts.rows), hub.tables.partitions.rows) == (["n2"], {})


async def test_sensor_values_are_listed_but_not_printed(inventory):
    hub = inventory.hub
    hub.tables.resources.put(Resource("temp", "number", 61.0, ("n1",), source="ress.host@n1"))
    assert (await inspect(hub, "node", "n1"))["resources_available.temp"] == "61"
    assert "resources_available.temp" not in await inspect(hub, "node", "n2")
    assert "resources_available.temp" not in await inspect(hub, "node", "n1", definition=True)
    hub.tables.resources.amend("temp@n1", stale=True)
    assert "resources_available.temp" not in await inspect(hub, "node", "n1")


async def test_server_attributes_reach_the_hub(inventory):
    hub = inventory.hub
    managers = Assignment("managers", "ops@*,user1@n1,user2@elsewhere,user3@*,-user3@n1")
    await hub.door.ask(
        hub.caller, Manage("set", "server", "", (managers, Assignment("log_events", "2047")))
    )
    assert (hub.extra_managers, hub.log.log_events) == (("ops", "user1"), 2047)
    await hub.door.ask(hub.caller, Manage("unset", "server", "", (Assignment("log_events"),)))
    assert hub.log.log_events == 511
    with pytest.raises(Refusal, match="only a manager"):
        await inventory.hub.door.ask(Caller("user2", 1002, 1002), Drain("n1", "mine"))
