"""Reads a cluster folder's cluster.db and site.yaml."""

from __future__ import annotations

from engine.model.base import Refusal
from engine.model.config import Config
from engine.model.folder import Folder
from engine.model.session import Finding


class BrokenConfig(Refusal):
    """Holds every finding, the warnings too."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = findings


def load(folder: Folder) -> Config:
    raise NotImplementedError
