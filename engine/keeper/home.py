"""Where a machine's keeper has its files."""

from __future__ import annotations

from engine.model.folder import Folder


class Home:
    def __init__(self, folder: Folder, machine: str) -> None:
        self.folder = folder
        self.root = folder.machine(machine) / "keeper"
        self.lock = self.root / "lock"
        self.log = self.root / "faults.log"
        self.socket = self.root / "agent.sock"
        self.channel = self.root / "dpu.sock"
        self.journal = self.root / "journal"
        self.slates = self.root / "slates"
        self.inputs = self.root / "inputs"  # scripts and node files
        self.outputs = self.root / "outputs"

    def make(self) -> None:
        """Jobs of any user pass through to their own files, and can list nothing."""
        for path in (self.root, self.slates, self.inputs, self.outputs):
            path.mkdir(exist_ok=True)
            path.chmod(0o700 if path == self.slates else 0o711)

    def output(self, id: str) -> str:
        return f"{self.outputs}/{output_name(id)}"


def output_name(id: str) -> str:
    return f"{id.replace('/', '_')}.out"
