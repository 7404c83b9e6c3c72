"""What format 1 stored opens whole. The example is never rewritten: a new format adds its own."""

import shutil
from pathlib import Path

from engine.model.job_requests import Describe

EXAMPLE = Path(__file__).with_name("format_1")


def test_format_1_opens_whole(cluster):
    cluster.folder.make_state()
    shutil.copy(EXAMPLE / "pse.sqlite", cluster.folder.store)
    cluster.up((EXAMPLE / "cluster.db").read_text(), (EXAMPLE / "site.yaml").read_text())

    jobs = cluster.json("mpq", "--all")
    assert [(job["id"], job["name"], job["state"], job["exit_code"]) for job in jobs] == [
        ("3", "small", "queued", None),
        ("2", "large", "queued", None),
        ("4_1", "sweep", "held", None),
        ("4_2", "sweep", "held", None),
        ("5", "last", "held", None),
        ("1", "failed", "failed", 3),
    ]
    assert [job["priority"] for job in jobs[:2]] == [25, 99]
    assert cluster.client().call(Describe("1")).submit.command == (b"sh", b"-c", b"exit 3")
    assert cluster.pse("submit", "--hold", "--", "true") == "6"

    hosts = {host["name"]: host["reason"] for host in cluster.json("hosts")}
    assert hosts == {"n1": "", "n2": "new fan", "n3": ""}
    assert [partition["name"] for partition in cluster.json("lspart")] == ["main", "short"]
    assert [(row["name"], row["value"]) for row in cluster.json("resources")] == [("seats", 3)]
    assert "noted" in cluster.pse("qmgr", "-c", "export hook note application/x-python default")
    assert "noted" in cluster.pse("hook-runs", "--show", "1")
    assert "drained n2: new fan" in cluster.pse("events")
