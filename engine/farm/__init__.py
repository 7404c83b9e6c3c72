"""Finds a cluster, and starts its daemons or connects to them."""

from __future__ import annotations

import os

from engine.farm.base import Farm
from engine.farm.folder import FolderFarm
from engine.model.folder import Folder

__all__ = ["Farm", "FolderFarm", "locate", "open_sample"]

SYSTEM_FOLDER = "/etc/pse"


def locate(value: str | None = None) -> Farm:
    """`--farm`, else `PSE_FARM`, else what this machine is set up for."""
    # Each kind is imported only when it is meant: commands start in milliseconds.
    value = value or os.environ.get("PSE_FARM") or _configured()
    if value is None:
        from engine.farm.personal import PersonalFarm

        return PersonalFarm()
    if value in ("slurm", "pbs"):
        from engine.farm.site import SiteFarm

        return SiteFarm("slurm" if value == "slurm" else "pbs")
    if value.startswith("ssh://"):
        from engine.farm.ssh import SshFarm

        return SshFarm(value)
    return FolderFarm(Folder(os.path.expanduser(value)))


def open_sample() -> Farm:
    """A scratch copy of the sample cluster, which `close` removes."""
    from engine.farm.sample import SampleFarm

    return SampleFarm()


def _configured() -> str | None:
    if os.path.isdir(SYSTEM_FOLDER):
        return SYSTEM_FOLDER
    slurm_files = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf")
    if _has("squeue", ("SLURM_CONF", "SLURM_CONF_SERVER"), slurm_files):
        return "slurm"
    return "pbs" if _has("qstat", ("PBS_CONF_FILE",), ("/etc/pbs.conf",)) else None


def _has(command: str, variables: tuple[str, ...], files: tuple[str, ...]) -> bool:
    configured = any(map(os.environ.get, variables)) or any(map(os.path.exists, files))
    return configured and any(
        os.access(f"{path}/{command}", os.X_OK) for path in os.get_exec_path()
    )
