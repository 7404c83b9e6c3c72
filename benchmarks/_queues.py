"""The peers' queues, each with two slots in a scratch folder."""

from __future__ import annotations

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.waiting import until


class Queue:
    program = ""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self.environment = environment

    def call(self, *command: str | Path, check: bool = True) -> int:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        done = subprocess.run(command, env=self.environment, cwd=self.folder, check=check, **quiet)
        return done.returncode

    def until_opened(self, pipe: Path, add: Callable[..., object]) -> float:
        """Seconds from the submission until its job opens the pipe."""
        adding = threading.Thread(target=add, args=("cat", str(pipe)))
        began = time.perf_counter()
        adding.start()
        os.close(os.open(pipe, os.O_WRONLY))
        seconds = time.perf_counter() - began
        adding.join()
        return seconds


class Tsp(Queue):
    program = "tsp"

    def __init__(self, folder: Path) -> None:
        own = {"TS_SOCKET": str(folder / "socket"), "TMPDIR": str(folder)}
        super().__init__(folder, {**os.environ, **own})
        self.call("tsp", "-S", "2")

    def add(self, *command: str) -> None:
        self.call("tsp", *command)

    def run_many(self, count: int) -> None:
        """From a shell's loop, which is its fastest way."""
        self.call("sh", "-c", f"for i in $(seq {count}); do tsp true; done; tsp -w; tsp -C")

    def close(self) -> None:
        self.call("tsp", "-K")


class Pueue(Queue):
    program = "pueue"

    def __init__(self, folder: Path) -> None:
        settings = folder / "pueue.yml"
        shared = {"pueue_directory": str(folder), "runtime_directory": str(folder)}
        settings.write_text(json.dumps({"shared": shared}))
        super().__init__(folder, {**os.environ, "PUEUE_CONFIG_PATH": str(settings)})
        self._start()
        self.call("pueue", "parallel", "2")

    def _start(self) -> None:
        self._daemon = subprocess.Popen(["pueued"], env=self.environment)
        until(lambda: self.call("pueue", "group", check=False) == 0)

    def add(self, *command: str) -> None:
        self.call("pueue", "add", "--", *command)

    def fill(self, count: int) -> None:
        """Through its state file, which it would otherwise rewrite whole for each job."""
        self.call("pueue", "pause")
        self.add("true")
        self.close()
        path = self.folder / "state.json"
        state = json.loads(path.read_text())
        state["tasks"] = {str(id): {**state["tasks"]["0"], "id": id} for id in range(count)}
        path.write_text(json.dumps(state))
        self._start()

    def list_all(self, *options: str) -> None:
        self.call("pueue", "status", *options)

    def close(self) -> None:
        self._daemon.terminate()
        self._daemon.wait()
