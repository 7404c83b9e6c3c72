"""The life of one sensor file on one host: starting, reading and restarting it."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

from engine.model.resources import Resource, Sensor
from engine.model.sensing import SensorReport
from engine.sensors import document
from engine.sensors.output import Output
from engine.sensors.process import Process, start_failure

FIRST_BACK_OFF, LAST_BACK_OFF = 1.0, 60.0
REPORT_PERIOD = 1.0  # for news of nothing but standard error
LAST_READS = 32  # a child that holds the pipes of a sensor that has exited may never stop


class Life:
    """Time is passed in. `objection` is why the file must not be run."""

    def __init__(self, path: Path, host: str, objection: str = "") -> None:
        self.process: Process | None = None
        self._path, self._host, self._objection = path, host, objection
        self._output = Output(0)
        self._started, self._starts = 0.0, 0
        self._next_start, self._back_off = -math.inf, FIRST_BACK_OFF
        self._failure = self._problem = ""
        self._stderr: tuple[str, ...] = ()
        self._stale = True
        self._updated: float | None = None
        self._count = 0
        self._news: tuple[Resource, ...] | None = None
        self._told: SensorReport | None = None
        self._told_at = -math.inf

    @property
    def pipes(self) -> list[int]:
        """`step` should be called when one of these can be read, and now and then."""
        return self.process.pipes if self.process and not self._output.paused else []

    def step(self, now: float) -> SensorReport | None:
        """Returns a report if there is news."""
        if self.process:
            self._follow(self.process, now)
        elif not self._objection and now >= self._next_start:
            self._start(now)
        report = SensorReport(self._host, self._row(now), self._stale)
        if self._news is None and not self._is_news(report, now):
            return None
        self._told, self._told_at = report, now
        news, self._news = self._news, None
        return SensorReport(self._host, report.sensor, self._stale, news)

    def close(self) -> None:
        if self.process:
            self.process.close()
            self.process = None

    def _start(self, now: float) -> None:
        self._started, self._starts = now, self._starts + 1
        self._output = Output(now)
        try:
            self.process = Process(self._path, self._host)
        except OSError as error:
            self._fail(start_failure(error), now)

    def _follow(self, process: Process, now: float) -> None:
        output, exited = self._output, process.exited
        output.tick(now)
        if exited:
            process.kill()
        for _ in range(LAST_READS if exited else 0 if output.paused else 1):
            output.feed(*process.read(), now)
        if (due := output.take(now, exited)) is not None:
            self._read(due)
        self._stale |= output.documents.too_long
        self._stderr = process.stderr or self._stderr
        if exited:
            self._fail(process.ending, now)
            self.close()

    def _read(self, data: bytes) -> None:
        reading = document.read(data, self._host)
        more = f" (and {len(reading.problems) - 1} more)" if reading.problems[1:] else ""
        self._failure, self._problem = "", "".join(reading.problems[:1]) + more
        # After sheer nonsense the last values stay in sight, but start no job.
        self._stale = bool(reading.problems) and not reading.resources
        if not self._stale:
            self._news, self._count = reading.resources, len(reading.resources)
            self._updated = time.time()

    def _fail(self, failure: str, now: float) -> None:
        if now - self._started >= LAST_BACK_OFF:
            self._back_off = FIRST_BACK_OFF
        self._failure, self._stale = failure, True
        self._next_start = now + self._back_off
        self._back_off = min(2 * self._back_off, LAST_BACK_OFF)

    def _row(self, now: float) -> Sensor:
        """One that has failed is shown so until it has given a document again."""
        errors: dict[Any, str] = {
            "not run": self._objection,
            "faulty": self._output.complaint(now) if self.process else "",
            "failed": self._failure,
        }
        state = next((state for state, error in errors.items() if error), None)
        return Sensor(
            self._path.name,
            self._host,
            state or ("faulty" if self._problem else "ok" if self._updated else "starting"),
            errors[state] if state else self._problem,
            self._stderr,
            self.process.pid if self.process else None,
            self._updated,
            max(0, self._starts - 1),
            self._count,
        )

    def _is_news(self, report: SensorReport, now: float) -> bool:
        if not (told := self._told):
            return True
        urgent = (report.stale, report.sensor.state) != (told.stale, told.sensor.state)
        return urgent or (report != told and now >= self._told_at + REPORT_PERIOD)
