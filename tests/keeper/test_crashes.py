import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from engine.keeper.journal import Journal
from engine.keeper.slate import Order, Slate
from engine.model.keeping import Ended, Forget, Noted, Stopped, Task
from tests.keeper.bench import HOST, gate, stopped
from tests.support.cluster import alive
from tests.support.waiting import eventually


async def kill(*processes):
    for process in processes:
        process.suspend()  # so that none sees another die
    for process in processes:
        process.kill()
    await eventually(lambda: not any(alive(process.pid) for process in processes))


async def test_jobs_outlive_the_daemon_and_the_keeper_leaves_after_them(bench):
    ledger, keeper = bench.holdings.ledger, bench.keeper()
    await bench.start(f"{gate()}; exit 7", Task("1", lane="a"))
    bench.launch("touch started", Task("2", lane="a"), standby=True)
    await bench.down()
    assert [held.id for held in (await bench.up()).running] == ["1"]
    await bench.down()
    bench.open_gate()
    await eventually(lambda: not alive(keeper.pid))
    holdings = await bench.up()
    assert (holdings.ledger, holdings.running) == (ledger, ())
    assert [(end.id, end.exit_code) for end in holdings.ended] == [("1", 7)]
    assert not (bench.work / "started").exists()
    bench.tell(Forget(HOST, (("1", 0),)))
    assert (await bench.join()).ended == ()


async def test_a_new_keeper_takes_the_jobs_over(bench):
    before = bench.holdings
    meanwhile = await bench.start(f"{gate()}; exit 7", "1")
    running = await bench.start(f"{gate('later')}; exit 8", "2")
    suspended = await bench.start(("sleep", "600"), "3")
    bench.steer("suspend", "3")
    await bench.report(Stopped, "3")
    shepherd = psutil.Process(meanwhile).ppid()
    await bench.down()
    await kill(bench.keeper())
    bench.open_gate()
    await eventually(lambda: not alive(shepherd))
    holdings = await bench.up()
    assert holdings.ledger == before.ledger
    assert [(end.id, end.exit_code) for end in holdings.ended] == [("1", 7)]
    held = {(held.pid, held.state) for held in holdings.running}
    assert held == {(running, "active"), (suspended, "suspended")}
    assert stopped(suspended)
    bench.open_gate("later")
    bench.steer("cancel", "3")
    assert (await bench.report(Ended, "2")).exit_code == 8
    assert (await bench.report(Ended, "3")).cause == "cancelled"


async def test_a_job_whose_shepherd_is_killed_keeps_its_exit_code_and_is_cleared_up(bench):
    pid = await bench.start(f"(setsid sleep 600 & echo $! > detached); {gate()}; exit 7")
    detached = await bench.pid_in("detached")
    await kill(psutil.Process(pid).parent())
    assert [held.pid for held in (await bench.join()).running] == [pid]
    bench.open_gate()
    assert (await bench.report(Ended)).exit_code == 7
    assert not alive(detached)


async def test_with_keeper_and_shepherd_killed_a_job_is_watched_until_it_is_gone(bench):
    before, pid = bench.holdings, await bench.start(f"sleep 600 & echo $! > child; {gate()}")
    child = await bench.pid_in("child")
    await kill(bench.keeper(), psutil.Process(pid).parent())
    await eventually(lambda: bench.holdings.session != before.session)
    assert [(held.pid, held.state) for held in bench.holdings.running] == [(pid, "active")]
    bench.open_gate()
    end = await bench.report(Ended)
    assert (end.cause, end.exit_code, alive(child)) == ("lost", None, False)


async def test_an_order_that_was_written_but_not_given_never_began(bench):
    shepherd = psutil.Process(await bench.start(("sleep", "600"), "0")).parent()
    keeper = bench.keeper()
    [path] = (bench.agent.home / "keeper" / "slates").iterdir()
    slate = Slate(path)
    bench.steer("cancel", "0")
    await bench.report(Ended, "0")
    keeper.suspend()
    await bench.down()
    slate.begin(Order(HOST, bench.program("true"), Task("1")), slate.tending())
    slate.close(keep=True)
    await kill(keeper)
    await eventually(lambda: not alive(shepherd.pid))
    holdings = await bench.up()
    assert (holdings.running, [end.id for end in holdings.ended]) == ((), ["0"])


async def test_after_a_reboot_a_pid_means_nothing(bench):
    pid = await bench.start(("sleep", "600"))
    await bench.down()
    await kill(bench.keeper())
    [path] = (bench.agent.home / "keeper" / "slates").iterdir()
    slate = Slate(path)
    tending = slate.tending()
    tending.boot = "an earlier one"
    slate.write(tending)
    slate.close(keep=True)
    holdings = await bench.up()
    assert (holdings.running, [end.cause for end in holdings.ended]) == ((), ["lost"])
    assert alive(pid)


def ledger_after_a_reboot(bench, monkeypatch):
    boot, copy = bench.work / "boot_id", bench.work / "journal"
    boot.write_text("a later one")
    shutil.copy(bench.agent.home / "keeper" / "journal", copy)
    monkeypatch.setattr("engine.keeper.journal.BOOT_ID", boot)
    return Journal(copy).ledger


@pytest.mark.parametrize("stopped_first", ["agent", "link", "keeper"])
async def test_a_reboot_leaves_doubt_only_while_jobs_can_start(bench, monkeypatch, stopped_first):
    ledger = bench.holdings.ledger
    await bench.start(gate(), Task("1", lane="a"))
    assert ledger_after_a_reboot(bench, monkeypatch) != ledger
    if stopped_first == "agent":
        await bench.down()
    elif stopped_first == "link":
        bench.agent.head.leave(HOST)
    else:
        bench.keeper().terminate()
    await eventually(lambda: ledger_after_a_reboot(bench, monkeypatch) == ledger)
    holdings = await (bench.up() if stopped_first == "agent" else bench.join())
    assert (holdings.ledger, [held.id for held in holdings.running]) == (ledger, ["1"])
    await bench.run("true", "2")
    assert ledger_after_a_reboot(bench, monkeypatch) != ledger


async def test_the_keeper_leaves_when_its_folder_is_gone(bench):
    pid, keeper = await bench.start(("sleep", "600"), Task("1", swapped=True)), bench.keeper()
    shutil.rmtree(bench.folder.root)
    await eventually(lambda: not alive(keeper.pid))
    assert not stopped(pid)
    os.kill(pid, signal.SIGKILL)


async def test_a_job_waits_while_it_cannot_be_recorded(bench):
    keeper = bench.keeper()
    limits = keeper.rlimit(psutil.RLIMIT_FSIZE)
    keeper.rlimit(psutil.RLIMIT_FSIZE, (1000, limits[1]))
    bench.launch("echo once")
    assert "had to wait" in (await bench.report(Noted)).text
    keeper.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert (await bench.report(Ended)).exit_code == 0
    assert await bench.output() == b"once\n"


@pytest.mark.parametrize("cut", [1, 20])
def test_a_journal_line_that_was_cut_short_spoils_no_other(tmp_path, cut):
    path = Path(tmp_path, "journal")
    first = Journal(path)
    for id in "12":
        first.add(HOST, Ended(id, 0, "exit", 1.0, 0))
    path.write_bytes(path.read_bytes()[:-cut])
    Journal(path).add(HOST, Ended("3", 0, "exit", 1.0, 0))
    last = Journal(path)
    assert ([end.id for end in last.ends.values()], last.ledger) == (["1", "3"], first.ledger)
    path.unlink()
    assert Journal(path).ledger != first.ledger
