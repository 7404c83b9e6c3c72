import grp
import json
import os
import pwd

from engine.cli.main import main
from engine.model.partitions import Partition
from engine.model.session import Finding
from tests.config.samples import HEAD, MANUAL
from tests.support.waiting import until


def test_check_lspart_and_access_need_no_daemon(cluster):
    cluster.write(MANUAL + "block PSE_MEMBERS mach1\n", "")
    assert cluster.pse("check").startswith("cluster.db:16: warning: ")
    rows = cluster.json("lspart")
    assert [row["name"] for row in rows] == ["compute", "FAST1", "FAST2"]
    assert (rows[1]["members"], rows[1]["users"]) == (["mach1", "mach2"], ["!field"])
    assert "takes no jobs" in cluster.pse("lspart", "--all")
    assert "cluster.db:12 (FAST1)" in cluster.pse("lspart", "-v", "FAST1")
    assert cluster.pse("access", "user2", "FAST1", "--groups", "a,users").startswith("allowed")
    for user, partition, rule in (("field", "FAST1", "db:16"), ("user2", "block", "no jobs")):
        denied = cluster.run("access", user, partition, "--groups", "users")
        assert denied.returncode == 1 and rule in denied.stdout
    assert not cluster.folder.state.exists()


def test_the_primary_group_counts(cluster):
    me = pwd.getpwuid(os.getuid())
    cluster.write(f"{HEAD}main PSE_GROUPS !{grp.getgrgid(me.pw_gid).gr_name}")
    assert "is denied" in cluster.run("access", me.pw_name, "main").stdout


def test_broken_files_stop_the_commands_with_their_place(cluster):
    cluster.write(HEAD + "main PSE_USER !x", "hosts: [")
    checked = cluster.run("check")
    assert checked.returncode == 1 and not checked.stderr
    assert [line.split()[0] for line in checked.stdout.splitlines()] == [
        "cluster.db:5:",
        "site.yaml:1:",
    ]
    for command in ("lspart", "up"):
        done = cluster.run(command)
        assert done.returncode == 1 and checked.stdout in done.stderr
        assert "Traceback" not in done.stderr


def test_lspart_does_not_start_the_personal_cluster(monkeypatch, tmp_path, capfd):
    monkeypatch.setattr("engine.farm._configured", lambda: None)
    assert main(["lspart", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)[0]["name"] == "main"
    assert not list(tmp_path.rglob("head.lock"))


def test_a_live_cluster_takes_a_good_edit_and_outlasts_a_broken_one(cluster):
    with cluster.up().client() as client:
        assert [host["state"] for host in cluster.json("hosts")] == ["up", "up"]
        cluster.write(HEAD + "main PSE_USERS !x")
        until(lambda: client.read(Partition)[0].users == ("!x",))
        cluster.write(HEAD + "main PSE_USER !x")
        until(lambda: any(finding.severity == "error" for finding in client.read(Finding)))
    assert cluster.json("lspart")[0]["users"] == ["!x"]
    assert "cluster.db:5 (main)" in cluster.run("access", "x", "main").stdout
    assert cluster.pse("hosts", "n2").splitlines()[1].split()[:2] == ["n2", "up"]
