"""The parts of jobs that run here, and who is waiting for their ends."""

from __future__ import annotations

import os
from collections.abc import Callable

from engine.keeper.run import Run
from engine.keeper.runs import Runs
from engine.keeper.slate import Order
from engine.model.keeping import Ended
from engine.model.parts import Charge, DescribeRun, Description, PartEnd, RunPart, SteerParts

OUTPUT_TAIL = 64 << 10
UNKNOWN = PartEnd(None, b"the command was lost with a link or a keeper\n")


class Parts:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._waiting: dict[tuple[str, str, str], Callable[[PartEnd], None]] = {}
        # Kept until their job ends, in case an answer is lost.
        self._ends: dict[tuple[str, str], dict[str, PartEnd]] = {}

    def jobs(self, host: str) -> tuple[str, ...]:
        running = {(there, id) for there, id, part in self._runs.by_key if part}
        return tuple(id for there, id in running | self._ends.keys() if there == host)

    def describe(self, question: DescribeRun) -> Description | None:
        run = self._runs.by_key.get((question.host, question.id, ""))
        return Description(run.order.program, run.order.task) if run else None

    def run(self, question: RunPart, answer: Callable[[PartEnd], None]) -> None:
        key = host, id, token = question.host, question.id, question.token
        end, described = self._ends.get((host, id), {}).get(token), question.description
        if end or not (described or key in self._runs.by_key):
            answer(end or UNKNOWN)
            return
        self._waiting[key] = answer
        if described and key not in self._runs.by_key:
            self._runs.start(Order(host, described.program, described.task, token))

    def steer(self, message: SteerParts) -> None:
        job = (message.host, message.id)
        for key, run in list(self._runs.by_key.items()):
            if key[:2] == job and run.order.part:
                run.steer(message.action)
        if message.action == "cancel":
            self._ends.pop(job, None)

    def charge(self, message: Charge) -> None:
        if run := self._runs.by_key.get((message.host, message.id, "")):
            run.tending.charged_seconds += message.cpu_seconds
            run.save()

    def ended(self, run: Run, ended: Ended) -> None:
        output = f"{ended.text}\n".encode() if ended.text else b""
        if run.output is not None:
            size = os.fstat(run.output).st_size
            output = os.pread(run.output, OUTPUT_TAIL, max(0, size - OUTPUT_TAIL)) or output
            os.close(run.output)
        end = PartEnd(ended.exit_code, output, ended.cpu_seconds)
        if ended.cause != "cancelled":
            self._ends.setdefault(run.key[:2], {})[run.order.part] = end
        if answer := self._waiting.pop(run.key, None):
            answer(end)
