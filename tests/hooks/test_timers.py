"""When periodic hooks run."""

from engine.model.manage import ManageHook
from tests.support.waiting import eventually


def due_in(lab, name="h1"):
    next_run = lab.tables.hooks.rows[name].next_run
    return next_run and next_run - lab.clock.time()


async def starts(lab, count):
    return [report.run.started - lab.clock.epoch for report in await lab.runs(count)]


async def idle(lab):
    await eventually(lambda: not lab.tables.hooks.rows["h1"].running)


async def test_it_runs_every_120_seconds_by_default_even_after_a_rejection(lab):
    await lab.hook("e.reject()")
    await lab.clock.advance(119)
    assert not lab.tables.hooks.rows["h1"].running
    await lab.clock.advance(1)
    await lab.runs(1)
    await lab.clock.advance(120)
    assert await starts(lab, 2) == [120, 240]
    assert lab.tables.hooks.rows["h1"].recent == ("rejected", "rejected")


async def test_enabling_importing_and_freq_restart_the_timer_but_alarm_does_not(lab):
    await lab.hook("", freq=4)
    for change in (lambda: lab.set(freq=4), lambda: lab.set(enabled="true"), lambda: lab.load("")):
        await lab.clock.advance(2)
        await change()
        assert due_in(lab) == 4
    await lab.clock.advance(2)
    await lab.set(alarm=10)
    await lab.clock.advance(2)
    assert await starts(lab, 1) == [10]


async def test_it_has_a_timer_only_while_it_is_enabled_imported_and_periodic(lab):
    await lab.ask(ManageHook("create", "h1"))
    await lab.set(event="periodic", freq=5)
    assert due_in(lab) is None
    assert "no script" in lab.tables.hooks.rows["h1"].warning
    await lab.load("")
    assert (due_in(lab), lab.tables.hooks.rows["h1"].warning) == (5, "")
    for off, on in [
        ({"enabled": "false"}, {"enabled": "true"}),
        ({"event": "queuejob"}, {"event": "periodic", "freq": 5}),
    ]:
        await lab.set(**off)
        await lab.clock.advance(20)
        assert due_in(lab) is None
        await lab.set(**on)
        assert due_in(lab) == 5
    await lab.ask(ManageHook("delete", "h1"))
    await lab.clock.advance(20)
    assert not any("failed" in line for line in lab.log())
    assert await lab.runs(0) == []


async def test_a_tick_that_finds_it_running_is_skipped(lab):
    wait, release = lab.gate()
    await lab.hook(wait, freq=6)
    await lab.clock.advance(6)
    await lab.clock.advance(20)
    assert lab.tables.hooks.rows["h1"].running
    release()
    await idle(lab)
    await lab.clock.advance(4)
    assert await starts(lab, 2) == [6, 30]
    assert [report.run.outcome for report in await lab.runs(2)] == ["accepted"] * 2


async def test_a_head_that_starts_waits_one_freq_and_remembers_the_runs(lab):
    await lab.hook("", freq=5)
    await lab.clock.advance(5)
    await lab.runs(1)
    await lab.clock.advance(3)
    await lab.start()
    assert (due_in(lab), lab.tables.hooks.rows["h1"].recent) == (5, ("accepted",))
    await lab.clock.advance(5)
    assert await starts(lab, 2) == [5, 13]


async def test_a_jump_of_the_wall_clock_moves_no_tick(lab):
    await lab.hook("", freq=5)
    lab.clock.epoch -= 3600
    await lab.clock.advance(5)
    assert await starts(lab, 1) == [5]
