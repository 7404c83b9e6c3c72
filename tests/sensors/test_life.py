"""Pacing and restarts, with the time passed in."""

import os
import struct
from types import SimpleNamespace

import pytest

from engine.sensors import life, trust
from engine.sensors.life import Life
from engine.sensors.output import FLOOD_BYTES, Output
from tests.sensors.scripts import number, steady
from tests.support.waiting import until


def test_close_updates_are_merged_and_the_latest_wins():
    output = Output(0)
    output.feed(b"one\n---\n", 0, 0)
    assert output.take(0) == b"one\n"
    output.feed(b"two\n---\nthree\n---\nhalf\n", 0, 1)
    assert [output.take(now) for now in (4.9, 5, 99)] == [None, b"three\n", None]


def test_an_empty_document_counts_unless_it_only_opens_the_next():
    output = Output(0)
    output.feed(b"---\none\n---\n---\ntw", 0, 0)
    assert [output.take(now) for now in (0, 9)] == [b"one\n", None]
    output.feed(b"o\n---\n---\n", 0, 10)
    assert [output.take(now) for now in (10, 15, 99)] == [b"two\n", b"", None]


def test_sleeping_for_hours_is_no_hang_but_stopping_halfway_is():
    output = Output(0)
    assert output.complaint(29) == "" and "hangs" in output.complaint(30)
    output.feed(b"one\n---\n", 0, 31)
    assert output.complaint(9_000) == ""
    output.feed(b"half\n", 0, 9_000)
    assert "hangs" in output.complaint(9_030)


def test_a_flood_is_not_read_until_the_next_period():
    output = Output(0)
    output.feed(b"one\n---\n", FLOOD_BYTES + 1, 0)
    assert output.paused
    output.tick(5)
    assert not output.paused and "floods" in output.complaint(5)
    output.tick(10)
    assert output.complaint(10) == ""


def report_with(sensor, state, now):
    return until(lambda: (report := sensor.step(now)) and report.sensor.state == state and report)


def test_restarts_back_off(write_sensor):
    sensor, now = Life(write_sensor("ress.host", "echo oops >&2; exit 3"), "n1"), 0
    for wait in (1, 2, 4, 8, 16, 32, 60, 60):
        sensor.step(now)
        assert sensor.process
        until(lambda now=now: [sensor.step(now), not sensor.process][1])
        sensor.step(now + wait - 0.1)
        assert not sensor.process
        now += wait
    row = (sensor.step(now) or sensor.step(now + life.REPORT_PERIOD)).sensor
    sensor.close()
    assert (row.state, row.error, row.restarts) == ("failed", "exited 3: oops", 8)


def test_nonsense_after_a_good_document_makes_it_stale(write_sensor, tmp_path):
    wait = f"echo ---; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    sensor = Life(write_sensor("ress.host", steady(number("a", 1), wait, "echo what")), "n1")
    assert not report_with(sensor, "ok", 0).stale
    (tmp_path / "go").touch()
    report = report_with(sensor, "faulty", 5)
    sensor.close()
    assert report.stale and report.resources is None and "'what'" in report.sensor.error


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.partition("\n")[2],
        lambda text: text.replace("echo ---", "printf -- ---"),
    ],
)
def test_scripts_as_people_save_them(write_sensor, save):
    path = write_sensor("ress.host", save(f"#!/bin/sh\n{steady(number('a', 7))}").encode())
    sensor = Life(path, "n1")
    report = report_with(sensor, "ok", 0)
    sensor.close()
    assert [resource.value for resource in report.resources] == [7]


@pytest.mark.parametrize(
    ("mode", "folder_mode", "above_mode", "message"),
    [
        (0o644, 0o755, 0o755, "not executable; chmod +x"),
        (0o757, 0o755, 0o755, "others may write to it"),
        (0o755, 0o1777, 0o755, "others may write to its folder"),
        (0o755, 0o755, 0o777, "lab; chmod go-w"),
    ],
)
def test_what_others_could_change_is_not_run(write_sensor, mode, folder_mode, above_mode, message):
    path = write_sensor("ress.host", "true")
    assert trust.objection(path) == ""
    for step, step_mode in zip(
        (path, *path.parents), (mode, folder_mode, above_mode), strict=False
    ):
        step.chmod(step_mode)
    assert message in trust.objection(path)


@pytest.mark.parametrize(
    ("group", "members", "also_primary", "trusted"),
    [
        ("user1", [], False, True),
        ("user1", ["user1"], False, True),
        ("user1", ["user2"], False, False),
        ("user1", [], True, False),
        ("users", [], False, False),
    ],
)
def test_a_group_may_write_only_if_it_is_the_owner_s_alone(
    write_sensor, monkeypatch, request, group, members, also_primary, trusted
):
    path = write_sensor("ress.host", "true")
    path.chmod(0o775)
    uid, gid = path.stat().st_uid, path.stat().st_gid
    owner = SimpleNamespace(pw_name="user1", pw_uid=uid, pw_gid=gid)
    other = SimpleNamespace(pw_uid=uid + 1, pw_gid=gid if also_primary else gid + 1)
    accounts = SimpleNamespace(getpwuid=lambda uid: owner, getpwall=lambda: [owner, other])
    groups = SimpleNamespace(getgrgid=lambda gid: SimpleNamespace(gr_name=group, gr_mem=members))
    monkeypatch.setattr(trust, "pwd", accounts)
    monkeypatch.setattr(trust, "grp", groups)
    trust._private_group.cache_clear()
    request.addfinalizer(trust._private_group.cache_clear)
    assert (trust.objection(path) == "") == trusted


def test_an_access_list_that_lets_another_write_is_seen(write_sensor):
    path = write_sensor("ress.host", "true")
    # As `setfacl -m u:4321:rwx` stores it: owner, that user, group, mask and others.
    entries = [(1, 7, -1), (2, 7, 4321), (4, 5, -1), (16, 7, -1), (32, 5, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, trust.ACCESS_LIST, acl)
    except OSError:
        pytest.skip("needs a file system with access lists")
    assert "others may write to it" in trust.objection(path)


def test_a_link_is_judged_by_where_it_leads(write_sensor, tmp_path):
    (tmp_path / "open").mkdir()
    link = write_sensor("ress.host", "true")
    link.symlink_to(link.rename(tmp_path / "open" / "real"))
    assert trust.objection(link) == ""
    (tmp_path / "open").chmod(0o777)
    assert "others may write to" in trust.objection(link)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to give a file away")
def test_another_user_s_file_or_folder_is_not_run(write_sensor):
    path = write_sensor("ress.host", "true")
    for step in (path.parent, path):
        os.chown(step, 4321, 4321)
        assert f"{step} belongs to another user" in trust.objection(path)
