"""The console on the real engine. An operator's daily errands take at most six keys each."""

import getpass

import pytest

from console.actions import ACTIONS
from engine.farm import FolderFarm
from engine.model.hooks import Hook, ImportHook
from engine.model.hosts import Drain, Host
from engine.model.job_requests import Submit
from engine.model.jobs import Job
from engine.model.manage import Assignment, ManageHook
from engine.model.session import Event
from tests.support.cluster import DATABASE
from tests.support.waiting import until

MOST_KEYS = 6


@pytest.fixture
def screen(cluster, open_console):
    cluster.write(DATABASE + f"main PSE_USERS {getpass.getuser()} !user2\n")
    return open_console(FolderFarm(cluster.folder)).wait("2/2 hosts")


@pytest.fixture
def client(cluster, screen):
    with cluster.client() as client:
        yield client


def submit(client, name, script="sleep 600", **options):
    login = client.login()
    command = (b"sh", b"-c", script.encode())
    return client.call(Submit(command, login.folder, login.environment, name=name, **options))


def test_learning_why_a_job_waits_and_going_to_its_blocker(screen, client):
    first = submit(client, "first")
    submit(client, "second", after=(first,))
    screen.move_to("second").press("w").wait(f"Go to job {first}").press("enter")
    screen.wait(f"Job {first}")
    assert screen.pressed <= MOST_KEYS


def test_reaching_the_worst_host(screen, client):
    client.call(Drain("n2", "bad disk"))
    screen.wait("n2 drained").press("W").wait("Host n2").wait("bad disk")
    assert screen.pressed <= MOST_KEYS


def test_following_a_jobs_output(screen, client, tmp_path):
    go = tmp_path / "go"
    submit(client, "talker", f"echo one; until test -e {go}; do sleep .1; done; echo two")
    screen.move_to("talker").press("o").wait(" one ")
    go.touch()
    screen.wait(" two ")
    assert screen.pressed <= MOST_KEYS


def test_cancelling_200_jobs_by_filter(screen, client):
    for number in range(201):
        submit(client, "sweep" if number else "keeper", hold=True)
    screen.wait("201 waiting").press("/").type("sweep").press("enter", "*", "c")
    screen.wait("Cancel these 200 jobs?").press("y").wait("200 cancelled")
    assert screen.pressed <= MOST_KEYS
    assert [job.name for job in client.read(Job) if job.state != "cancelled"] == ["keeper"]


def test_draining_a_host(screen, client):
    submit(client, "filler", nodes="2:ppn=2", limit=600)
    screen.wait("1 running").press("3").move_to("n2").press("d").wait("filler").wait("Empty by")
    screen.type("new disk").press("enter").wait("drained host n2")
    assert screen.pressed <= MOST_KEYS
    assert [(h.name, h.reason) for h in client.read(Host) if h.drained] == [("n2", "new disk")]
    screen.wait("1/2 hosts").press("u").wait("2/2 hosts")


def test_learning_whether_a_user_may_use_a_partition(screen):
    screen.press("4").move_to("main").press("a").type("user2").wait("denied: user2")
    assert "cluster.db:5" in screen.text
    assert screen.pressed <= MOST_KEYS


def test_disabling_a_failing_hook_and_reading_its_traceback(screen, client):
    settings = (Assignment("event", "periodic"), Assignment("freq", "1"))
    client.call(ManageHook("create", "broken", settings))
    client.call(ImportHook("broken", b"import pbs\n{}['walltime']\n"))
    screen.wait("hook broken failed").press("6").move_to("broken").press("e").wait("○ off")
    screen.press("t").wait("Traceback").wait("KeyError: 'walltime'")
    assert screen.pressed <= MOST_KEYS
    assert not client.read(Hook)[0].enabled


def test_a_job_submitted_in_the_form_runs(screen):
    screen.press("s").type("echo $((6 * 7))th").wait("would be accepted").press("enter")
    screen.wait("submitted job").move_to("done").press("enter").wait("42th")


def test_read_only_offers_no_change_and_makes_none(cluster, client, open_console):
    submit(client, "waiter", hold=True)
    client.call(ManageHook("create", "quiet"))
    before = client.read(Event)
    screen = open_console(FolderFarm(cluster.folder), read_only=True).wait("waiter").wait("quiet")
    assert "read-only" in screen.text
    for view in "2346":
        for action in ACTIONS.values():
            if action.id not in ("export", "theme"):
                screen.press(view, action.keys.split()[0], "y", "enter", "escape")
    assert client.read(Event) == before


def test_the_link_is_mended_when_the_daemons_are_back(cluster, open_console):
    screen = open_console(FolderFarm(cluster.up().folder)).wait("2/2 hosts")
    cluster.kill_head()
    assert "n1" in screen.wait("link lost").wait("pse up").text
    cluster.up()
    until(lambda: "head up" in screen.text)
