"""Real daemons, through the commands."""

import re

from engine.model.hooks import HookHistory
from tests.support.cluster import alive
from tests.support.waiting import until

SCRIPT = """
import os, subprocess, time, pbs
if os.path.exists({hang!r}):
    child = subprocess.Popen(['sleep', '600'], start_new_session=True)
    pbs.server().create(pbs.vnode('never'))
    pbs.logmsg(pbs.LOG_DEBUG, f'pids {{os.getppid()}} {{os.getpid()}} {{child.pid}}')
    time.sleep(600)
print('\\x1b[2Jclear')
if not pbs.server().vnode('mom1'):
    pbs.server().create(pbs.vnode('mom1'))
"""


def test_hooks_are_tried_listed_and_survive_kill_9(cluster, tmp_path):
    hang, script = tmp_path / "hang", tmp_path / "grow.py"
    script.write_text(SCRIPT.format(hang=str(hang)))
    cluster.up().pse(
        "qmgr",
        input="create hook grow event=periodic,freq=1,enabled=false\n"
        f"import hook grow application/x-python default {script}\n",
    )
    dry = cluster.pse("hook-run", "grow", "--dry-run")
    assert re.fullmatch(
        r"grow: accepted in [\d,]+ ms \(run 1\)\n\nOutput\n  \\x1b\[2Jclear\n\n"
        r"Changes \(a dry run: none was made\)\n  node mom1: created",
        dry,
    )
    assert cluster.pse("hook-runs", "--show", "1") == dry
    assert cluster.pse("hook-run", "grow").endswith("Changes\n  node mom1: created")

    hang.touch()
    cluster.pse("qmgr", "-c", "set hook grow enabled=true")
    found = until(lambda: re.search("pids (.+)", cluster.folder.server_log.read_text()))
    cluster.kill_head()
    until(lambda: not any(alive(int(pid)) for pid in found[1].split()))
    hang.unlink()

    with cluster.up().client() as client:
        until(lambda: len(client.call(HookHistory())) > 2)
    runs = cluster.json("hook-runs")
    assert [(run["hook"], run["outcome"], run["changes"]) for run in runs[:3]] == [
        ("grow", "accepted", changes) for changes in (1, 1, 0)
    ]
    assert {"started", "seconds", "message"} <= runs[0].keys()
    assert [host["name"] for host in cluster.json("hosts")] == ["n1", "n2", "mom1"]
    assert "accepted (dry)" in cluster.pse("hook-runs", "grow")
    assert cluster.run("hook-run", "nope").returncode == 1
