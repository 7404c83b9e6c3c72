"""The sample cluster: a copy that stays, or a scratch one."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import sample_cluster
from engine.client import Client
from engine.farm.folder import FolderFarm
from engine.farm.new import make_folders
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.model.hooks import Hook, ImportHook
from engine.model.job_requests import Cancel, Wait
from engine.model.jobs import ENDED, Job
from engine.model.manage import Assignment, ManageHook

SOURCE = Path(sample_cluster.__file__).parent


def create(folder: Folder) -> None:
    _copy(folder)
    with closing(FolderFarm(folder)) as farm, farm.attach() as client:
        _import_hooks(client)


class SampleFarm(FolderFarm):
    def __init__(self) -> None:
        super().__init__(Folder(tempfile.mkdtemp(prefix="pse-sample-")))
        _copy(self.folder)
        with self.attach() as client:
            _import_hooks(client)

    @property
    def can_keep(self) -> bool:
        return False

    def close(self, keep: bool = False) -> None:
        with suppress(Refusal), self.knock() as client:
            for hook in client.read(Hook):
                client.call(ManageHook("delete", hook.name))
            while left := tuple(job.id for job in client.read(Job) if job.state not in ENDED):
                client.call(Cancel(left))
                client.call(Wait(left))
        super().close()
        shutil.rmtree(self.folder.root, ignore_errors=True)


def _copy(folder: Folder) -> None:
    """Modes are set here, since neither a wheel nor a umask can be relied on to keep them."""
    make_folders(folder.root, folder.sensors, folder.root / "hooks")
    for pattern, mode in {
        "cluster.db": 0o644,
        "site.yaml": 0o644,
        "hooks/*.py": 0o644,
        "sensors/ress.*": 0o755,
    }.items():
        for path in SOURCE.glob(pattern):
            Path(shutil.copyfile(path, folder.root / path.relative_to(SOURCE))).chmod(mode)


def _import_hooks(client: Client) -> None:
    for name, attributes in sample_cluster.HOOKS.items():
        assignments = tuple(Assignment(*pair) for pair in attributes.items())
        client.call(ManageHook("create", name, assignments))
        client.call(ImportHook(name, (SOURCE / "hooks" / f"{name}.py").read_bytes()))
