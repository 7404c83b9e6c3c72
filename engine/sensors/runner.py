"""The agent's duty to run sensors. It starts the minder, and passes on what that says."""

from __future__ import annotations

import asyncio
import os
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from msgspec.structs import replace

from engine.model.resources import Sensor
from engine.model.sensing import RunSensors, SensorList, SensorReport
from engine.model.text import decode
from engine.runtime.agent import Agent, Duty
from engine.runtime.helpers import python_module
from engine.runtime.service import handles, log
from engine.wire import frames

LOOK_PERIOD = 1.0
PATIENCE = 5.0


class SensorRunner(Duty):
    """Without a link the sensors run on, so that one which sleeps for hours loses nothing."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._orders: dict[str, RunSensors] = {}
        self._reports: dict[str, dict[str, SensorReport]] = {}  # by host, then by file
        self._minder: Process | None = None

    @handles(RunSensors)
    def run(self, order: RunSensors) -> None:
        if not self._orders:
            self.spawn(self._keep_minder())
        self._orders[order.host] = order
        self._tell_minder(order)
        known = self._reports.setdefault(order.host, {})
        # Shown at once, so that a job is not refused for a resource that is about to be reported.
        for name in self._files().intersection(order.names) - known.keys():
            known[name] = SensorReport(order.host, Sensor(name, order.host, "starting"), stale=True)
        self.agent.head.send(SensorList(order.host, tuple(known)))
        for report in known.values():
            self.agent.head.send(report)

    async def _keep_minder(self) -> None:
        while True:
            if self._has_sensors():
                try:
                    await self._run_minder()
                except (OSError, frames.BrokenFrame) as error:
                    log.error("cannot run sensors: %s", error)
                self._fail_all()
            await self.agent.clock.sleep(LOOK_PERIOD)

    def _has_sensors(self) -> bool:
        """A machine without sensors is spared the minder's process."""
        files = self._files()
        wanted = (files.intersection(order.names) for order in self._orders.values())
        return any(self._reports.values()) or any(wanted)

    def _files(self) -> set[str]:
        with suppress(OSError):
            return set(os.listdir(self.agent.folder.sensors))
        return set()

    async def _run_minder(self) -> None:
        command = python_module("engine.sensors.minder", str(self.agent.folder.sensors))
        minder = self._minder = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/", start_new_session=True
        )
        assert minder.stdin and minder.stdout
        try:
            for order in self._orders.values():
                self._tell_minder(order)
            unpacker = frames.Unpacker(frames.REPLY_LIMIT)
            while data := await minder.stdout.read(1 << 18):
                for frame in unpacker.feed(data):
                    if frame.name == SensorList.__name__:
                        self._listed(frame.decoded(SensorList))
                    else:
                        self._reported(frame.decoded(SensorReport))
        finally:
            self._minder = None
            minder.stdin.close()
            errors = await _last_words(minder)
        log.error("the sensors' minder ended with %s: %s", minder.returncode, errors)

    def _tell_minder(self, order: RunSensors) -> None:
        if self._minder and self._minder.stdin:
            self._minder.stdin.write(frames.pack(frames.Frame(0, RunSensors.__name__, order)))

    def _listed(self, listing: SensorList) -> None:
        known = self._reports[listing.host]
        for name in known.keys() - listing.names:
            del known[name]
        self.agent.head.send(listing)

    def _reported(self, report: SensorReport) -> None:
        known, name = self._reports[report.host], report.sensor.name
        self.agent.head.send(report)
        if report.resources is None and name in known:
            report = replace(report, resources=known[name].resources)
        known[name] = report

    def _fail_all(self) -> None:
        for host, known in self._reports.items():
            for report in list(known.values()):
                sensor = replace(report.sensor, state="failed", error="its minder ended", pid=None)
                self._reported(SensorReport(host, sensor, stale=True))


async def _last_words(minder: Process) -> str:
    try:
        return decode((await asyncio.wait_for(minder.communicate(), PATIENCE))[1])
    except TimeoutError:
        minder.kill()
        return ""
