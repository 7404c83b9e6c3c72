import os
import subprocess

import pytest

from engine.model.job_requests import JobHistory
from tests.jobs.lab import ONE_HOST, job, output, running, shell, site
from tests.support.cluster import BIN, alive
from tests.support.waiting import until

FIELDS = "id name user partition state priority pmem pid hosts exit_code reason"


def test_a_job_runs_as_it_was_typed(cluster, tmp_path):
    cluster.up()
    script = 'printf "%s|" "$@" "$PWD" "$WORD"; echo oops >&2; exit 3'
    words = ["a  b", "", "$HOME", "--wait", "--", os.fsdecode(b"\xff")]
    done = cluster.run(
        "submit", "--wait", "--", "sh", "-c", script, "sh", *words, env={"WORD": "é"}
    )
    assert (done.returncode, done.stdout) == (3, "1\n")
    expected = os.fsencode("|".join([*words, str(tmp_path), "é", "oops\n"]))
    assert cluster.run("log", "1", text=False).stdout == expected
    assert cluster.json("mpq") == []
    [row] = cluster.json("mpq", "--all")
    assert set(FIELDS.split()) <= set(row)
    assert (row["name"], row["state"], row["exit_code"]) == ("sh", "failed", 3)
    waited = cluster.run("wait", "1")
    assert (waited.returncode, waited.stderr) == (1, "job 1 failed: exit status 3\n")


def test_an_array_has_a_row_an_index_and_a_file_for_each_task(cluster, tmp_path):
    cluster.up()
    say = 'echo "$PSE_JOB_ID $PSE_ARRAY_INDEX"'
    cluster.pse("submit", "--hold", "--array", "1-5:2,8", "-o", "out", "--", "sh", "-c", say)
    assert [row["id"] for row in cluster.json("mpq")] == ["1_1", "1_3", "1_5", "1_8"]
    cluster.pse("cancel", "1_3")
    cluster.pse("release", "1")
    cluster.pse("wait", "1_1", "1_5", "1_8")
    assert (tmp_path / "out.8").read_text() == "1_8 8\n"
    assert cluster.pse("log", "1_5") == "1_5 5"
    assert "name one of its tasks" in cluster.run("log", "1").stderr
    assert cluster.pse("why", "1").startswith("array 1 has 3 done, 1 cancelled")


def test_the_queue_is_listed_in_order_with_present_priorities(cluster):
    cluster.up(ONE_HOST, site(4, "[{memory: 100M}]"))
    with cluster.client() as client:
        for size in (100, 50, 10):
            client.call(shell("sleep 600", pmem=size << 20, name=f"\x1b[2J{size}"))
    rows = cluster.json("mpq")
    assert [(r["id"], r["priority"], r["state"]) for r in rows] == [
        ("1", 100, "active"),
        ("3", 10, "queued"),
        ("2", 49, "queued"),
    ]
    assert "needs 10M of DPU memory" in rows[1]["reason"]
    assert "job 3 is ahead" in cluster.pse("why", "2")
    assert "\\x1b[2J50" in cluster.pse("mpq")
    assert cluster.json("hosts")[0]["slots_used"] == 1


def test_one_refusal_does_not_stop_the_other_jobs_of_a_command(cluster):
    cluster.up()
    with cluster.client() as client:
        id = client.call(shell("setsid sleep 600 & echo $!; wait"))
        detached = int(until(lambda: output(client, id)))
        done = cluster.run("cancel", "99", id)
        assert (done.returncode, done.stderr) == (1, "pse cancel: there is no job 99\n")
        assert "was cancelled" in cluster.run("wait", id).stderr
        assert not alive(detached)


def test_following_and_waiting_outlast_the_head(cluster, tmp_path):
    cluster.up()
    os.mkfifo(tmp_path / "gate")
    with cluster.client() as client:
        id = client.call(shell("echo before; cat gate; exit 4", tmp_path))
        running(client, id)
    options = {"env": cluster.environment(), "stdout": subprocess.PIPE, "text": True}
    command = [BIN / "pse", "submit", "--wait", "--after", id, "--", "true"]
    with (
        subprocess.Popen([BIN / "pse", "log", "-f", id], **options) as follower,
        subprocess.Popen(command, **options) as waiter,
    ):
        assert (follower.stdout.readline(), waiter.stdout.readline()) == ("before\n", "2\n")
        cluster.kill_head()
        (tmp_path / "gate").write_text("after\n")
        cluster.up()
        assert (follower.stdout.read(), follower.wait(), waiter.wait()) == ("after\n", 0, 1)
    with cluster.client() as client:
        assert (job(client, id).exit_code, job(client, "2").state) == (4, "cancelled")


def test_ended_jobs_and_their_output_expire_but_their_ids_are_not_reused(cluster):
    cluster.up(ONE_HOST, site(more="keep: 1"))
    cluster.pse("submit", "--wait", "--", "echo", "kept-a-while")

    def kept():
        files = (path for path in cluster.folder.machine("n1").rglob("*") if path.is_file())
        return [path for path in files if path.name == "1"]

    with cluster.client() as client:
        until(lambda: not client.call(JobHistory()) and not kept())
    cluster.kill_head()
    assert cluster.up().pse("submit", "--", "true") == "2"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a command"),
        (["-l", "mem=1G", "--", "true"], "is not nodes=SPEC"),
        (["--pmem", "lots", "--", "true"], "is not a size"),
        (["-t", "soon", "--", "true"], "is not a duration"),
    ],
)
def test_wrong_usage(cluster, arguments, words):
    done = cluster.run("submit", *arguments)
    assert (done.returncode, words in done.stderr) == (2, True)
