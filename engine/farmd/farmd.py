"""An agent with all its duties."""

from __future__ import annotations

import shlex

from engine.farmd.jobs import JobDuty
from engine.hooks.duty import HookDuty
from engine.load.reporter import LoadReporter
from engine.model.folder import Folder
from engine.runtime.agent import Agent, Duty
from engine.runtime.clock import Clock
from engine.runtime.helpers import python_module
from engine.runtime.service import Part
from engine.sensors.runner import SensorRunner

# What hooks and jobs find on their PATH: each one's module and first arguments.
COMMANDS = {
    "pse": ("engine.cli",),
    "pse-dpu": ("engine.keeper.handshake",),
    **{name: ("engine.cli", name) for name in ("qmgr", "qsub", "mpq", "pbsmpich")},
}


class Farmd(Part):
    def __init__(self, folder: Folder, machine: str, clock: Clock, builtin: bool) -> None:
        """Another scheduler keeps its own jobs and load, and has its own commands."""
        super().__init__()
        self.agent = Agent(folder, machine, clock)
        kinds: list[type[Duty]] = [SensorRunner, HookDuty]
        if builtin:
            kinds += [JobDuty, LoadReporter]
        self.agent.home.mkdir(exist_ok=True)
        self.agent.home.chmod(0o711)
        install_commands(folder)
        self._duties = [kind(self.agent) for kind in kinds]
        for duty in self._duties:
            self.agent.head.add(duty)

    async def start(self) -> None:
        for duty in self._duties:
            await duty.start()

    async def stop(self) -> None:
        for duty in reversed(self._duties):
            await duty.stop()


def install_commands(folder: Folder) -> None:
    # With its variables cleared, a hook or a job still means this cluster and no other.
    farm = f'[ "$PSE_FARM" ] || export PSE_FARM={shlex.quote(str(folder.root))}'
    for name, command in COMMANDS.items():
        script = folder.bin / name
        text = f'#!/bin/sh\n{farm}\nexec {shlex.join(python_module(*command))} "$@"\n'
        if not script.exists() or script.read_text() != text:
            script.write_text(text)
            script.chmod(0o755)
