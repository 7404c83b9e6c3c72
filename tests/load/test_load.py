import os
import threading

import msgspec
import pytest
from msgspec.structs import replace

from engine.load import machine
from engine.load.filesystems import CHECK_SECONDS, HUNG_SECONDS, FileSystems
from engine.model.hosts import Host, LoadHistory
from engine.model.load import LoadReport
from engine.model.partitions import Partition
from engine.runtime.agent import Share
from tests.support.clock import settle
from tests.support.waiting import until


async def test_a_machine_reports_at_once_and_then_each_period(bench):
    await bench.join("box", local=False)
    row = bench.rows["box"]
    assert row.state == "up" and row.cpus == len(os.sched_getaffinity(0))
    assert 0 < row.memory_used < row.memory and "127.0.0.1" in row.addresses
    await bench.clock.advance(1)
    assert 0 <= bench.rows["box"].cpu <= 100
    await bench.clock.advance(30)
    assert len(bench.rows["box"].history) == 5 and not bench.events()


def test_work_shows_in_the_machines_cpu_time():
    before = machine.cpu_seconds()
    until(lambda: sum(range(500_000)) and machine.cpu_seconds() > before)


@pytest.mark.parametrize(("window", "load"), [(5, 3), (30, 1), (60, 0.5)])
async def test_a_local_hosts_load_is_its_share_over_the_window(bench, window, load):
    bench.hub.config = replace(bench.hub.config, loadavg=window)
    await bench.join("n1")
    await bench.join("n2")
    await bench.clock.advance(61)
    for second in range(1, 11):
        bench.agent.shares["n1"] = Share(cpu_seconds=second, memory=7, runnable=3)
        await bench.clock.advance(1)
    n1, n2 = bench.rows.values()
    assert (n1.load, n1.memory_used, n1.cpu) == (load, 7, round(100 / n1.cpus, 1))
    assert (n2.load, n2.memory_used) == (0, 0)


async def test_a_watcher_gets_figures_every_two_seconds(bench):
    await bench.join("n1")
    await bench.clock.advance(1)

    async def reports_in(seconds):
        await settle()
        before = len(bench.rows["n1"].history)
        await bench.clock.advance(seconds)
        return len(bench.rows["n1"].history) - before

    watch = bench.hub.tables.hosts.watch(bench.hub.caller)
    await anext(watch)
    assert await reports_in(10) == 5
    await watch.aclose()
    assert await reports_in(10) == 1


async def test_silence_after_three_periods_whatever_the_wall_clock_does(bench):
    await bench.join("n1")
    await bench.join("n2")
    bench.agent.head.leave("n1")
    bench.clock.epoch += 86_400
    await bench.clock.advance(29.9)
    assert bench.rows["n1"].state == "up"
    await bench.clock.advance(0.2)
    assert [(row.state, row.load) for row in bench.rows.values()] == [("silent", None), ("up", 0)]
    await bench.join("n1", row=False)
    bench.hub.agents.leave("n1")
    assert bench.events() == [
        "n1 is silent: no report for 30 s",
        "n1 is back",
        "n1 is silent: its link is lost",
    ]


async def test_a_shorter_period_silences_nobody(bench):
    await bench.join("n1")
    await bench.clock.advance(9)
    bench.hub.config = replace(bench.hub.config, update_period=1)
    bench.server.reconfigure()
    await bench.clock.advance(10)
    assert len(bench.rows["n1"].history) == 13 and not bench.events()


async def test_rows_may_come_late_go_and_stop_being_local(bench):
    hosts = bench.hub.tables.hosts
    await bench.join("n1", row=False)
    for _ in range(2):
        hosts.remove("n1")
        await bench.clock.advance(40)
        hosts.put(Host("n1", local=True))
        await settle()
        assert bench.rows["n1"].state == "up" and not bench.events()
    hosts.amend("n1", local=False)
    await bench.clock.advance(31)
    assert bench.rows["n1"].state == "silent"


async def test_a_member_shows_the_file_systems_that_it_lacks(bench):
    await bench.join("n1")
    await bench.join("n2")
    needs = ("/proc/", "/proc/self", "server:/home")
    bench.hub.tables.partitions.put(Partition("p", members=("n1",), filesystems=needs))
    await settle()
    assert [row.missing for row in bench.rows.values()] == [needs[1:], ()]
    bench.hub.tables.partitions.remove("p")
    await settle()
    assert bench.rows["n1"].missing == ()


def test_a_hung_mount_is_missing_and_holds_one_thread(monkeypatch):
    answer, asked = threading.Event(), []
    monkeypatch.setattr(os, "statvfs", lambda point: (asked.append(point), answer.wait()))
    filesystems = FileSystems(lambda: {"/home": "Server:/export/"})
    needs = ("server:/export", "/home")
    try:
        assert filesystems.missing(needs, 0) == ()
        until(lambda: asked)
        for now in range(HUNG_SECONDS, 100, CHECK_SECONDS):
            assert filesystems.missing(needs, now) == needs
        assert asked == ["/home"]
    finally:
        answer.set()
    until(lambda: filesystems.missing(needs, 100) == ())


async def test_history_has_gaps_for_silence_and_outlives_a_restart(start):
    bench = await start()
    bench.hub.tables.hosts.put(Host("n1"))
    for load in (1.0, 3.0, 3.0, 5.0):
        bench.server.report(LoadReport("n1", load, None, 1, 1, 1))
        await bench.clock.advance(29)
    await bench.clock.advance(90)
    bench = await start()
    bench.hub.tables.hosts.put(Host("n1"))
    bench.server.report(LoadReport("n1", 7.0, None, 1, 1, 1))
    curves = await bench.hub.door.ask(bench.hub.caller, LoadHistory("n1"))
    assert curves.hour == (None,) * 56 + (2.33, 5.0, None, 7.0)
    assert curves.day == (None,) * 95 + (3.8,)


@pytest.mark.parametrize("load", [float("nan"), float("inf"), -1.0])
def test_an_impossible_load_does_not_cross_the_wire(load):
    packed = msgspec.msgpack.encode(LoadReport("n1", load, None, 1, 1, 1))
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(packed, type=LoadReport)
