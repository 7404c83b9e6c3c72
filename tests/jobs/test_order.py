import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.dpumanager import actions
from engine.dpumanager.entry import Demand, Entry
from engine.dpumanager.order import Order
from engine.model.jobs import Ageing
from tests.jobs.machine import Machine


@pytest.fixture
def busy():
    """Its one DPU, of 100M, is taken, so a job's number is the memory that it asks for."""
    machine = Machine({"n1": 4}, {"n1": [100]})
    machine.submit(exclusive=True)
    return machine


@pytest.mark.parametrize(
    ("asked", "priority"),
    [
        ({"pmem": 16}, 25),
        ({"pmem": 1}, 2),
        ({"exclusive": True}, 100),
        ({"pmem": 32, "limit": 60}, 45),
        ({"pmem": 32, "limit": 61}, 50),
        ({"pmem": 1, "limit": 5}, 0),
        ({}, 17),
        ({"nodes": "2:ppn=2"}, 67),
    ],
)
def test_priority_is_the_share_of_the_partition(asked, priority):
    machine = Machine({"n1": 4, "n2": 2}, {"n1": [32, 64]})
    assert machine.jobs[machine.submit(**asked)].priority == priority


def test_a_job_skips_larger_numbers_and_lowers_them(busy):
    large, equal, small = (busy.submit(pmem=size) for size in (50, 50, 10))
    assert busy.queue() == [(small, 10), (large, 49), (equal, 49)]
    tie = busy.submit(pmem=49)
    assert busy.queue()[-1] == (tie, 49)


def test_each_task_of_an_array_ages_the_jobs_that_it_skips(busy):
    large = busy.submit(pmem=13)
    array = busy.submit(pmem=10, tasks=5)
    ids = [id for id, _ in busy.queue()]
    assert ids == [f"{array}_1", f"{array}_2", f"{array}_3", large, f"{array}_4", f"{array}_5"]


def test_a_held_job_neither_ages_nor_blocks(busy):
    held = busy.submit(pmem=90, held=True)
    small = busy.submit(pmem=10)
    assert busy.queue() == [(small, 10)]
    busy.act(actions.release, held)
    assert busy.queue() == [(small, 10), (held, 90)]


def test_order_and_ageing_outlast_a_crash(busy):
    for size in (90, 50, 70, 10, 50):
        busy.submit(pmem=size)
    before = busy.queue()
    busy.restart()
    assert busy.queue() == before


@given(st.lists(st.integers(0, 100) | st.integers(0, 4) | st.integers(-9, -1), max_size=300))
def test_the_runs_agree_with_the_rule_applied_to_every_job(steps):
    """A negative step takes a job out."""
    order, plain = Order(Ageing(), 0), []
    for step in steps:
        if step >= 0:
            entry = Entry(0, None, "", "", Demand("user1", "main"), 0, step, 1, state="queued")
            place = next((i for i, (_, number) in enumerate(plain) if number > step), len(plain))
            plain[place:] = [(entry, step), *((job, number - 1) for job, number in plain[place:])]
            order.enter(entry)
        elif plain:
            order.jobs.remove(plain.pop(step % len(plain))[0])
        assert [(entry, order.ageing.priority(entry)) for entry in order.jobs] == plain
        assert len(order.ageing.starts) <= 101


def test_the_largest_job_is_skipped_exactly_100_times(busy):
    largest = busy.submit(exclusive=True)
    busy.submit(pmem=1, limit=1, tasks=150)
    assert busy.queue().index((largest, 0)) == 100
