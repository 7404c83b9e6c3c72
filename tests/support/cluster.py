"""A real cluster in a scratch folder, driven through the installed commands."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from engine.farm import FolderFarm
from engine.model.folder import Folder
from tests.support.waiting import until

BIN = Path(sys.executable).parent

DATABASE = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
main PSE_MEMBERS n1 n2
"""
SITE = """\
hosts:
  n[1-2]: {slots: 2, local: true}
"""


class Cluster:
    def __init__(self, root):
        self.folder = Folder(root)
        self.folder.sensors.mkdir(parents=True)
        self.write(DATABASE, SITE)

    def write(self, database=None, site=None):
        for path, text in ((self.folder.database, database), (self.folder.site, site)):
            if text is not None:
                path.write_text(text)

    def up(self, database=None, site=None):
        self.write(database, site)
        self.pse("up")
        return self

    def environment(self, **extra):
        path = f"{BIN}:{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "PSE_FARM": str(self.folder.root), **extra}

    def run(self, *arguments, env=None, **options):
        """`pse ARGUMENTS`, whatever its exit status."""
        options = {"cwd": self.folder.root.parent, "text": True, **options}
        environment = self.environment(**(env or {}))
        return subprocess.run(
            [BIN / "pse", *arguments], env=environment, capture_output=True, **options
        )

    def pse(self, *arguments, **options):
        """The output of a command that must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def json(self, *arguments):
        return json.loads(self.pse(*arguments, "--json"))

    def client(self, read_only=False):
        """Far quicker than a command, for polling."""
        return FolderFarm(self.folder).knock(read_only)

    def head_pid(self):
        return next(row["pid"] for row in self.json("status") if row["role"] == "head")

    def kill_head(self):
        pid = self.head_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not alive(pid))

    def processes(self):
        """Daemons and keepers name the folder in their arguments; jobs and sensors inherit it."""
        root, found = str(self.folder.root), []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = [*process.cmdline(), *process.environ().values()]
                if process.pid != os.getpid() and any(
                    word == root or word.startswith(f"{root}/") for word in words
                ):
                    found.append(process)
        return found

    def destroy(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def of_module(module, processes):
    """Those that run one of our modules. Any other may end while it is looked at."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if module in process.cmdline():
                found.append(process)
    return found
