"""The PBS server's own hooks, through its qmgr, and their runs, from its log."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec.structs import replace

from engine.model.base import Caller, Refusal
from engine.model.hooks import Hook, HookHistory, HookRun, HookSource, ReadHook, ReadRun, RunReport
from engine.model.manage import ManageHook
from engine.runtime.door import UNAUTHORIZED
from engine.runtime.server_log import DEBUG3
from engine.runtime.service import handles
from engine.schedulers.pbs.commands import (
    Attributes,
    PbsCommands,
    is_true,
    parse_listing,
    whole,
    words,
)
from engine.schedulers.pbs.log_files import LogFiles
from engine.schedulers.pbs.server import Server
from engine.schedulers.site.polling import Poller

RUNS_SHOWN, RECENT = 1_000, 10
LIST_PAUSE = 60.0
SETTABLE = ("enabled", "freq", "alarm", "order", "debug")
ROOT_ONLY = "PBS shows its hooks only to root on the server's own host"


class Hooks(Poller):
    """The log is read often, as that costs the server nothing; qmgr is asked seldom."""

    busy_pause = quiet_pause = 2.0
    essential = False

    def __init__(self, commands: PbsCommands, server: Server) -> None:
        tables = commands.hub.tables
        super().__init__(commands, [tables.hooks, tables.hook_runs], server)
        self._server = server
        home = commands.configuration.get("PBS_HOME", "/var/spool/pbs")
        self._log = LogFiles(Path(home, "server_logs"))
        self._refusal = self._unreadable = ""
        self._listed: dict[str, Attributes] = {}
        self._list_again = float("-inf")
        tables.hooks.visible = tables.hook_runs.visible = self._check_rights
        tables.hook_runs.refresh = self.refresh

    async def poll(self) -> bool:
        lines, changes = self._log.lines, self._log.changes
        try:
            await self._log.catch_up()
            self._unreadable = ""
        except OSError as error:
            self._unreadable = f"cannot read its runs in {self._log.folder}: {error.strerror}"
        now = self.hub.clock.monotonic()
        if now >= self._list_again or self._log.changes != changes or not self.watched:
            done = await self.commands.run(["qmgr", "-c", "list hook"])
            self._list_again = now + LIST_PAUSE
            self._refusal = f"{ROOT_ONLY} ({done.complaint})" if done.status else ""
            self._listed = parse_listing(done.out, "Hook ")
        elif self._log.lines == lines:
            return False
        self._publish()
        return True

    def _publish(self) -> None:
        runs = self._runs()
        self.hub.tables.hook_runs.replace_all(runs[-RUNS_SHOWN:])
        by_hook: dict[str, list[HookRun]] = {}
        for run in runs:
            by_hook.setdefault(run.hook, []).append(run)
        self.hub.tables.hooks.replace_all(
            self._hook(name, values, by_hook.get(name, [])) for name, values in self._listed.items()
        )

    def _hook(self, name: str, values: Attributes, runs: list[HookRun]) -> Hook:
        events = words(values.get("event", "").strip('"'))
        numbers = {key: whole(values.get(key)) for key in ("alarm", "freq", "order")}
        hook = Hook(
            name,
            is_true(values.get("enabled")),
            events,
            values.get("user", ""),
            debug=is_true(values.get("debug")),
            fail_action=words(values.get("fail_action", "").removeprefix("none")),
            imported=True,
            running=self._log.runs.running(name),
            recent=tuple(run.outcome for run in runs[-RECENT:]),
            warning=self._unreadable or self._blind_spot(events),
        )
        return replace(hook, **{key: n for key, n in numbers.items() if n is not None})

    def _blind_spot(self, events: tuple[str, ...]) -> str:
        if events and all(event.startswith("exec") for event in events):
            return "it runs on the nodes, so its runs are in their logs and not shown here"
        logged = whole(self._server.attributes.get("log_events"))
        if logged is not None and not logged & DEBUG3:
            return f"only failed runs are logged; for all, set server log_events={logged | DEBUG3}"
        return ""

    def _runs(self) -> list[HookRun]:
        runs = (report.run for report in self._log.runs.reports.values())
        return sorted(runs, key=lambda run: run.started)

    def _check_rights(self, caller: Caller) -> None:
        """Refuses, where an empty table would pass for a server without hooks."""
        if self._refusal or caller.uid not in (0, self.hub.caller.uid):
            raise Refusal(self._refusal or ROOT_ONLY, UNAUTHORIZED)

    async def _read_runs(self, caller: Caller) -> None:
        await self.current()
        self._check_rights(caller)
        if self._unreadable:
            raise Refusal(self._unreadable)

    @handles(HookHistory)
    async def history(self, caller: Caller, request: HookHistory) -> list[HookRun]:
        await self._read_runs(caller)
        runs = [run for run in self._runs() if request.hook in ("", run.hook)]
        return runs if request.limit is None else runs[max(0, len(runs) - request.limit) :]

    @handles(ReadRun)
    async def read_run(self, caller: Caller, request: ReadRun) -> RunReport:
        await self._read_runs(caller)
        if request.id not in self._log.runs.reports:
            raise Refusal(f"there is no run {request.id} in the server's recent logs")
        return self._log.runs.reports[request.id]

    @handles(ReadHook)
    async def read_hook(self, caller: Caller, request: ReadHook) -> HookSource:
        directive = f"export hook {_word(request.name)} application/x-python default"
        return HookSource(await self.commands.output(["qmgr", "-c", directive], caller))

    @handles(ManageHook)
    async def manage(self, caller: Caller, request: ManageHook) -> None:
        changes = request.assignments
        if (
            request.verb != "set"
            or not changes
            or any(c.attribute not in SETTABLE for c in changes)
        ):
            raise Refusal(f"on PBS, only {', '.join(SETTABLE)} are set from here; use `pse qmgr`")
        settings = ",".join(f"{c.attribute}{c.operator}{_word(c.value)}" for c in changes)
        directive = f"set hook {_word(request.name)} {settings}"
        await self.commands.output(["qmgr", "-c", directive], caller)
        self._list_again = float("-inf")
        self.hurry()


def _word(text: str) -> str:
    """qmgr reads a `;` or a `,` as the start of something else."""
    if not re.fullmatch(r"[\w.+-]+", text):
        raise Refusal(f"{text!r} is not a name or a value that PBS takes")
    return text
