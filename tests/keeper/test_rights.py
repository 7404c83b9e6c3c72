import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from engine.model.base import Refusal
from engine.model.keeping import Account, Noted, Task
from tests.support.cluster import Cluster

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")


@pytest.fixture
def cluster():
    """Where other users can reach it."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o1777)
        cluster = Cluster(Path(scratch, "lab"))
        yield cluster
        cluster.destroy()


def account(user):
    entry = pwd.getpwnam(user)
    return Account(user, entry.pw_uid, entry.pw_gid)


async def test_a_job_runs_as_its_submitter_and_its_output_is_private(bench):
    user = account("nobody")
    script = b"id -ru; id -u; id -G; cat $PBS_NODEFILE >> /dev/stdout"
    await bench.run((), "1", account=user, script=script)
    assert await bench.output() == f"{user.uid}\n{user.uid}\n{user.gid}\nn1\n".encode()
    path = bench.agent.home / "keeper" / "outputs" / "1.out"
    await bench.run(("cat", path), "2", account=account("daemon"))
    assert b"Permission denied" in await bench.output("2")


async def test_folder_and_output_are_reached_with_the_submitters_rights(bench):
    user, private = account("nobody"), bench.work / "private"
    private.mkdir(0o700)
    (private / "notes").write_text("root's")
    entering = await bench.run("true", "1", account=user, folder=os.fsencode(private))
    writing = await bench.run("true", Task("2", output=b"private/notes"), account=user)
    assert [end.text.rpartition(": ")[2] for end in (entering, writing)] == 2 * [
        "Permission denied"
    ]
    assert (private / "notes").read_text() == "root's"

    out = bench.work / "out"
    await bench.run("echo mine", Task("3", output=b"out"), account=user)
    assert await bench.output(path=os.fsencode(out), account=user) == b"mine\n"
    assert out.stat().st_uid == user.uid
    out.unlink()
    out.symlink_to(private / "notes")
    with pytest.raises(Refusal, match="Permission denied"):
        await bench.output(path=os.fsencode(out), account=user)


async def test_a_user_with_another_uid_here_is_refused(bench):
    end = await bench.run("true", account=Account("nobody", 0, 0))
    assert end.cause == "unstarted"
    assert "one uid everywhere" in end.text


async def test_priority_and_policy_are_set_or_noted(bench):
    show = "cut -d' ' -f19,40,41 /proc/self/stat"
    await bench.run(show, "1", priority=9, account=account("nobody"))
    assert await bench.output("1") == b"10 0 0\n"
    await bench.run(show, "2", priority=19, policy="sched_rr")
    held_back = bench.found(Noted, "2")  # as root is in some containers
    assert await bench.output("2") == (b"0 0 0\n" if held_back else b"0 19 2\n")


def test_without_privilege_a_job_runs_time_shared():
    code = (
        "import os, resource; from engine.keeper.rights import prioritise; "
        "[resource.setrlimit(r, (0, 0)) for r in (resource.RLIMIT_NICE, resource.RLIMIT_RTPRIO)]; "
        "os.setuid(65534); print(prioritise('sched_fifo', 25))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "runs time-shared: no privilege for sched_fifo or nice -6\n"
