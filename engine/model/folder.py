"""Where things are in a cluster folder."""

from __future__ import annotations

from pathlib import Path


class Folder:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).absolute()
        self.database = self.root / "cluster.db"
        self.site = self.root / "site.yaml"
        self.sensors = self.root / "sensors"
        # Others may pass through `state` but not list it: what is inside sets its own mode.
        self.state = self.root / "state"
        self.store = self.state / "pse.sqlite"
        self.server_log = self.state / "server.log"
        self.head_lock = self.state / "head.lock"
        self.doors = self.state / "doors"
        self.door = self.doors / "head.sock"
        self.keys = self.state / "keys"
        # Names this machine, in a folder that was made from a host key and follows the head's.
        self.member = self.state / "member"
        # `qmgr` and `qsub`, for the PATH of hooks and jobs.
        self.bin = self.state / "bin"

    def machine(self, host: str) -> Path:
        """What one machine keeps for itself, since several may share the folder."""
        return self.state / "hosts" / host

    def standby_proof(self, host: str) -> Path:
        """Written by a load server that has seen the head hold this folder's lock."""
        return self.machine(host) / "shares-state"

    def member_door(self, host: str) -> Path:
        return self.doors / f"{host[:60]}.member"

    def standby_door(self, host: str) -> Path:
        return self.doors / f"{host[:60]}.standby"

    def make_state(self) -> None:
        """The modes are set outright: other users' jobs and commands pass through these."""
        for path, mode in {
            self.state: 0o711,
            self.state / "hosts": 0o711,
            self.doors: 0o755,
            self.bin: 0o755,
        }.items():
            path.mkdir(exist_ok=True)
            path.chmod(mode)
