"""The hooks in examples/hooks."""

from pathlib import Path

import pytest

from engine.model.base import Refusal
from engine.model.hooks import ImportHook, RunHook
from engine.model.hosts import Drain
from engine.model.job_requests import Alter, Cancel
from engine.model.resources import Resource
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples" / "hooks"


async def install(lab, file, event="periodic"):
    await lab.hook("", event=event)
    await lab.ask(ImportHook("h1", (EXAMPLES / file).read_bytes()))


async def run(lab):
    report = await lab.ask(RunHook("h1"))
    assert (report.run.outcome, report.run.message) == ("accepted", ""), report.traceback


async def test_drain_on_sensor(lab):
    await install(lab, "drain_on_sensor.py")
    await lab.ask(ImportHook("h1", b'{"resource": "heat"}', config=True, suffix=".json"))
    await lab.ask(Drain("n2", "a new fan"))
    await run(lab)
    for value, stale, reason in [
        (80, False, ""),
        (99, True, ""),
        (90.5, False, "hook h1: heat is 90.5"),
        (80, False, "hook h1: heat is 90.5"),
        (70, False, ""),
    ]:
        pool = Resource("heat", "number", value, ("n1", "n2"), source="ress.heat@n1", stale=stale)
        lab.tables.resources.put(pool)
        await run(lab)
        hosts = [(host.drained, host.reason) for host in lab.tables.hosts.rows.values()]
        assert hosts == [(bool(reason), reason), (True, "a new fan")]


async def test_time_limit(lab):
    await install(lab, "time_limit.py", "queuejob,modifyjob")
    ids = [await lab.submit(hold=True, limit=limit) for limit in (None, 86_400)]
    for asking in (lab.submit(limit=86_401), lab.ask(Alter(("1",), limit=86_401))):
        with pytest.raises(Refusal, match="24:00:01 is above this site's 24:00:00"):
            await asking
    await lab.ask(Alter(("2",), name="renamed"))
    assert [lab.tables.jobs.rows[id].limit for id in ids] == [3600, 86_400]


async def test_nodes_on_demand(lab):
    await install(lab, "nodes_on_demand.py")
    ids = tuple([await lab.submit("sleep 600", nodes="1:ppn=2") for _ in range(3)])
    await lab.reaches(ids[1], "active")
    await run(lab)
    assert (await lab.reaches(ids[2], "active")).hosts == ("spare1",)
    await run(lab)
    assert list(lab.tables.hosts.rows) == ["n1", "n2", "spare1"]
    await lab.ask(Cancel(ids))
    await eventually(lambda: not lab.tables.hosts.rows["spare1"].slots_used)
    await run(lab)
    assert list(lab.tables.hosts.rows) == ["n1", "n2"]
