import pytest

from engine.dpumanager import actions
from tests.jobs.machine import Machine

DPU = ("n1", 0)


@pytest.fixture
def machine():
    return Machine({"n1": 9}, {"n1": [64]}, jobs=3, slice_ms=1000)


def test_the_first_jobs_that_fit_take_turns(machine):
    ids = [machine.submit(pmem=8) for _ in range(4)]
    assert machine.states(*ids) == ["active", "swapped", "swapped", "queued"]
    assert "limit of 3 jobs" in machine.why(ids[3])
    turns = []
    for _ in range(4):
        machine.wait(machine.due - machine.time)
        turns.append(machine.states(*ids).index("active"))
    assert (turns, machine.time) == ([1, 2, 0, 1], 1004)


@pytest.mark.parametrize("jump", [-86_400, 86_400])
def test_a_jump_of_the_wall_clock_leaves_the_slices_as_they_are(machine, jump):
    ids = [machine.submit(pmem=8) for _ in range(2)]
    machine.clock_error = jump
    machine.wait(0.5)
    assert machine.states(*ids) == ["active", "swapped"]
    machine.wait(0.5)
    assert machine.states(*ids) == ["swapped", "active"]


def test_a_job_alone_is_never_stopped(machine):
    machine.submit(pmem=8)
    assert machine.due is None


def test_the_next_job_runs_only_once_the_last_is_quiet(machine):
    first, second = machine.submit(pmem=8), machine.submit(pmem=8)
    machine.prompt = False
    machine.wait(5)
    assert machine.states(first, second) == ["active", "swapped"]
    machine.keepers["n1"].obey()
    machine.hear("n1")
    assert machine.states(first, second) == ["swapped", "active"]


def test_an_exclusive_job_waits_for_the_head_and_is_then_alone(machine):
    first, alone = machine.submit(pmem=1), machine.submit(pmem=1, exclusive=True)
    behind = machine.submit(pmem=1)
    assert machine.states(alone, behind) == ["queued", "queued"]
    machine.end(first)
    assert machine.states(alone, behind) == ["active", "queued"]


def test_a_suspended_job_keeps_its_memory_and_misses_its_turns(machine):
    first, second, third = (machine.submit(pmem=32) for _ in range(3))
    machine.act(actions.suspend, first)
    machine.wait(5)
    assert machine.states(first, second, third) == ["suspended", "active", "queued"]
    machine.act(actions.resume, first)
    assert machine.states(first, second) == ["active", "swapped"]


def test_a_job_gives_the_dpu_up_and_gets_it_back_first(machine):
    first, second, third = (machine.submit(pmem=64) for _ in range(3))
    for wanted in (False, True):
        machine.keepers["n1"].wish(first, wanted)
        machine.step()
    assert machine.states(first, second) == ["swapped", "active"]
    machine.end(second)
    assert machine.states(first, third) == ["active", "queued"]


def test_swapped_jobs_get_their_turn_after_a_crash(machine):
    first, second = machine.submit(pmem=8), machine.submit(pmem=8)
    machine.wait(1)
    machine.restart()
    assert machine.states(first, second) == ["swapped", "active"]
    machine.wait(1)
    assert machine.states(first, second) == ["active", "swapped"]


def test_a_failed_reset_takes_the_dpu_out_of_service_until_one_works():
    machine = Machine({"n1": 9}, {"n1": [64]}, reset="wipe")
    first, second = machine.submit(pmem=64), machine.submit(pmem=64)
    machine.end(first)
    assert (machine.cleanings, machine.states(second)) == ([DPU], ["queued"])
    machine.manager.cleaned(DPU, "wipe exited 1", machine.now)
    machine.step()
    machine.restart()
    assert "out of service: wipe exited 1" in machine.why(second)
    assert machine.cleanings == [DPU, DPU]
    machine.manager.cleaned(DPU, "", machine.now)
    machine.step()
    assert machine.states(second) == ["active"]


def test_a_job_keeps_its_slot_while_its_dpu_is_reset():
    machine = Machine({"n1": 1}, {"n1": [64]}, reset="wipe")
    first, second, plain = machine.submit(pmem=64), machine.submit(pmem=64), machine.submit()
    machine.end(first)
    assert machine.states(second, plain) == ["queued", "queued"]
    assert "being reset" in machine.why(second)
