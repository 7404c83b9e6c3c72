import socket
import tempfile
from pathlib import Path

import pytest

from tests.remote import site as machines


def public_folder():
    """Not under pytest's own, which other accounts cannot enter."""
    with tempfile.TemporaryDirectory(prefix="pse-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def installed():
    if reason := machines.lacking():
        pytest.skip(reason)
    for root in public_folder():
        machines.install(root)
        yield root


@pytest.fixture
def site(installed):
    for root in public_folder():
        site = machines.Site(root, installed, ["h1", "h2", "h3"])
        try:
            site.boot()
            yield site
        finally:
            site.destroy()
