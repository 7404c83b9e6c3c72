import pytest

from tests.pbs.server import ReplayedServer
from tests.slurm.site import site_head


@pytest.fixture
def pbs(tmp_path, monkeypatch, private_environment):
    server = ReplayedServer(tmp_path / "pbs")
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
async def site(pbs):
    async with site_head("pbs") as asker:
        yield asker
