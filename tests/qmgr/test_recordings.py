"""What a real OpenPBS answered."""

import getpass
import json
import re
import shlex
from pathlib import Path

import pytest
from msgspec.structs import replace

from engine.head.front import Front
from engine.model.hosts import Host
from engine.model.partitions import Partition

RECORDINGS = Path(__file__).parent / "recordings"
CASES = [json.loads(line) for line in (RECORDINGS / "hooks.jsonl").read_text().splitlines()]
DATABASE = """\
configuration_data PSE_PARTITIONS workq
configuration_data PSE_LOADSERVERS head
configuration_data PSE_SERVICEPORT 6666
workq PSE_MEMBERS n1
"""
SITE = "hosts: {n1: {slots: 1, local: true}}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hook_case(hooks, case):
    for name, text in case["files"].items():
        Path(name).write_text(text)
    for directive in case["setup"]:
        assert hooks.run("-c", directive).exit == 0
    answer = hooks.run(*case["args"], stdin=case["stdin"])
    assert answer == (case["stdout"], case["stderr"], case["exit"])
    assert hooks("list hook") == case["after"]
    for name, text in case.get("files_written", {}).items():
        assert Path(name).read_text() == text


def transcript():
    text = (RECORDINGS / "objects.txt").read_text()
    for user, command, output, status in re.findall(
        r"^(\w+)\$ (.*?)\n(.*?)\[exit (\d+)\]", text, re.S | re.M
    ):
        lines = output.splitlines(keepends=True)
        stdout = "".join(line for line in lines if not line.startswith("! "))
        stderr = "".join(line[2:] for line in lines if line.startswith("! "))
        yield user, shlex.split(command)[2], stdout, stderr, int(status)


# Left out of both sides: what describes PBS's own daemons, and whether a node has reported.
OF_DAEMONS = re.compile(
    r"^(    |set server )(Port|pbs_\w+|state|pcpus|resources_assigned\.\w+|last_state_change_time"
    r"|log_events|mail\w+|scheduler_iteration|node_fail_requeue|max_(array|concurrent|job)_\w+"
    r"|license_count|eligible_time_enable|power_provisioning) = .*\n|^set node \w+ state = .*\n",
    re.M,
)
DIFFERENT = {
    "create node nosuchhost": "a local share needs no address",
    "list node @default state": "cluster.db must have a host",
    "list sched": "there is no scheduler daemon",
    "list pbshook": "there are no hooks of PBS's own",
}


def test_transcript(start, monkeypatch):
    qmgr = start(DATABASE, SITE)
    authorise, manager = Front.authorise, True
    monkeypatch.setattr(Front, "authorise", lambda *a: replace(authorise(*a), manager=manager))
    *steps, pending_delete = transcript()
    assert len(steps) > 100
    for user, directive, stdout, stderr, status in steps:
        if directive not in DIFFERENT:
            manager = user == "root"
            answer = qmgr.run("-c", directive)
            assert (directive, OF_DAEMONS.sub("", answer.stdout), *answer[1:]) == (
                directive,
                OF_DAEMONS.sub("", stdout),
                stderr.replace("carol@", f"{getpass.getuser()}@"),
                status,
            )
    assert qmgr(pending_delete[1]) == "", "here a hook is deleted at once"


def test_a_real_servers_print_loads(start):
    qmgr = start()
    server = (RECORDINGS / "print_server.txt").read_text()
    qmgr(server, (RECORDINGS / "print_nodes.txt").read_text())

    assert set(server.splitlines()) <= set(qmgr("print server").splitlines())
    partitions, hosts = qmgr.rows(Partition), qmgr.rows(Host)
    gpu = partitions["gpu"]
    assert (gpu.users, gpu.groups) == (("alice", "bob"), ("physics",))
    assert (gpu.default_limit, gpu.max_limit) == (3600, 86400)
    assert any("not enforced: Priority, max_run, max_run_res.ncpus" in w for w in gpu.warnings)
    assert partitions["workq"].default and partitions["slow"].stopped
    assert hosts["head[2]"].reason == 'disk "sdb" failed, see ticket #42'
    assert hosts["node01"].slots == 32
