import pytest
from msgspec.structs import replace

from engine.dpumanager import actions
from engine.model.jobs import Reservation
from engine.model.keeping import Gpu
from tests.jobs.machine import M, Machine


def units(machine, id):
    return machine.jobs[id].grant.portions[0].units


def test_the_least_loaded_host_is_taken_and_equal_ones_share():
    machine = Machine({"n1": 2, "n2": 2, "n3": 2})
    machine.amend("n1", load=1.5)
    array = machine.submit(tasks=5)
    hosts = [machine.jobs[f"{array}_{task}"].host for task in range(1, 6)]
    assert hosts == ["n2", "n3", "n2", "n3", "n1"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"drained": True, "reason": "fan"}, "n1 is drained (fan)"),
        ({"silent": True}, "n1 is silent"),
        ({"missing": ("/data",)}, "n1 lacks the file system /data"),
    ],
)
def test_a_host_that_is_out_takes_no_job_and_blocks_nobody(fields, words):
    machine = Machine({"n1": 1, "n2": 1})
    partitions = machine.world.partitions
    partitions["main"] = replace(partitions["main"], filesystems=("/data",))
    machine.amend("n1", **fields)
    both = machine.submit("2", limit=60)
    for _ in range(60):
        machine.end(machine.submit())
    assert words in machine.why(both)
    machine.amend("n1", drained=False, silent=False, missing=())
    assert machine.states(both) == ["active"]


def test_no_job_takes_the_slots_that_one_ahead_needs():
    machine = Machine({"n1": 2, "n2": 98}, partitions={"other": ("n2",)})
    first = machine.submit("n1")
    wide = machine.submit("n1:ppn=2")
    skipping, behind = machine.submit("n1"), machine.submit("n1")
    elsewhere = machine.submit("1:ppn=9", partition="other")
    machine.end(skipping)
    assert machine.states(wide, behind, elsewhere) == ["queued", "queued", "active"]
    assert f"job {wide} is ahead" in machine.why(behind)
    assert f"n1 has 1 of 2 free (held by job {first})" in machine.why(wide)
    machine.end(first)
    assert machine.states(wide, behind) == ["active", "queued"]


def test_jobs_that_wait_for_the_dpu_hold_back_only_its_jobs():
    machine = Machine({"n1": 2}, {"n1": [100]})
    loaded = machine.submit(pmem=95)
    waiting = [machine.submit(pmem=size) for size in (6, 7, 8)]
    plain = machine.submit()
    assert machine.states(*waiting, plain) == ["queued"] * 3 + ["active"]
    assert f"n1/dpu0 has 5M of 100M free (held by job {loaded})" in machine.why(waiting[0])


def test_a_job_that_waits_for_a_resource_keeps_the_slots_that_it_will_need():
    machine = Machine({"n1": 2, "n2": 98})
    machine.resource("matlab", 1)
    holder = machine.submit("n2", requirement="rusage[matlab=1]")
    waiting = machine.submit("n1", requirement="rusage[matlab=1]")
    first, second = machine.submit("n1"), machine.submit("n1")
    assert machine.states(first, second) == ["active", "queued"]
    assert f"1 of matlab, and 0 of 1 are free (held by job {holder})" in machine.why(waiting)
    machine.end(holder)
    assert machine.states(waiting) == ["active"]


def test_a_job_that_waits_for_a_sensor_blocks_nobody():
    machine = Machine({"n1": 1})
    machine.resource("scratch", 5)
    machine.resource("matlab", 0)
    selecting = machine.submit(requirement="select[scratch>10]")
    reserving = machine.submit(requirement="rusage[matlab=1]")
    machine.end(machine.submit())
    assert "scratch>10 does not hold: on n1 scratch is 5" in machine.why(selecting)
    machine.resource("matlab", 1, stale=True)
    assert "stale" in machine.why(reserving)
    machine.resource("scratch", 11)
    assert machine.states(selecting, reserving) == ["active", "queued"]


def test_a_small_job_does_not_starve_a_large_one_of_a_resource():
    machine = Machine({"n1": 9})
    machine.resource("matlab", 2)
    first, large, small = (machine.submit(requirement=f"rusage[matlab={n}]") for n in (1, 2, 1))
    assert machine.states(large, small) == ["queued", "queued"]
    machine.end(first)
    assert machine.states(large, small) == ["active", "queued"]


