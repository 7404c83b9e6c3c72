import io
import sys
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from engine.cli import main
from engine.farm import FolderFarm
from engine.model.hooks import Hook
from engine.model.manage import ManageHook
from tests.support.cluster import Cluster


class Answer(NamedTuple):
    stdout: str
    stderr: str
    exit: int


class Qmgr:
    """`pse qmgr`, run in this process against a head that is in this process too."""

    def __init__(self, cluster, capture, monkeypatch):
        self.cluster = cluster
        self._capture = capture
        self._monkeypatch = monkeypatch

    def run(self, *arguments, stdin=None):
        data = stdin.encode() if isinstance(stdin, str) else stdin or b""
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = main.main(["qmgr", "--farm", str(self.cluster.folder.root), *arguments])
        return Answer(*self._capture.readouterr(), status)

    def __call__(self, *directives):
        """The output of directives that must succeed."""
        answer = self.run(stdin="\n".join(directives))
        assert (answer.exit, answer.stderr) == (0, "")
        return answer.stdout

    def error(self, directive):
        answer = self.run("-c", directive)
        assert answer.exit != 0
        return answer.stderr

    def rows(self, kind):
        with self.cluster.client() as client:
            return {row.key: row for row in client.read(kind)}

    def log(self):
        """Without the time and the server's name."""
        lines = [
            line.split(";") for line in self.cluster.folder.server_log.read_text().splitlines()
        ]
        return [";".join([fields[1], *fields[3:]]) for fields in lines]


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("qmgr") / "lab")
    with closing(FolderFarm(cluster.folder)) as farm, farm.attach():
        yield cluster
    cluster.destroy()


@pytest.fixture
def hooks(shared_cluster, capsys, monkeypatch, tmp_path):
    """For tests that change only hooks: they share a head."""
    monkeypatch.chdir(tmp_path)
    with shared_cluster.client() as client:
        for hook in client.read(Hook):
            client.call(ManageHook("delete", hook.name))
    return Qmgr(shared_cluster, capsys, monkeypatch)


@pytest.fixture
def start(cluster, capsys, monkeypatch):
    """Starts the head, or stops it and starts it again."""
    running = ExitStack()

    def start(database=None, site=None):
        running.close()
        cluster.write(database, site)
        farm = running.enter_context(closing(FolderFarm(cluster.folder)))
        farm.attach().close()
        return Qmgr(cluster, capsys, monkeypatch)

    yield start
    running.close()


@pytest.fixture
def qmgr(start):
    return start()
