"""A PBS server that is only recordings."""

import json
import os
import re
import sys
from pathlib import Path

from tests.pbs import replay

RECORDINGS = Path(replay.RECORDINGS)
PROGRAMS = "qstat qsub qdel qhold qrls qsig qrerun qmove qalter qmgr pbsnodes pbs_rstat"


class ReplayedServer:
    def __init__(self, folder):
        self.folder = folder
        self.logs = folder / "server_logs"
        self.logs.mkdir(parents=True)
        (folder / "bin").mkdir()
        for name in PROGRAMS.split():
            program = folder / "bin" / name
            command = f"{sys.executable} -IS {replay.__file__} {folder} {name}"
            program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            program.chmod(0o755)
        (folder / "pbs.conf").write_text(f"PBS_SERVER=head\nPBS_HOME={folder}\n")
        self.environment = {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "PBS_CONF_FILE": f"{folder}/pbs.conf",
        }

    def edit(self, name, old, new):
        listing = replay.read(self.folder, name)
        assert old in listing
        (self.folder / name).write_bytes(listing.replace(old, new))

    def answer(self, command, status, stderr):
        (self.folder / "answer").write_text(json.dumps([command, status, stderr]))

    def calls(self, program):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [words[1:] for words in calls if words[0] == program]


def log_sections():
    """The server log's lines for each way in which a hook can end."""
    parts = re.split(r"(?m)^# (.*)\n", (RECORDINGS / "server_log.txt").read_text())
    return dict(zip(parts[1::2], parts[2::2], strict=True))