@pytest.mark.parametrize(
    ("direction", "order", "host"),
    [("decrease", "disk", "n2"), ("increase", "disk", "n1"), ("decrease", "-disk", "n1")],
)
def test_order_puts_the_best_host_first(direction, order, host):
    machine = Machine({"n0": 1, "n1": 1, "n2": 1})
    machine.resource("disk", 10, ("n1",), direction=direction)
    machine.resource("disk", 20, ("n2",), direction=direction)
    assert machine.hosts(machine.submit(requirement=f"order[{order}]")) == [host]


def test_reservations_are_added_to_an_increase_resource():
    machine = Machine({"n1": 9})
    machine.resource("heat", 1, direction="increase")
    ids = [machine.submit(requirement="select[heat<5] rusage[heat=2]") for _ in range(3)]
    assert machine.states(*ids) == ["active", "active", "queued"]


def test_a_list_of_hosts_is_one_pool_and_slotresource_multiplies():
    machine = Machine({"n1": 4, "n2": 4, "n3": 4})
    machine.resource("link", 5, ("n1", "n2"), slotresource=True)
    wide = machine.submit("2:ppn=2", requirement="rusage[link=1]")
    second = machine.submit("1:ppn=2", requirement="rusage[link=1]")
    assert machine.hosts(wide) == ["n1", "n2"]
    assert machine.jobs[wide].grant.portions[0].amount == 4
    assert machine.states(second) == ["queued"]


def test_suspension_releases_and_resuming_waits_for_the_same_units():
    machine = Machine({"n1": 9})
    machine.resource("gpu", 4, ("n1",), assign=True, release=True)
    first, second, third = (machine.submit(requirement="rusage[gpu=2]") for _ in range(3))
    assert (units(machine, first), units(machine, second)) == ((0, 1), (2, 3))
    machine.act(actions.suspend, first)
    assert units(machine, third) == (0, 1)
    machine.act(actions.resume, first)
    machine.end(second)
    later = machine.submit(requirement="rusage[gpu=1]")
    assert machine.states(first, later) == ["suspended", "queued"]
    assert f"2 of gpu back (held by job {third})" in machine.why(first)
    machine.end(third)
    assert machine.states(first, later) == ["active", "active"]


def test_a_detected_gpu_is_not_both_a_dpu_and_a_unit():
    machine = Machine({"n1": 9})
    machine.world.dpus["n1"] = tuple(Gpu(i, f"GPU-{i}", "T4", 64 * M) for i in range(2))
    machine.resource("gpu", 2, ("n1",), assign=True)
    alone = machine.submit(exclusive=True)
    unit = machine.submit(requirement="rusage[gpu=1]")
    assert (machine.jobs[alone].dpu, units(machine, unit)) == (("n1", 0), (1,))
    assert machine.states(machine.submit(pmem=1)) == ["queued"]


def test_foreign_memory_is_not_handed_out():
    machine = Machine({"n1": 9})
    machine.world.dpus["n1"] = (Gpu(0, "GPU-0", "T4", 64 * M, 40 * M, (77,)),)
    large, small = machine.submit(pmem=25), machine.submit(pmem=24)
    assert machine.states(large, small) == ["queued", "active"]
    assert "processes of no job" in machine.why(large)


def test_the_dpu_of_a_wide_job_is_on_its_first_host():
    machine = Machine({"n1": 1, "n2": 1}, {"n2": [64]})
    assert machine.hosts(machine.submit("2", pmem=8)) == ["n2", "n1"]


def test_a_reservation_stops_only_jobs_that_might_run_into_it():
    machine = Machine({"n1": 2})
    start = machine.time + 100
    machine.world.reservations["R1"] = Reservation(
        "R1", "", "ops", ("user2",), start, start + 100, {"n1": 2}
    )
    endless, short = machine.submit(), machine.submit(limit=90)
    assert machine.states(endless, short) == ["queued", "active"]
    assert "reservation R1" in machine.why(endless)
    machine.end(short)
    machine.wait(150)
    own = machine.submit("1:ppn=2", user="user2")
    assert machine.states(own) == ["active"]


def test_dependents_follow_success_and_are_cancelled_by_failure():
    machine = Machine({"n1": 9})
    array = machine.submit(tasks=2)
    second = machine.submit(after=(array,))
    third = machine.submit(after=(second,))
    fourth = machine.submit(after=(third,))
    machine.end(f"{array}_1")
    assert machine.states(second) == ["held"]
    machine.end(f"{array}_2")
    machine.end(second, 1)
    assert machine.states(second, third, fourth) == ["failed", "cancelled", "cancelled"]
    assert f"job {second}, which failed" in machine.why(third)
