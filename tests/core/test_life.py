"""Making, finding, starting, stopping and copying a cluster."""

import json
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from engine import farm
from engine.cli.main import COMMANDS, main
from engine.model.folder import Folder
from engine.model.machine import this_host
from tests.support.cluster import BIN, Cluster, alive, of_module


def test_up_status_and_down(cluster):
    refused = cluster.run("mpq")
    assert (refused.returncode, "pse up" in refused.stderr) == (1, True)
    pid = cluster.up().head_pid()
    assert cluster.up().head_pid() == pid

    cluster.pse("down")
    assert not alive(pid)
    assert cluster.run("status").returncode == 1
    assert cluster.up().head_pid() != pid


def test_a_folder_deeper_than_a_socket_address_works(tmp_path):
    cluster = Cluster(tmp_path / ("deep and spaced " * 9))
    try:
        job = cluster.up().pse("submit", "--", "echo", "here")
        cluster.pse("wait")
        assert cluster.pse("log", job) == "here"
    finally:
        cluster.destroy()


def test_init_makes_a_clean_folder_and_overwrites_none(cluster, tmp_path):
    cluster.pse("init", tmp_path / "new")
    assert cluster.run("check", "--farm", tmp_path / "new").returncode == 0

    before = cluster.folder.database.read_text()
    assert cluster.run("init", cluster.folder.root).returncode == 1
    assert cluster.folder.database.read_text() == before


def test_the_personal_cluster_starts_once_however_many_ask(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(farm, "_configured", lambda: None)
    cluster.folder = Folder(tmp_path / "state/pse-console" / this_host() / "personal")
    with ThreadPoolExecutor() as pool:
        clients = list(pool.map(lambda found: found.connect(), [farm.locate() for _ in range(3)]))

    assert {client.welcome.cluster for client in clients} == {"personal"}
    assert [host["name"] for host in cluster.json("hosts")] == [this_host()]
    assert len(of_module("engine.head", cluster.processes())) == 1


def test_daemons_in_a_console_serve_other_terminals_and_can_be_kept(cluster):
    found = farm.locate(str(cluster.folder.root))
    found.attach()
    job = cluster.pse("submit", "--hold", "--", "true")
    found.close(keep=True)
    assert [row["id"] for row in cluster.json("mpq")] == [job]


def test_a_users_own_engine_py_shadows_nothing(cluster, tmp_path):
    (tmp_path / "engine.py").write_text("raise SystemExit('shadowed')")
    job = cluster.up().pse("submit", "--", "mpq", "--json", env={"PYTHONPATH": ""})
    cluster.pse("wait")
    assert json.loads(cluster.pse("log", job))[0]["id"] == job


def test_a_backup_of_a_running_cluster_runs(cluster, tmp_path):
    job = cluster.up().pse("submit", "--hold", "--", "true")
    cluster.pse("backup", tmp_path / "copy")
    cluster.pse("down")
    cluster.folder = Folder(tmp_path / "copy")
    assert [row["id"] for row in cluster.up().json("mpq")] == [job]


def test_a_newer_state_is_refused_untouched(cluster):
    cluster.up().pse("down")
    with closing(sqlite3.connect(cluster.folder.store)) as database:
        database.execute("PRAGMA user_version = 99")
    before = cluster.folder.store.read_bytes()
    assert "has format 99" in cluster.run("up").stderr
    assert cluster.folder.store.read_bytes() == before


def test_events_name_who_did_it_and_survive_a_kill(cluster):
    cluster.up().pse("drain", "n2", "--reason", "fan \x1b[31m")
    cluster.kill_head()
    cluster.up()
    assert "drained n2: fan \x1b[31m" in [event["text"] for event in cluster.json("events")]
    assert "drained n2: fan \\x1b[31m" in cluster.pse("events")


def test_metrics_pass_the_parser_of_prometheus(cluster):
    cluster.up().pse("submit", "--hold", "--", "true")
    families = text_string_to_metric_families(cluster.pse("metrics") + "\n")
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["pse_jobs", "main", "held"] == 1
    assert samples["pse_host_slots", "n2"] == 2


def test_output_survives_head(cluster):
    cluster.up().pse("submit", "--hold", "--array", "1-5000", "--", "true")
    done = subprocess.run(
        ["bash", "-c", "set -o pipefail; mpq | head -1"],
        env=cluster.environment(),
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"qmgr"}))
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert COMMANDS[name][1] in " ".join(capsys.readouterr().out.split())


def test_a_mistyped_command_gets_a_suggestion(cluster):
    done = cluster.run("sumbit")
    assert (done.returncode, "pse submit" in done.stderr) == (2, True)


def test_bash_completes_commands():
    script = (
        f'eval "$({BIN}/pse completion bash)"; COMP_WORDS=(pse sub); COMP_CWORD=1; '
        '_shtab_pse; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True) == "submit\n"


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_modes_do_not_follow_the_umask(cluster, tmp_path, umask):
    cluster.folder = folder = Folder(tmp_path / "new")
    cluster.pse("init", folder.root, umask=umask)
    cluster.pse("up", umask=umask)
    cluster.pse("submit", "--wait", "--", "true")
    modes = {path: path.stat().st_mode & 0o777 for path in (folder.root, *folder.root.rglob("*"))}
    assert [modes[p] for p in (folder.root, folder.sensors, folder.database)] == [
        0o755,
        0o755,
        0o644,
    ]
    assert [path for path, mode in modes.items() if mode & 0o022 and not path.is_socket()] == []


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_root_does_not_run_another_users_cluster(cluster):
    cluster.folder.make_state()
    os.chown(cluster.folder.state, 61001, 61001)
    assert "only 61001 may run its daemons" in cluster.run("up").stderr


def test_output_that_cannot_be_written_is_a_failure_in_words(cluster):
    command = ["sh", "-c", "pse lspart > /dev/full"]
    done = subprocess.run(command, env=cluster.environment(), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "pse lspart: [Errno 28] No space left on device\n")
