"""Real sensors under real daemons."""

import os
import signal

import psutil
import pytest

from engine.model.resources import Resource, Sensor
from tests.sensors.scripts import AS_PRINTED, CLOCK, REPAIRED, echoes, number, steady
from tests.support.cluster import DATABASE, SITE, alive
from tests.support.waiting import until


def rows(cluster, kind):
    with cluster.client() as client:
        return {row.key: row for row in client.read(kind)}


def await_row(cluster, kind, key, condition=lambda row: True):
    return until(lambda: (row := rows(cluster, kind).get(key)) and condition(row) and row)


def test_the_manual_s_examples_and_edits_of_them(cluster, write_sensor):
    write_sensor("ress.master", CLOCK)
    write_sensor("ress.n2", AS_PRINTED)
    assert rows(cluster.up(), Sensor).keys() == {"ress.master@n1", "ress.n2@n2"}
    clock = await_row(cluster, Resource, "clksnd@master node01")
    assert 0 <= clock.value <= 60 and clock.direction == "increase"
    broken = await_row(cluster, Sensor, "ress.n2@n2", lambda row: row.state == "failed")
    assert "unexpected EOF" in "".join(broken.stderr) and "exited 2" in broken.error
    assert "ress.n2 on n2, failed" in cluster.run("resources").stderr

    write_sensor("ress.n2", REPAIRED)
    (cluster.folder.sensors / "ress.master").unlink()
    until(lambda: rows(cluster, Resource).keys() == {"gpu1@n2", "network@n2"})
    fields = ("name", "type", "value", "description", "hosts", "reserved", "stale", "release")
    assert [[row[field] for field in fields] for row in cluster.json("resources")] == [
        ["gpu1", "number", 0.8, "GPU utilization", ["n2"], 0, False, True],
        ["network", "text", "IB", "my network", ["n2"], 0, False, False],
    ]
    (cluster.folder.sensors / "ress.n2").chmod(0o777)
    await_row(cluster, Resource, "gpu1@n2", lambda row: row.stale)
    (sensor,) = cluster.json("resources", "--sensors")
    assert (sensor["state"], sensor["pid"]) == ("not run", None)


def test_bad_sensors_are_shown_as_such_and_disturb_nothing(cluster, write_sensor):
    bad = {
        "n1": (number("last", 1) + "\necho ---; echo gone >&2; exit 4", "failed", "exited 4: gone"),
        "n2": ("yes -- $'- resource: a\\n  type: tag\\n---'", "faulty", "floods"),
        "n3": ("cat /dev/zero", "faulty", "over 4 MB"),
        "n4": ("yes >&2", "faulty", "floods"),
        "n5": (steady("printf '\\377\\033[2J\\n'"), "faulty", "line 1"),
        "n6": (number("half", 1) + "\nsleep 9999", "starting", ""),
        "n7": (b"#!/no/such/shell\n", "failed", "#! line"),
    }
    for host, (body, *_) in bad.items():
        write_sensor(f"ress.{host}", body)
    cluster.up(DATABASE.replace("n1 n2", " ".join(bad)), SITE.replace("1-2", "1-7"))
    for host, (_, state, error) in bad.items():
        shown = lambda row, state=state, error=error: row.state == state and error in row.error  # noqa: E731
        await_row(cluster, Sensor, f"ress.{host}@{host}", shown)
    await_row(cluster, Resource, "last@n1", lambda row: row.stale)

    me = echoes("- resource: me", "  type: text", "  value: $PSE_HOST")
    write_sensor("ress.host", steady(me, echoes("  description: $CB_SERVERDIR")))
    for host in bad:
        row = await_row(cluster, Resource, f"me@{host}")
        assert (row.value, row.description) == (host, str(cluster.folder.sensors))
    assert "half@n6" not in rows(cluster, Resource)


FAMILY = (
    'sleep 9999 & child=$!; detached=$(setsid sleep 9999 >/dev/null 2>&1 & echo $!); trap "" TERM'
)
PIDS = echoes("- resource: pids", "  type: text", "  value: $$ $child $detached")


def family(cluster, write_sensor):
    write_sensor("ress.n1", steady(FAMILY, PIDS))
    pids = [int(pid) for pid in await_row(cluster.up(), Resource, "pids@n1").value.split()]
    assert len(pids) == 3 and all(map(alive, pids))
    return pids


@pytest.mark.parametrize("end", ["down", "kill the agent", "kill the sensor"])
def test_nothing_of_a_sensor_outlives_it_or_its_agent(cluster, write_sensor, end):
    pids = family(cluster, write_sensor)
    if end == "down":
        cluster.pse("down")
    elif end == "kill the agent":
        cluster.kill_head()
    else:
        os.kill(pids[0], signal.SIGKILL)
    until(lambda: not any(map(alive, pids)))


def test_a_killed_minder_takes_its_sensors_along_and_is_replaced(cluster, write_sensor):
    sensor, child, _ = family(cluster, write_sensor)
    psutil.Process(sensor).parent().kill()
    until(lambda: not alive(sensor) and not alive(child))
    await_row(cluster, Resource, "pids@n1", lambda r: not r.stale and str(sensor) not in r.value)


def test_sensor_test_shows_what_is_understood_and_what_is_wrong(cluster, write_sensor):
    good = cluster.json("sensor-test", write_sensor("good", REPAIRED), "--host", "n9")
    assert [(row["value"], row["hosts"]) for row in good] == [(0.8, ["n9"]), ("IB", ["n9"])]
    for body, options, message in [
        (AS_PRINTED, [], "unexpected EOF"),
        (steady(FAMILY, number("a", "lots")), [], "line 1, resource a: value: 'lots' is not a"),
        ("sleep 9999", ["--timeout", "0.1"], "does it hang"),
        ("yes", [], "over 4 MB"),
    ]:
        done = cluster.run("sensor-test", write_sensor("bad", body), *options)
        assert done.returncode == 1 and message in done.stderr
    until(lambda: not cluster.processes())


def test_a_job_submitted_at_once_gets_units_of_a_sensor_s_resource(cluster, write_sensor):
    write_sensor("ress.n2", steady(number("gpu", 4, "  assign: yes")))
    script = "#PBS -l ngpus=2 -W block=true\necho $PSE_HOST $PSE_ASSIGNED_GPU $PBS_JOBNAME"
    assert cluster.pse("log", cluster.up().pse("qsub", input=script)) == "n2 0,1 STDIN"
