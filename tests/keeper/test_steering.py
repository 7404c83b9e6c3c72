import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from engine.model.keeping import DpuWish, Ended, Noted, Stopped, Task
from tests.keeper.bench import HOST, gate, stopped
from tests.support.cluster import alive
from tests.support.waiting import eventually

# It has its own session, no parent, no environment, and is deaf to SIGTERM.
DETACH = "(env -i setsid sh -c 'trap \"\" TERM; echo $$ > detached; exec sleep 600' &)"
ON_DPU = Task("1", dpu=0)
EXAMPLES = Path(__file__).parents[2] / "examples" / "jobs"


async def test_steering_reaches_a_detached_process_and_no_stranger(bench):
    neighbour = await bench.start("exec sleep 600", "2")
    with subprocess.Popen(["sleep", "600"], env={"PSE_JOB_ID": "1"}) as stranger:
        try:
            first = await bench.start(f"{DETACH}; exec sleep 600", grace=0.1)
            detached = await bench.pid_in("detached")
            bench.steer("suspend")
            await bench.report(Stopped)
            pids = (first, detached, neighbour, stranger.pid)
            assert list(map(stopped, pids)) == [True, True, False, False]
            bench.steer("run")
            await eventually(lambda: not any(map(stopped, pids)))
            bench.steer("suspend")
            bench.steer("cancel")
            end = await bench.report(Ended)
            assert (end.cause, end.exit_code) == ("cancelled", 128 + signal.SIGTERM)
            assert list(map(alive, pids)) == [False, False, True, True]
        finally:
            stranger.kill()


async def test_nothing_outlives_a_job(bench):
    end = await bench.run(f"{DETACH}; until [ -s detached ]; do sleep 0.01; done", grace=0.1)
    assert (end.cause, end.exit_code) == ("exit", 0)
    assert not alive(await bench.pid_in("detached"))


async def test_a_cancelled_jobs_children_have_the_grace_time(bench):
    child = f"trap '{gate()}; echo saved; exit' TERM; echo ready; while :; do sleep 0.02; done"
    first = await bench.start(("sh", "-c", 'sh -c "$0" & wait', child), grace=600)
    await bench.printed("ready")
    bench.steer("cancel")
    await eventually(lambda: not alive(first))
    bench.open_gate()
    await bench.report(Ended)
    assert b"saved" in await bench.output()


async def test_the_limit_counts_only_active_time(bench):
    pid = await bench.start("echo ran; exec sleep 600", Task("1", swapped=True), limit=0.2)
    longer = await bench.run("exec sleep 600", "2", limit=0.4)
    assert (longer.cause, longer.exit_code) == ("limit", 128 + signal.SIGXCPU)
    assert stopped(pid)
    assert await bench.output() == b""
    bench.steer("run")
    assert (await bench.report(Ended)).cause == "limit"


async def test_a_job_that_ignores_its_signal_is_killed(bench):
    await bench.start("trap '' TERM; echo ready; sleep 600", grace=0.1)
    await bench.printed("ready")
    bench.steer("cancel")
    assert (await bench.report(Ended)).exit_code == 128 + signal.SIGKILL


async def test_a_job_that_hangs_on_starting_holds_up_no_other_and_can_be_cancelled(bench):
    shepherd = psutil.Process(await bench.start(gate(), "0")).parent()
    bench.open_gate()
    await bench.report(Ended, "0")
    shepherd.suspend()
    bench.launch("true", "1", grace=0.1)
    assert (await bench.run("true", "2")).exit_code == 0
    bench.steer("cancel")
    assert (await bench.report(Ended)).cause == "cancelled"
    assert not alive(shepherd.pid)


async def test_a_job_in_the_handshake_is_stopped_only_when_quiet(bench):
    job = (
        "pse-dpu join; pse-dpu over || echo joined; pse-dpu wait; pse-dpu over && echo told; "
        f"{gate()}; pse-dpu quiet; echo resumed"
    )
    pid = await bench.start(job, ON_DPU, grace=600)
    await bench.printed("joined")
    bench.steer("swap")
    await bench.printed("told")
    assert not bench.found(Stopped)
    bench.open_gate()
    await bench.report(Stopped)
    assert stopped(pid)
    assert await bench.output() == b"joined\ntold\n"
    bench.steer("run")
    assert (await bench.report(Ended)).exit_code == 0
    assert not bench.found(Noted)


async def test_a_job_that_is_never_quiet_is_stopped_after_the_grace(bench):
    pid = await bench.start("pse-dpu join; echo joined; exec sleep 600", ON_DPU, grace=0.1)
    await bench.printed("joined")
    bench.steer("swap")
    await bench.report(Stopped)
    assert stopped(pid)
    assert "without saying that it was quiet" in bench.found(Noted)[0].text


async def test_a_job_gives_its_dpu_up_and_asks_again(bench):
    pid = await bench.start(f"pse-dpu release; {gate()}; pse-dpu acquire; echo back", ON_DPU)
    assert not (await bench.report(DpuWish)).wanted
    bench.steer("swap")
    bench.open_gate()
    assert (await bench.report(DpuWish, count=2)).wanted
    await bench.report(Stopped)
    bench.steer("run")  # crossed the wish, so it grants nothing
    [held] = (await bench.join()).running
    assert (held.state, held.dpu, stopped(pid)) == ("swapped", "asking", True)
    bench.steer("load")
    bench.steer("run")
    await bench.report(Ended)
    assert await bench.output() == b"back\n"


@pytest.mark.parametrize("example", [(sys.executable, "polite.py"), ("sh", "polite.sh")])
async def test_the_examples_take_part(bench, example):
    command = (example[0], EXAMPLES / example[1], "2")
    await bench.start(command, ON_DPU, grace=600)
    await bench.report(DpuWish, count=2)
    bench.steer("load")
    bench.steer("run")
    assert (await bench.report(Ended)).exit_code == 0
    assert (await bench.run(command, "2")).exit_code == 0  # without a DPU
    assert await bench.output("1") == await bench.output("2") != b""


async def test_without_a_head_one_swapped_job_of_each_dpu_runs(bench):
    dpus = {"1": 0, "2": 0, "3": 1, "4": 1, "5": 2}
    pids = [
        await bench.start(("sleep", "600"), Task(id, dpu=dpu, swapped=id != "4"))
        for id, dpu in dpus.items()
    ]
    bench.steer("suspend", "5")
    bench.agent.head.leave(HOST)
    states = [held.state for held in (await bench.join()).running]
    assert states == ["active", "swapped", "swapped", "active", "suspended"]
    assert list(map(stopped, pids)) == [False, True, True, False, True]
