"""A `Submit` as an sbatch command."""

from __future__ import annotations

import re

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.job_requests import Submit, TrySubmit
from engine.model.text import decode
from engine.runtime.hub import Service
from engine.runtime.service import handles
from engine.schedulers.site.jobs import Queue
from engine.schedulers.slurm.commands import SlurmCommands


class Submitter(Service):
    decides_rights = True

    def __init__(self, commands: SlurmCommands, queue: Queue) -> None:
        super().__init__(commands.hub)
        self._commands = commands
        self._queue = queue

    @handles(Submit)
    async def submit(self, caller: Caller, submit: Submit) -> str:
        answer = decode(await self._sbatch(caller, submit, "--parsable"))
        self._queue.hurry()
        if not (match := re.search(r"^([0-9]+)(;\S+)?$", answer, re.MULTILINE)):
            raise Refusal(f"sbatch named no job; it said {answer[:200]!r}")
        return match[1]

    @handles(TrySubmit)
    async def try_submit(self, caller: Caller, request: TrySubmit) -> None:
        await self._sbatch(caller, request.submit, "--test-only")

    async def _sbatch(self, caller: Caller, submit: Submit, mode: str) -> bytes:
        # Imported late, as a console should show the queue before anything is submitted.
        from engine.schedulers.slurm import sbatch

        shown = await self._commands.show("licenses") if submit.requirement else []
        words = ["sbatch", mode, *sbatch.arguments(submit, [row["LicenseName"] for row in shown])]
        # With SBATCH_WAIT the id would come only once the job had ended.
        environment = {k: v for k, v in submit.environment.items() if k != b"SBATCH_WAIT"}
        submit = replace(submit, environment=environment)
        return (await self._commands.submit(words, caller, submit, sbatch.script(submit))).checked()
