"""Runs a scheduler's commands with a caller's rights, and keeps track of its outages."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE

from engine.model.base import Caller, Record, Refusal
from engine.model.job_requests import Submit
from engine.model.session import Status
from engine.model.text import decode
from engine.runtime.accounts import run_as
from engine.runtime.hub import Hub

# Seconds of silence from a command: until the scheduler is probed, until the screen says so, and
# until the command is killed.
DOUBT, SLOW, TIMEOUT = 2.0, 5.0, 25.0
# About a millisecond's parsing, which is as long as a key should wait for the interpreter.
CHUNK = 48 << 10

Words = Sequence[str | bytes]


class Outage(Refusal):
    """The scheduler cannot be reached, as opposed to having said no."""


class Done(Record, frozen=True):
    program: str
    status: int
    out: bytes
    err: str

    @property
    def complaint(self) -> str:
        lines = dict.fromkeys(filter(None, map(str.strip, self.err.splitlines())))
        return "; ".join(lines) or f"{self.program} exited with status {self.status}"

    def checked(self) -> bytes:
        if self.status:
            raise Refusal(self.complaint)
        return self.out


class Commands:
    """Programs are found on the head's own PATH, never on a caller's."""

    scheduler: str  # its name, for people
    # Prefixes of the variables that say which cluster is meant, and of those that alter listings.
    locating: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.listed: float | None = None  # when the jobs were last read
        self._outages: dict[object, Status] = {}

    def is_outage(self, done: Done) -> bool:
        raise NotImplementedError

    async def probe(self) -> None:
        """Raises `Outage` if there is a quick way to tell that a silent command will fail."""

    def find(self, program: str) -> str:
        if path := shutil.which(program):
            return os.path.abspath(path)
        raise Outage(f"{program} is not on the PATH, so {self.scheduler} cannot be asked")

    def report(self, source: object, outage: str) -> None:
        """The status row shows the oldest outage that has not been taken back with ''."""
        if outage:
            old = self._outages.get(source)
            since = old.since if old else self.listed or self.hub.clock.time()
            self._outages[source] = Status(outage, since)
        else:
            self._outages.pop(source, None)
        self.hub.tables.status.replace_all(list(self._outages.values())[:1])

    async def run(self, words: Words, caller: Caller | None = None) -> Done:
        """As the caller, or else as the head. Only an outage is raised."""
        async with self._started(words, caller, self._environment(caller)) as child:
            return await child.finish()

    async def output(self, words: Words, caller: Caller | None = None) -> bytes:
        return (await self.run(words, caller)).checked()

    async def stream(self, words: Words) -> AsyncGenerator[bytes, None]:
        """A long listing, as it arrives. If the command fails, that is raised at the end."""
        async with self._started(words, None, self._environment(None)) as child:
            while chunk := await child.read():
                yield chunk
            (await child.finish()).checked()

    async def submit(self, words: Words, caller: Caller, submit: Submit, script: bytes) -> Done:
        """In the submitter's folder and environment, but always to the head's cluster."""
        locating = tuple(map(os.fsencode, self.locating))
        environment = {k: v for k, v in submit.environment.items() if not k.startswith(locating)}
        environment |= {k: v for k, v in os.environb.items() if k.startswith(locating)}
        # `subprocess` would enter the folder before it gives up the head's rights.
        entering: Words = ["env", b"--chdir=" + submit.folder, self.find(os.fsdecode(words[0]))]
        with open(os.memfd_create("script"), "w+b") as file:
            file.write(script)
            file.seek(0)
            async with self._started(
                [*entering, *words[1:]], caller, environment, file.fileno(), submit.umask
            ) as child:
                child.program = os.fsdecode(words[0])
                return await child.finish()

    def _environment(self, caller: Caller | None) -> dict[bytes, bytes]:
        """Another user may read their process's environment, so they get little of the head's."""
        own = caller is None or caller.uid == os.getuid()
        shared = (*self.locating, "PATH", "LD_LIBRARY_PATH", "TZ")
        variables = {
            name: value
            for name, value in os.environ.items()
            if (not name.startswith(self.ignored) if own else name.startswith(shared))
        }
        variables.update(self.settings, LC_ALL="C")
        variables.setdefault("TZ", ":/etc/localtime")  # or libc checks that file for every date
        return {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}

    @asynccontextmanager
    async def _started(
        self,
        words: Words,
        caller: Caller | None,
        environment: dict[bytes, bytes],
        stdin: int = DEVNULL,
        umask: int = -1,
    ) -> AsyncIterator[_Child]:
        program = os.fsdecode(words[0])
        try:
            process = await asyncio.create_subprocess_exec(
                self.find(program),
                *words[1:],
                stdin=stdin,
                stdout=PIPE,
                stderr=PIPE,
                env=environment,
                cwd="/",
                umask=umask,
                start_new_session=True,
                **(run_as(caller) if caller and os.getuid() == 0 else {}),
            )
        except (OSError, ValueError) as error:
            raise Refusal(f"cannot run {program}: {error}") from error
        child = _Child(self, program, process, polls=caller is None)
        try:
            yield child
        finally:
            await child.close()


class _Child:
    def __init__(
        self, commands: Commands, program: str, process: asyncio.subprocess.Process, polls: bool
    ) -> None:
        assert process.stdout and process.stderr
        self.program = program
        self._commands = commands
        self._polls = polls  # if it hangs, the tables grow old
        self._process = process
        self._stdout = process.stdout
        self._stderr = asyncio.create_task(process.stderr.read())
        self._heard = asyncio.get_running_loop().time()
        self._failure: Outage | None = None
        self._watchdog = asyncio.create_task(self._watch())

    async def read(self) -> bytes:
        chunk = await self._stdout.read(CHUNK)
        self._heard = asyncio.get_running_loop().time()
        return chunk

    async def finish(self) -> Done:
        out = bytearray()
        while chunk := await self.read():
            out += chunk
        done = Done(
            self.program, await self._process.wait(), bytes(out), decode(await self._stderr)
        )
        if done.status and self._failure:
            raise self._failure
        if done.status and self._commands.is_outage(done):
            raise Outage(f"{self._commands.scheduler} is not answering: {done.complaint}")
        return done

    async def close(self) -> None:
        self._watchdog.cancel()
        self._stderr.cancel()
        self._commands.report(self, "")
        if self._process.returncode is None:
            self._kill()
            await self._stdout.read()
            await self._process.wait()

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    async def _watch(self) -> None:
        commands = self._commands
        try:
            await self._silence(DOUBT)
            await commands.probe()
            await self._silence(SLOW)
            if self._polls:
                commands.report(
                    self, f"{commands.scheduler} is not answering: {self.program} hangs"
                )
            await self._silence(TIMEOUT)
            raise Outage(f"{self.program} timed out: no answer for {TIMEOUT:g} s")
        except Outage as failure:
            self._failure = failure
            self._kill()

    async def _silence(self, seconds: float) -> None:
        while (left := self._heard + seconds - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(left)
