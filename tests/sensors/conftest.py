import pytest


@pytest.fixture
def write_sensor(cluster):
    """Whole or not at all, as an editor saves."""

    def write(name, body, mode=0o755):
        draft = cluster.folder.sensors / "draft"
        draft.write_bytes(body if isinstance(body, bytes) else f"#!/bin/bash\n{body}\n".encode())
        draft.chmod(mode)
        return draft.replace(cluster.folder.sensors / name)

    return write
