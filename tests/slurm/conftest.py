import pytest

from tests.slurm import sandbox
from tests.slurm.site import site_head


@pytest.fixture(scope="session")
def shared_sandbox():
    if reason := sandbox.obstacle():
        pytest.skip(reason)
    with sandbox.Sandbox(sandbox.CLUSTER + "PrivateData=jobs\n") as running:
        yield running


@pytest.fixture
def slurm(shared_sandbox, private_environment, monkeypatch):
    """A real Slurm with no waiting or running job, on which jobs are private."""
    monkeypatch.setenv("SLURM_CONF", str(shared_sandbox.file))
    yield shared_sandbox
    shared_sandbox.clear()
    if drained := shared_sandbox.run("sinfo", "-h", "-t", "drain", "-p", "batch", "-o", "%N"):
        shared_sandbox.run("scontrol", "update", f"NodeName={drained}", "State=UNDRAIN")
    shared_sandbox.await_idle()


@pytest.fixture
async def site(slurm):
    async with site_head("slurm") as asker:
        yield asker
