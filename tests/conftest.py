import os

import pytest
from hypothesis import settings

from tests.support.cluster import Cluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

KEPT = {"TEXTUAL_SNAPSHOT_TEMPDIR"}  # the snapshot plugin's own


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path):
    """No test sees the developer's own cluster, settings or colours."""
    for name in list(os.environ):
        if name.startswith(("PSE_", "PBS_", "SLURM_", "TEXTUAL", "NO_COLOR")) and name not in KEPT:
            monkeypatch.delenv(name)
    for kind in ("STATE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))


@pytest.fixture
def cluster(tmp_path):
    """Two local hosts, not yet up."""
    cluster = Cluster(tmp_path / "lab")
    yield cluster
    cluster.destroy()
