"""Three machines and three accounts, set up as docs/hosts.md says."""

import json
import shlex
import shutil
import subprocess

import pytest

from tests.remote.site import LAB_GROUP
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("machines")

DATABASE = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS {servers}
configuration_data PSE_SERVICEPORT 6666
configuration_data PSE_UPDATE_PERIOD 1
main PSE_MEMBERS h[1-3]
"""
SITE = "managers: [ops]\nhosts:\n  h[1-3]: {slots: 4}\n"
RANKS = r"""
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, sum;
    char host[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    gethostname(host, sizeof host);
    printf("rank %d on %s as %d sum %d\n", rank, host, getuid(), sum);
    return MPI_Finalize();
}
"""


def start(site, servers="h1", sharing=()):
    h1, h2, h3 = (site.machines[name] for name in ("h1", "h2", "h3"))
    h1.pse("init", h1.folder)
    (h1.folder / "cluster.db").write_text(DATABASE.format(servers=servers))
    (h1.folder / "site.yaml").write_text(SITE)
    h1.pse("up")
    for member in (h2, h3):
        if member.name in sharing:
            member.folder = h1.folder
            member.pse("up")
        else:
            h1.pse("host-key", member.name)
            member.pse("up", "--key", f"{member.name}.key")
    until(lambda: set(states(h1).values()) == {"up"})
    return h1, h2, h3


def states(machine):
    done = machine.attempt("pse", "hosts", "--json")
    return {host["name"]: host["state"] for host in json.loads(done.stdout or "[]")}


def head_seen_from(machine):
    daemons = json.loads(machine.attempt("pse", "status", "--json").stdout or "[]")
    return next((daemon["host"] for daemon in daemons if daemon["role"] == "head"), None)


def test_accounts_run_their_own_jobs_on_every_host(site):
    h1, h2, h3 = start(site)
    script = "hostname; id -un; id -G; pwd"
    first = h1.pse("submit", "-l", "nodes=h2", "--", "sh", "-c", script, user="user1")
    # On a member, commands find the head by themselves and log in there.
    second = h2.pse("submit", "-l", "nodes=h3", "--", "sh", "-c", script, user="user2")
    h1.pse("wait", first, second)

    home = site.root / "home"
    seen = h3.pse("log", first, user="user1").splitlines()
    assert seen == ["h2", "user1", f"61001 {LAB_GROUP}", f"{home}/user1"]
    assert h1.pse("log", second, user="ops").splitlines()[:3] == ["h3", "user2", "61002"]
    assert "belongs to user1" in h1.attempt("pse", "log", first, user="user2").stderr
    assert {event["user"] for event in h1.json("events")} >= {"user1", "user2"}

    refused = h2.attempt("pse", "drain", "h3", "--reason", "mine now", user="user1")
    assert (refused.returncode, states(h1)["h3"]) == (1, "up")
    h2.pse("drain", "h3", "--reason", "new fan", user="ops")
    assert states(h1)["h3"] == "drained"


def test_a_job_on_a_member_asks_as_its_owner_and_about_its_own_host_only(site):
    h1, _, _ = start(site)
    elsewhere = h1.pse("submit", "-l", "nodes=h3", "--", "sleep", "600", user="ops")
    script = f"pse submit -N child -- true; pse cancel {elsewhere}; pse drain h1 --reason no"
    job = h1.pse("submit", "-l", "nodes=h2", "--", "sh", "-c", script, user="ops")
    h1.attempt("pse", "wait", job)

    output = h1.pse("log", job)
    assert "reaches only the jobs there" in output
    assert "only a manager" in output
    assert [j["user"] for j in h1.json("mpq", "--all") if j["name"] == "child"] == ["ops"]


def test_following_a_job_from_a_member_outlasts_a_restart_of_the_head(site):
    h1, h2, _ = start(site)
    script = f"echo one; until [ -e {site.root}/end ]; do sleep 0.1; done; echo two"
    job = h1.pse("submit", "-l", "nodes=h3", "--", "sh", "-c", script)
    with subprocess.Popen(h2.command("pse", "log", "-f", job), stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline() == b"one\n"
        h1.kill_daemons()
        (site.root / "end").touch()
        h1.pse("up")
        assert follower.stdout.read() == b"two\n"


@pytest.mark.skipif(not shutil.which("mpicc"), reason="MPICH is not installed")
def test_an_mpi_job_spans_the_hosts(site):
    h1, _, _ = start(site)
    (site.root / "ranks.c").write_text(RANKS)
    h1.run("mpicc", "-o", site.root / "ranks", site.root / "ranks.c")
    command = ("pbsmpich", site.root / "ranks")
    job = h1.pse("submit", "-l", "nodes=h2+h3+h1", "--", *command, user="user1")
    h1.attempt("pse", "wait", job)

    assert sorted(h1.pse("log", job).splitlines()) == [
        f"rank {rank} on {host} as 61001 sum 3" for rank, host in enumerate(["h2", "h3", "h1"])
    ]


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_a_console_over_ssh_follows_output_and_outlives_the_head(site):
    h1, _, h3 = start(site)
    lines = site.root / "lines"
    lines.write_text("the first line\n")
    job = h1.pse("submit", "-N", "follow-me", "-l", "nodes=h2", "tail", "-f", lines, user="user1")

    def tmux(*arguments):
        return h3.run("tmux", "-S", site.root / "home/user1/tmux", *arguments, user="user1")

    def shows(text):
        return until(lambda: text in tmux("capture-pane", "-p"))

    console = ["pse-console", "--farm", f"ssh://h1{h1.folder}", "--view", "queue"]
    tmux("new-session", "-d", "-x", "160", "-y", "48", shlex.join(console))
    shows("follow-me")
    tmux("send-keys", "Enter")
    shows("the first line")
    h1.kill_daemons()
    shows("pse up")
    h1.pse("up")
    with lines.open("a") as file:
        file.write("the second line\n")
    shows("the second line")
    assert [j["state"] for j in h1.json("mpq") if j["id"] == job] == ["active"]


def test_commands_that_need_the_folder_run_there_over_ssh(site):
    h1, _, h3 = start(site)
    farm = f"ssh://root@h1:22{h1.folder}"
    assert [partition["name"] for partition in h3.json("--farm", farm, "lspart")] == ["main"]
    h3.pse("--farm", farm, "check")
    h3.pse("--farm", farm, "down")
    assert "start it with `pse up`" in h3.attempt("pse", "--farm", farm, "mpq").stderr
    h3.pse("--farm", farm, "up")
    assert h3.json("--farm", farm, "mpq") == []
    assert "Connection refused" in h3.attempt("pse", "--farm", "ssh://h1:23", "mpq").stderr


def test_kills_and_a_cut_link_lose_no_job_and_run_none_twice(site):
    h1, h2, h3 = start(site, servers="h1 h2", sharing=["h2"])
    runs = site.root / "runs"
    runs.mkdir()
    expected = {}

    def submit(stage):
        """A job on each host that ends when its stage does, and notes each start."""
        for host in ("h1", "h2", "h3"):
            code = len(expected) + 1
            script = (
                f"echo $PSE_JOB_ID >> {runs}/started; "
                f"until [ -e {runs}/{stage} ]; do sleep 0.1; done; exit {code}"
            )
            expected[h2.pse("submit", "-l", f"nodes={host}", "--", "sh", "-c", script)] = code
        started = runs / "started"
        until(lambda: started.exists() and len(started.read_text().split()) >= len(expected))

    def mended():
        until(lambda: list(states(h2).values()) == ["up"] * 3)

    for stage, machine in (("agent", h3), ("load-server", h2)):
        submit(stage)
        machine.kill_daemons()
        until(lambda machine=machine: states(h1)[machine.name] == "silent")
        (runs / stage).touch()
        machine.pse("up")
        mended()

    submit("head")
    h1.kill_daemons()
    (runs / "head").touch()
    until(lambda: head_seen_from(h3) == "h2")
    h1.pse("up")
    mended()
    assert head_seen_from(h1) == "h2"

    submit("link")
    h3.cut_off()
    until(lambda: states(h2)["h3"] == "silent")
    (runs / "link").touch()
    until(lambda: [job["hosts"] for job in h2.json("mpq")] == [["h3"]])
    h3.reconnect()
    until(lambda: h2.json("mpq") == [])

    assert {job["id"]: job["exit_code"] for job in h2.json("mpq", "--all")} == expected
    assert sorted((runs / "started").read_text().split()) == sorted(expected)


def test_a_load_server_with_a_folder_of_its_own_reports_load_but_never_takes_over(site):
    h1, h2, h3 = start(site, servers="h1 h2")
    h1.kill_daemons()

    until(lambda: states(h3) == {"h1": "silent", "h2": "up", "h3": "up"})
    assert "the head is down" in h2.attempt("mpq").stderr
    assert head_seen_from(h3) is None


def test_members_follow_the_heads_sensors_until_they_are_revoked(site):
    h1, h2, h3 = start(site)
    sensor = h1.folder / "sensors/ress.h2"
    document = "- resource: here\n  type: text\n  value: $(hostname)\n---"
    sensor.write_text(f'#!/bin/sh\necho "{document}"\nexec sleep 600\n')
    sensor.chmod(0o755)

    [resource] = until(lambda: h1.json("resources"))
    assert (resource["value"], resource["hosts"]) == ("h2", ["h2"])
    assert not (h3.folder / "sensors/ress.h2").exists()

    h1.pse("host-key", "--revoke", "h2")
    until(lambda: states(h1)["h2"] == "silent")
    until(lambda: "revoked" in h2.attempt("pse", "status").stdout)


def test_daemons_of_an_ordinary_user_serve_that_user_alone(site):
    h1 = site.machines["h1"]
    h1.folder = site.root / "home/user1/mine"
    h1.pse("init", h1.folder, user="user1")
    h1.pse("up", user="user1")

    assert "serve another user" in h1.attempt("mpq", user="user2").stderr
    job = h1.pse("submit", "--wait", "--", "id", "-un", user="user1").split()[0]
    assert h1.pse("log", job, user="user1") == "user1"
    assert subprocess.run(h1.command("pse", "submit", "--", "true")).returncode == 1
