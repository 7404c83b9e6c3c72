from contextlib import closing

import pytest

from engine import farm
from engine.model.base import Refusal
from engine.model.config import Config, HostSettings, Site
from engine.model.folder import Folder
from engine.model.hooks import Hook, HookHistory
from engine.model.hosts import Drain, Host, Undrain
from engine.model.jobs import Job, Reservation
from engine.model.partitions import Access, Partition
from engine.model.resources import Resource
from tests.console.standin import Screen
from tests.slurm.site import site_head


async def test_nodes_resources_and_reservations(site):
    hosts = await site.read(Host)
    assert [host.state for host in hosts.values()] == ["up", "up", "up", "drained", "down"]
    assert hosts["head[2]"].reason == 'disk "sdb" failed, see ticket #42'
    gpu = hosts["head[1]"]
    assert (gpu.slots, gpu.slots_used, gpu.gpus, gpu.memory) == (4, 4, 2, 8 << 30)
    values = {key: row.value for key, row in (await site.read(Resource)).items()}
    assert values == {"nlic@all": 10, "ngpus@head[1]": 2, "gpu_model@head[1]": "a100"}
    (reservation,) = (await site.read(Reservation)).values()
    assert (reservation.slots, reservation.end - reservation.start) == ({"head": 2}, 3_600)


async def test_one_vnode_goes_offline_and_online_through_qmgr(pbs, site):
    await site.ask(Drain("head[0]", 'fan "2", state=free'))
    await site.ask(Undrain("head[2]"))
    for host, reason in (("@default", "x"), ("nope", "x"), ("head", "'\""), ("head", "a\nb")):
        with pytest.raises(Refusal):
            await site.ask(Drain(host, reason))
    assert [directive for _, directive in pbs.calls("qmgr")] == [
        """set node head[0] state=offline,comment='fan "2", state=free'""",
        "set node head[2] state-=offline",
        "unset node head[2] comment",
    ]
    pbs.answer("qmgr", 159, "qmgr obj=head svr=default: Unauthorized Request \n")
    with pytest.raises(Refusal, match="Unauthorized"):
        await site.ask(Drain("head", "x"))


async def test_queues_are_partitions(pbs, site):
    pbs.edit("pbsnodes_av.json", b'"Mom":"node01",', b'"queue":"gpu",')
    queues = await site.read(Partition)
    gpu = queues["gpu"]
    assert (gpu.users, gpu.groups, gpu.members) == (("user1", "user2"), ("physics",), ("node01",))
    assert (gpu.default_limit, gpu.max_limit) == (3_600, 86_400)
    assert {s.name: s.value for s in gpu.settings}["max_run"] == "[u:PBS_GENERIC=2],[u:user1=4]"
    assert (queues["workq"].default, len(queues["workq"].members)) == (True, 4)
    assert queues["slow"].stopped


@pytest.mark.parametrize(
    ("old", "new", "shown", "admitted"),
    [
        (b"", b"", ("user1", "user2"), ["user1"]),
        (
            b"acl_group_enable = True",
            b"acl_group_enable = False",
            ("user1", "user2"),
            ["user1", "user2"],
        ),
        (b"acl_user_enable = True", b"acl_user_enable = False", (), ["user1", "user3"]),
        (b"user1,user2", b"-user1,+", ("!user1",), ["user3"]),
        (b"user1,user2", b"-user1", ("!user1", "!*"), []),
        (b"user1,user2", b"user1@elsewhere,user3@*", ("user1@elsewhere", "user3@*"), ["user3"]),
    ],
)
async def test_access(pbs, site, old, new, shown, admitted):
    pbs.edit("qstat_Qf_wide.txt", old, new)
    site.watch(site.tables.partitions)
    assert (await site.read(Partition))["gpu"].users == shown
    groups = {"user1": ("physics",), "user2": ("chem",), "user3": ("bio", "physics")}
    decisions = {user: await site.ask(Access(user, "gpu", groups[user])) for user in groups}
    assert [user for user in groups if decisions[user]["gpu"].allowed] == admitted


async def test_pbs_says_who_manages(pbs, site):
    pbs.edit("qstat_Bf_wide.txt", b"mail_from = adm", b"operators = nobody@*")
    await site.read(Resource)
    assert (site.caller("nobody").manager, site.caller("games").manager) == (True, False)


async def test_the_rest_works_where_the_servers_attributes_are_refused(pbs, tmp_path):
    pbs.answer("qstat -Bf", 159, "qstat: Unauthorized Request\n")
    async with site_head("pbs", folder=Folder(tmp_path)) as site:
        assert all([await site.read(row) for row in (Job, Partition, Resource, Hook)])
        assert not await site.read(Job, "nobody")


async def test_site_yaml_gives_the_myri_addresses(site):
    site.head.hub.config = Config(
        Site(scheduler="pbs"), hosts={"node01": HostSettings(myri="10.1.0.1")}
    )
    assert [host.myri for host in (await site.read(Host)).values()] == [""] * 4 + ["10.1.0.1"]


def test_the_commands_and_the_console_work(pbs, cluster):
    assert ".5" in [job["name"] for job in cluster.json("--farm", "pbs", "mpq")]
    assert "physics" in cluster.pse("--farm", "pbs", "lspart")
    assert cluster.pse("--farm", "pbs", "qmgr", "-c", "list hook").startswith("Hook h1\n")
    refused = cluster.run("--farm", "pbs", "cancel", "9999")
    assert (refused.returncode, "no job 9999" in refused.stderr) == (1, True)
    cluster.pse("--farm", "pbs", "drain", "head[1]", "node[01]", "--reason", "fan")
    assert [directive.split()[2] for _, directive in pbs.calls("qmgr")[1:]] == ["head[1]", "node01"]
    with closing(farm.locate("pbs")) as found:
        screen = Screen(found)
        with closing(screen.feed):
            screen.wait("too_big").wait("node01").wait("workq").wait("nlic").wait("h1")


def test_metrics_need_no_right_to_hooks_and_status_tells_of_an_outage(pbs, cluster):
    pbs.answer("qmgr", 159, "qmgr obj= svr=default: Unauthorized Request \n")
    assert "pse_jobs" in cluster.pse("--farm", "pbs", "metrics")
    assert "PBS" in cluster.pse("--farm", "pbs", "status")
    (pbs.folder / "down").touch()
    done = cluster.run("--farm", "pbs", "status")
    assert (done.returncode, "PBS is not answering" in done.stderr) == (1, True)


@pytest.mark.parametrize("line", ["PBS_HOME={}\r\n", '  PBS_HOME="{}"\n', "export PBS_HOME={} # x"])
async def test_pbs_conf_as_people_write_it(pbs, line):
    (pbs.folder / "pbs.conf").write_text("#PBS_HOME=/old\n" + line.format(pbs.folder))
    async with site_head("pbs") as site:
        assert await site.ask(HookHistory()) == []
