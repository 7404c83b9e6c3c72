"""Submits jobs through qsub."""

from __future__ import annotations

from engine.model.base import Caller, Refusal
from engine.model.job_requests import Submit, TrySubmit
from engine.model.partitions import Access
from engine.model.text import decode
from engine.runtime.hub import Service
from engine.runtime.service import handles
from engine.schedulers.pbs.rows import ID
from engine.schedulers.pbs.server import Server
from engine.schedulers.site.commands import Words
from engine.schedulers.site.jobs import Queue


class Submitter(Service):
    decides_rights = True

    def __init__(self, server: Server, queue: Queue) -> None:
        super().__init__(server.hub)
        self._server = server
        self._queue = queue

    @handles(Submit)
    async def submit(self, caller: Caller, submit: Submit) -> str:
        words, script = await self._translate(submit)
        done = await self._queue.commands.submit(words, caller, submit, script)
        id = decode(done.checked()).strip()
        self._queue.hurry()
        if not ID.fullmatch(id):
            raise Refusal(f"qsub named no job; it said {id[:200]!r}")
        return id

    @handles(TrySubmit)
    async def try_submit(self, caller: Caller, request: TrySubmit) -> None:
        """qsub has no dry run, so this finds only what can be told from here."""
        await self._translate(request.submit)
        if name := request.submit.partition:
            decision = (await self.hub.door.ask(caller, Access(caller.user, name)))[name]
            if not decision.allowed:
                raise Refusal(f"{caller.user} may not use queue {name}: {decision.rule}")

    async def _translate(self, submit: Submit) -> tuple[Words, bytes]:
        # Imported late, as a console should show the queue before anything is submitted.
        from engine.schedulers.pbs import qsub

        if submit.requirement:
            await self._server.ready()
        return ["qsub", *qsub.arguments(submit, self._server.resources)], qsub.script(submit)
