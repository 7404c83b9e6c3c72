"""Periodic hooks beside a real Slurm."""

import pytest

from engine.model.folder import Folder
from engine.model.hooks import ImportHook, RunHook
from engine.model.manage import Assignment, ManageHook
from tests.slurm.sandbox import Sandbox, obstacle
from tests.slurm.site import site_head

pytestmark = pytest.mark.skipif(bool(obstacle()), reason=obstacle() or "")

DRAINS = b"""
import shutil, pbs
s = pbs.server()
[held] = s.jobs()
node = next(s.vnodes())
assert (held.job_state, held.queue) == (pbs.JOB_STATE_HELD, s.default_queue)
assert node.resources_available['ncpus'] and not node.state & pbs.ND_OFFLINE
assert not shutil.which('qmgr')
node.state, node.comment, node.Priority = pbs.ND_OFFLINE, 'too hot', 1
s.delete(held)
job = pbs.job()
job.executable, job.Job_Name, job.Hold_Types = 'true', 'by-hook', 'u'
s.submit(job)
"""
RETURNS = b"""
import pbs
for node in pbs.event().vnode_list.values():
    if node.comment == 'too hot':
        node.state, node.comment = pbs.ND_FREE, None
"""


async def test_a_hook_reads_and_steers_slurm(tmp_path, monkeypatch):
    with Sandbox() as slurm:
        monkeypatch.setenv("SLURM_CONF", slurm.environment()["SLURM_CONF"])
        slurm.sbatch("--hold")
        async with site_head("slurm", folder=Folder(tmp_path)) as site:
            events = (Assignment("event", "periodic,queuejob"),)
            await site.ask(ManageHook("create", "h1", events))
            await site.ask(ImportHook("h1", DRAINS))
            assert site.tables.hooks.rows["h1"].warning.startswith("queuejob never fires")
            report = await site.ask(RunHook("h1"))
            assert report.run.outcome == "accepted", report.traceback
            assert [edit.attribute for edit in report.edits if edit.error] == ["Priority"]
            assert "too hot" in slurm.run("sinfo", "-R")
            assert slurm.run("squeue", "-ho", "%j").split() == ["by-hook"]
            await site.ask(ImportHook("h1", RETURNS))
            assert (await site.ask(RunHook("h1"))).run.changes == 2
            assert "too hot" not in slurm.run("sinfo", "-R")
