import pytest

from engine.dpumanager.lanes import DEPTH, STALLED
from tests.jobs.machine import Machine


@pytest.fixture
def machine():
    """Job 1_2 runs on n1, and the next ones stand by there."""
    machine = Machine({"n1": 1, "n2": 99}, partitions={"one": ("n1",)})
    machine.submit(tasks=200, partition="one")
    machine.end("1_1")
    assert len(machine.keepers["n1"].standby) == DEPTH
    return machine


def test_brief_jobs_follow_each_other_without_the_head(machine):
    for task in range(2, 50):
        machine.keepers["n1"].end(f"1_{task}")
    machine.step()
    assert machine.begun == [f"1_{task}" for task in range(1, 51)]
    assert machine.states("1_49", "1_50", "1_51") == ["done", "active", "queued"]


def test_a_job_that_goes_first_has_them_taken_back(machine):
    urgent = machine.submit("n1")
    machine.end("1_2")
    assert machine.begun[-1] == urgent


def test_a_lane_that_stops_moving_is_taken_back(machine):
    machine.wait(STALLED)
    assert not machine.keepers["n1"].standby
    machine.end("1_2")
    assert (machine.begun[-1], machine.keepers["n1"].standby) == ("1_3", {})


def test_a_free_host_gets_the_jobs_that_stand_by_elsewhere():
    machine = Machine({"n1": 1, "n2": 1})
    machine.submit(tasks=6)
    machine.end("1_1")
    machine.end("1_2")
    assert machine.jobs["1_4"].host == "n2"


def test_no_job_takes_a_slot_from_those_that_are_being_taken_back():
    machine = Machine({"n1": 1})
    machine.submit(tasks=3)
    machine.submit(user="user2")
    machine.end("1_1")
    machine.prompt = False
    machine.wait(STALLED)
    keeper = machine.keepers["n1"]
    keeper.obey()
    answer = keeper.news.pop()  # to the recall; it is slower than the next end
    keeper.end("1_2")
    machine.hear("n1")
    keeper.news.append(answer)
    machine.prompt = True
    machine.step()
    assert machine.begun == ["1_1", "1_2", "1_3"]


def test_a_host_that_loses_slots_does_not_go_on_filling_them():
    machine = Machine({"n1": 3})
    machine.submit(tasks=200)
    machine.end("1_1")
    machine.amend("n1", slots=1)
    for id in ("1_2", "1_3"):
        machine.end(id)
    assert list(machine.keepers["n1"].running) == ["1_4"]


def test_after_a_reboot_what_may_have_run_does_not_run_again(machine):
    machine.keepers["n1"].end("1_2")
    machine.keepers["n1"].__init__(machine, "n1")
    machine.keepers["n1"].boots = 1
    machine.restart()
    assert machine.states("1_3") == ["failed"]
    assert "may have run" in machine.why("1_3")
    assert len(machine.begun) == len(set(machine.begun))
