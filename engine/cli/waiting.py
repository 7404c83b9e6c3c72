"""For the commands that wait for jobs, and go on waiting while the head restarts."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from typing import TypeVar

from engine import farm
from engine.client import Disconnected
from engine.model.base import Request
from engine.model.jobs import Job
from engine.model.text import printable

T = TypeVar("T")

RESTART_SECONDS = 120
FAILURES_NAMED = 10


class Patient:
    """A connection whose questions outlast a restart of the head."""

    def __init__(self, name: str | None) -> None:
        self._farm = farm.locate(name)
        self.client = self._farm.connect()

    def call(self, request: Request[T]) -> T:
        while True:
            try:
                return self.client.call(request)
            except Disconnected as lost:
                self._reconnect(lost)

    def _reconnect(self, lost: Disconnected) -> None:
        self.client.close()
        deadline = time.monotonic() + RESTART_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.1)
            with suppress(Disconnected):
                self.client = self._farm.reconnect()
                return
        raise Disconnected(f"{lost}, and it was not back after {RESTART_SECONDS} s")

    def __enter__(self) -> Patient:
        return self

    def __exit__(self, *exception: object) -> None:
        self.client.close()
        self._farm.close()


def complain(jobs: list[Job]) -> list[Job]:
    """Names the jobs that did not succeed, and returns them."""
    failures = [job for job in jobs if job.state != "done"]
    for job in failures[:FAILURES_NAMED]:
        outcome = "was cancelled" if job.state == "cancelled" else "failed"
        cause = job.reason or (f"exit status {job.exit_code}" if job.exit_code else "")
        print(printable(f"job {job.id} {outcome}{cause and ': '}{cause}"), file=sys.stderr)
    if len(failures) > FAILURES_NAMED:
        print(f"and {len(failures) - FAILURES_NAMED} more: see `mpq --all`", file=sys.stderr)
    return failures


def exit_status(failures: list[Job]) -> int:
    """For a command that exits as its job did."""
    return (failures[0].exit_code or 1) if failures else 0
