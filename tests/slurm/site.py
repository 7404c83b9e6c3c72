"""A head on a site's scheduler, asked as any user. PBS's tests use it too."""

import asyncio
import os
import pwd
from contextlib import asynccontextmanager

from engine.head.head import Head
from engine.model.config import Config, Site
from engine.model.job_requests import Submit
from engine.model.session import Read
from engine.runtime.accounts import identify
from engine.runtime.clock import Clock


class Asker:
    def __init__(self, head):
        self.head, self.tables = head, head.hub.tables
        self.tasks = []

    def caller(self, user=None):
        account = pwd.getpwnam(user) if user else pwd.getpwuid(os.getuid())
        return self.head.front.authorise(identify(account.pw_uid, account.pw_gid), False)

    async def ask(self, request, user=None):
        return await self.head.hub.door.ask(self.caller(user), request)

    async def read(self, row, user=None):
        return {row.key: row for row in await self.ask(Read(row.table), user)}

    async def errors(self, action, user=None):
        return {outcome.id: outcome.error for outcome in await self.ask(action, user)}

    def watch(self, *tables):
        """As a console does. Returns the list that the changes are added to."""
        seen = []

        async def follow(table):
            async for changes in table.watch(self.caller()):
                seen.append(changes)

        self.tasks += [asyncio.create_task(follow(table)) for table in tables]
        return seen


@asynccontextmanager
async def site_head(scheduler, clock=None, folder=None):
    if folder:
        folder.make_state()
    config = Config(Site(scheduler=scheduler))
    async with Head(folder, config, "head", clock or Clock()) as head:
        asker = Asker(head)
        yield asker
        for task in asker.tasks:
            task.cancel()
        await asyncio.gather(*asker.tasks, return_exceptions=True)


def submission(folder, *command, **fields):
    environment = fields.pop("environment", {b"PATH": b"/usr/bin:/bin"})
    return Submit(tuple(map(os.fsencode, command)), bytes(folder), environment, **fields)


def stand_in(folder, monkeypatch, **scripts):
    """Puts shell scripts on the PATH under these names."""
    folder.mkdir(exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
