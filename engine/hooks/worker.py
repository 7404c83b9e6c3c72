"""A run of a hook in the process that was forked for it, and those that follow it at once."""

from __future__ import annotations

import faulthandler
import gc
import linecache
import marshal
import os
import pwd
import select
import socket
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any

from engine.hooks import pbs
from engine.hooks.pbs.session import session
from engine.hooks.protocol import ALARM_SIGNAL, MESSAGE_CHARACTERS, Brief
from engine.hooks.traces import Traces
from engine.model.folder import Folder
from engine.model.hook_mark import READ_ONLY_VARIABLE, process_name
from engine.model.hook_messages import Ending, Line, Look, Occasion, Order, Sight
from engine.model.hooks import Hook, HookSource
from engine.model.job_requests import Submit
from engine.model.text import decode
from engine.runtime import kernel
from engine.wire.frames import REPLY_LIMIT, Frame, Unpacker, pack

TRACEBACK_CHARACTERS = 20_000
OUR_FILES = os.path.dirname(__file__)
IDLE_SECONDS = 0.012  # while runs follow faster than this, there is no time to spare
RUNS_PER_PROCESS = 100
WARM_UPS = 20  # Python rewrites the code that it has run a few times
TYPICAL = "import pbs; e = pbs.event(); e.job.Resource_List['walltime'] = 60; e.accept()"
_occasion = Occasion("queuejob", submit=Submit((b"true",), b"/", {b"HOME": b"/"}))
_order = Order("0", Hook("rehearsal"), HookSource(), _occasion, "")
REHEARSAL = pack(Frame(0, "", Brief(_order, marshal.dumps(compile(TYPICAL, "", "exec")))))


class Channel:
    """To the daemon that started the run."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._unpacker = Unpacker(REPLY_LIMIT)
        self._turn = threading.RLock()  # a hook may have threads
        self.pid = os.getpid()

    def send(self, name: str, body: object) -> None:
        with self._turn:
            self._socket.sendall(pack(Frame(0, name, body)))

    def receive(self, kind: Any) -> Any:
        while data := self._socket.recv(1 << 16):
            for frame in self._unpacker.feed(data):
                return frame.decoded(kind)
        os._exit(0)

    def say(self, line: Line) -> None:
        self.send("line", Line(line.mask, line.text[:MESSAGE_CHARACTERS], line.job[:200]))

    def look(self, look: Look) -> Sight:
        if os.getpid() != self.pid:
            raise RuntimeError("only the hook's own process can read from the server")
        with self._turn:
            self.send("look", look)
            sight: Sight = self.receive(Sight)
        if sight.error:
            raise RuntimeError(f"cannot read from the server: {sight.error}")
        return sight


def prepare(machine: str) -> None:
    """Once, in the fork server: all that runs have in common."""
    sys.modules["pbs"] = pbs
    session.folder, session.machine = Folder(os.environ["PSE_FARM"]), machine
    state = str(session.folder.state)
    pbs.pbs_conf.update(dict.fromkeys(("PBS_EXEC", "PBS_HOME", "PBS_MOM_HOME"), state))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    faulthandler.enable()
    faulthandler.register(ALARM_SIGNAL, chain=True)
    for _ in range(WARM_UPS):
        _rehearse()


def serve(connection: socket.socket) -> None:
    channel = Channel(connection)
    session.look, session.say = channel.look, channel.say
    if not select.select([connection], [], [], IDLE_SECONDS)[0]:
        _rehearse()
    traces = Traces()
    for left in reversed(range(RUNS_PER_PROCESS)):
        ending = _run(channel.receive(Brief), channel)
        # A child that the hook forked comes by here too, and has no say.
        if os.getpid() != channel.pid:
            return
        channel.send("end", ending)
        _leave_run()
        if not left or ending.outcome == "error" or traces.any():
            break
        channel.send("fit", None)
    connection.recv(1)  # until it is killed, when that is in nobody's way


def _run(brief: Brief, channel: Channel) -> Ending:
    try:
        code = marshal.loads(brief.code) if brief.code else _compiled(brief.order, channel)
        kernel.rename(process_name(brief.order.run))
        _enter_run(brief.order)
        if brief.order.hook.user == "pbsuser" and brief.order.occasion.job:
            _become(brief.order.occasion.job.user)
            kernel.die_with_parent()  # a change of user undoes it
        ending = _execute(code)
    except BaseException as error:
        ending = _failure(error)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    return ending


def _rehearse() -> None:
    """Most of a short run's time goes on copying the shared pages that it writes to. This has
    them copied while nobody waits; before the fork, it fills Python's and msgspec's caches."""
    for frame in Unpacker(REPLY_LIMIT).feed(REHEARSAL):
        brief: Brief = frame.decoded(Brief)
        _enter_run(brief.order)
        pack(Frame(0, "end", _execute(marshal.loads(brief.code))))
    _leave_run()


def _compiled(order: Order, channel: Channel) -> CodeType:
    code = compile(order.source.script, _file_name(order), "exec", dont_inherit=True)
    channel.send("code", marshal.dumps(code))
    return code


def _file_name(order: Order) -> str:
    return f"{order.hook.name}.py"


def _enter_run(order: Order) -> None:
    session.order = order
    pbs.pbs_conf["PBS_SERVER"] = order.server
    if order.dry:
        os.environ[READ_ONLY_VARIABLE] = "1"
    if order.source.config:
        # A file without a name cannot be left behind.
        with open(os.memfd_create("hook.CF"), "wb", closefd=False) as config:
            config.write(order.source.config)
        path = f"/proc/{os.getpid()}/fd/{config.name}"
        pbs.hook_config_filename = os.environ["PBS_HOOK_CONFIG_FILE"] = path
    linecache.cache[_file_name(order)] = (partial(decode, order.source.script),)


def _leave_run() -> None:
    session.reset()
    if path := pbs.hook_config_filename:
        os.close(int(os.path.basename(path)))
        pbs.hook_config_filename = None
        os.environ.pop("PBS_HOOK_CONFIG_FILE", None)


def _become(user: str) -> None:
    account = pwd.getpwnam(user)
    if account.pw_uid != os.getuid():
        os.initgroups(user, account.pw_gid)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
    os.environ.update(HOME=account.pw_dir, USER=user, LOGNAME=user)
    os.chdir(account.pw_dir if os.access(account.pw_dir, os.X_OK) else "/")


def _execute(code: CodeType) -> Ending:
    names: dict[str, Any] = {"__name__": "builtins"}
    with suppress(SystemExit):
        exec(code, names)
    # The process may be killed after its verdict, so files that the hook left open are closed now.
    names.clear()
    gc.collect(1)
    deltas = pbs.event()._deltas()
    if session.verdict == "rejected":
        return Ending("rejected", session.message[:MESSAGE_CHARACTERS], deltas)
    return Ending("accepted", deltas=deltas)


def _failure(error: BaseException) -> Ending:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(OUR_FILES)]
    message = f"{type(error).__name__}: {report}".removesuffix(": ")
    text = "".join(report.format())
    return Ending(
        "error",
        _sendable(message[:MESSAGE_CHARACTERS]),
        traceback=_sendable(text[-TRACEBACK_CHARACTERS:]),
    )


def _sendable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
