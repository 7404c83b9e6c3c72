"""Runs hooks on this machine, each in a process of its own that is forked ahead of need."""

from __future__ import annotations

import asyncio
import os
import signal
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec import MsgspecError
from msgspec.structs import replace

from engine.hooks.processes import FAULTS, ForkServerLink, RunProcess
from engine.hooks.protocol import INTERRUPT, LINE_LIMIT, OUTPUT_LIMIT, Brief
from engine.model.folder import Folder
from engine.model.hook_messages import Ending, Line, Look, Order, Sight
from engine.runtime.clock import Clock
from engine.wire.frames import BrokenFrame

INHERITED = ("TZ", "LANG", "LC_ALL", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF", "PBS_CONF_FILE")
SPARES = 4
# Ending a process and forking the next wait until the request that waits has had its answer.
TIDY_AFTER_SECONDS = 0.002
# A fresh process costs more than a submission. So where requests follow each other this closely,
# a hook's run takes over the process of its last, if that left no trace.
BURST_SECONDS = 0.015
BURST_EVENTS = ("queuejob", "modifyjob", "movejob", "resvsub", "runjob")
CACHED_SCRIPTS = 100
LAST_WORDS_SECONDS = 0.2
# A run that logs without end gets a pause after this many lines, and so a small share of the loop.
LINES_AT_ONCE, PAUSE_SECONDS = 50, 0.005

Script = tuple[str, bytes]  # a hook's name and its text
Looker = Callable[[Look], Awaitable[Sight]]
Listener = Callable[[Line], None]


class Sandbox:
    """It starts no process before it is first needed."""

    def __init__(self, folder: Folder, machine: str, clock: Clock, builtin: bool) -> None:
        # Beside another scheduler, our `qmgr` and `qsub` must not shadow the site's.
        path = os.environ.get("PATH", os.defpath)
        self._environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "PATH": f"{folder.bin}:{path}" if builtin else path,
            "PSE_FARM": str(folder.root),
        }
        self._machine = machine
        self._home = folder.machine(machine) / "hooks"
        self._clock = clock
        self._server: ForkServerLink | None = None
        self._spares: deque[RunProcess] = deque()
        self._spent: list[RunProcess] = []
        self._lingering: dict[Script, tuple[RunProcess, asyncio.TimerHandle]] = {}
        self._code: dict[Script, bytes] = {}
        self._closed = False

    def warm(self) -> None:
        """A failure is left for the next run to meet, and to report."""
        with suppress(OSError):
            while not self._closed and len(self._spares) < SPARES:
                self._spares.append(self._fork())

    async def close(self) -> None:
        self._closed = True
        self._spent += self._spares
        self._spares.clear()
        for script in list(self._lingering):
            self._dismiss(script)
        self._tidy()
        if self._server:
            await self._server.close()

    async def run(self, order: Order, look: Looker, say: Listener) -> Ending:
        if self._closed:
            raise asyncio.CancelledError  # no fault of the hook's, to be recorded or acted on
        script, ending = _script(order), None
        try:
            process = self._resume(script) or self._take()
        except OSError as error:
            return Ending("error", f"cannot start a process for it: {error}")
        try:
            ending = await self._until_alarm(process, order, look, say)
        finally:
            sound = ending and ending.outcome in ("accepted", "rejected") and not process.flooded
            wanted = order.occasion.event in BURST_EVENTS and script not in self._lingering
            if sound and wanted and not self._closed:
                self._linger(script, process)
            else:
                self._spend(process)
        output = process.output()
        if process.flooded:
            ending = Ending("error", f"it printed more than {OUTPUT_LIMIT >> 20} MB")
        return replace(ending, output=output)

    def _linger(self, script: Script, process: RunProcess) -> None:
        timer = asyncio.get_running_loop().call_later(BURST_SECONDS, self._dismiss, script)
        self._lingering[script] = process, timer

    def _resume(self, script: Script) -> RunProcess | None:
        if script in self._lingering and self._lingering[script][0].renew():
            process, timer = self._lingering.pop(script)
            timer.cancel()
            return process
        return None

    def _dismiss(self, script: Script) -> None:
        process, timer = self._lingering.pop(script)
        timer.cancel()
        self._spend(process)

    def _spend(self, process: RunProcess) -> None:
        self._spent.append(process)
        if len(self._spent) == 1:
            asyncio.get_running_loop().call_later(TIDY_AFTER_SECONDS, self._tidy)

    def _tidy(self) -> None:
        while self._spent:
            self._spent.pop().close()
        self.warm()

    def _fork(self) -> RunProcess:
        if not (self._server and self._server.alive):
            self._home.mkdir(0o700, parents=True, exist_ok=True)
            self._server = ForkServerLink(self._home, self._machine, self._environment)
        return self._server.fork()

    def _take(self) -> RunProcess:
        while self._spares:
            if not (spare := self._spares.popleft()).status.done():
                return spare
            spare.close()
        return self._fork()

    async def _until_alarm(
        self, process: RunProcess, order: Order, look: Looker, say: Listener
    ) -> Ending:
        try:
            async with asyncio.timeout(None) as limit:
                alarm = self._clock.call_later(order.hook.alarm, lambda: limit.reschedule(0))
                try:
                    return await self._converse(process, order, look, say)
                finally:
                    alarm.cancel()
        except (BrokenFrame, MsgspecError, UnicodeDecodeError) as error:
            return Ending("error", f"its answer cannot be read: {error}")
        except TimeoutError:
            process.signal(INTERRUPT)
            await asyncio.wait([process.status], timeout=LAST_WORDS_SECONDS)
            return Ending("timeout", f"it ran past its alarm of {order.hook.alarm} s")

    async def _converse(
        self, process: RunProcess, order: Order, look: Looker, say: Listener
    ) -> Ending:
        script = _script(order)
        code, lines = self._code.get(script, b""), 0
        await process.send(Brief(order, code))
        # Only the first frame is sure to come from before the hook's first line.
        if not code and (first := await process.receive()):
            if first.name == "end":
                return first.decoded(Ending)  # type: ignore[no-any-return]
            if len(self._code) >= CACHED_SCRIPTS:
                self._code.clear()
            self._code[script] = first.decoded(bytes)
        while frame := await process.receive():
            if frame.name == "end":
                return frame.decoded(Ending)  # type: ignore[no-any-return]
            if frame.name == "look":
                await process.send(await look(frame.decoded(Look)))
                await asyncio.sleep(0)
            elif (lines := lines + 1) > LINE_LIMIT:
                return Ending("error", f"it logged more than {LINE_LIMIT:,} messages")
            else:
                say(frame.decoded(Line))
                if lines % LINES_AT_ONCE == 0:
                    await asyncio.sleep(PAUSE_SECONDS)
        return Ending("error", _death(await asyncio.shield(process.status)))


def _script(order: Order) -> Script:
    return order.hook.name, order.source.script


def _death(status: int) -> str:
    if status < 0:
        return f"its process was lost or could not start; see state/hosts/*/hooks/{FAULTS}"
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        return f"it was killed by signal {number} ({signal.strsignal(number)})"
    return f"its process ended with status {os.WEXITSTATUS(status)} before the script did"
