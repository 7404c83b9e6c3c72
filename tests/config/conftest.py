import pytest

from engine import config
from engine.model.folder import Folder


@pytest.fixture
def load(tmp_path):
    def load(database, site=None):
        folder = Folder(tmp_path)
        for path, text in ((folder.database, database), (folder.site, site)):
            path.unlink(missing_ok=True)
            if text is not None:
                path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return config.load(folder)

    return load


@pytest.fixture
def errors(load):
    def errors(database, site=None):
        with pytest.raises(config.BrokenConfig) as broken:
            load(database, site)
        return [str(finding) for finding in broken.value.findings if finding.severity == "error"]

    return errors


@pytest.fixture
def partitions(load):
    return lambda database: {row.name: row for row in load(database).partitions}
