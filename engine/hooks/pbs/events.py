"""`pbs.event()`: why the hook runs, and its verdict."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any, NoReturn

from engine.hooks.launching import launched_command
from engine.hooks.pbs import constants
from engine.hooks.pbs.errors import EventIncompatibleError
from engine.hooks.pbs.jobs import _job, known_job, pbs_env, running_jobs
from engine.hooks.pbs.objects import _queue, _resv, _vnode, known_queue, known_resv, known_vnode
from engine.hooks.pbs.session import session
from engine.model.hook_messages import Delta
from engine.model.text import typed


class _event:
    """What does not belong to this type of event raises `EventIncompatibleError`."""

    hook_type = "site"

    def __init__(self) -> None:
        order = session.order
        self._hook, self._occasion = order.hook, order.occasion
        self.type: int = getattr(constants, order.occasion.event.upper())
        self.hook_name = order.hook.name
        self.requestor = order.occasion.requestor or None
        self.requestor_host = (order.occasion.host or order.server) if self.requestor else None

    def accept(self, ecode: int = 0) -> NoReturn:
        session.verdict, session.message = "accepted", ""
        raise SystemExit(ecode)

    def reject(self, emsg: object = "", ecode: int = 255) -> NoReturn:
        session.verdict, session.message = "rejected", typed(str(emsg))
        raise SystemExit(ecode)

    def __getattr__(self, name: str) -> NoReturn:
        raise EventIncompatibleError(f'"{name}" not found in self._param')

    def _only(self, *events: str) -> None:
        """`__getattr__` then gives the error its words."""
        if not self._occasion.event.startswith(events):
            raise AttributeError

    @property
    def freq(self) -> int:
        self._only("periodic", "exechost_periodic")
        return self._hook.freq

    @property
    def alarm(self) -> int:
        self._only("exec")
        return self._hook.alarm

    @property
    def user(self) -> str:
        self._only("exec")
        return self._hook.user

    @cached_property
    def job(self) -> _job:
        """In `modifyjob` it holds only what is to change; `job_o` is the job as it is."""
        self._only("queuejob", "modifyjob", "movejob", "runjob", "execjob")
        occasion = self._occasion
        if occasion.event == "modifyjob":
            job = _job()
            job._name = str(self.job_o)
            job._stored = {key: value for key, value in occasion.asked.items() if value}
            job._at_hand = {}
        else:
            job = known_job(occasion.job) if occasion.job else _job()
            if occasion.submit:
                job._submit = occasion.submit
            if occasion.asked:
                job._at_hand |= occasion.asked
        job._blank, job._subject = False, True
        return job

    @cached_property
    def job_o(self) -> _job:
        if not self._occasion.job or self._occasion.event != "modifyjob":
            raise AttributeError
        return known_job(self._occasion.job)

    @property
    def src_queue(self) -> _queue:
        if not self._occasion.job or self._occasion.event != "movejob":
            raise AttributeError
        return known_queue(self._occasion.job.partition)

    @cached_property
    def resv(self) -> _resv:
        self._only("resvsub")
        resv = _resv(blank=False)
        resv._stored = {key: value for key, value in self._occasion.asked.items() if value}
        resv._subject = True
        return resv

    @cached_property
    def vnode_list(self) -> dict[str, _vnode]:
        """On a host, only that host."""
        self._only("periodic", "exec")
        host = self._occasion.host
        return {name: known_vnode(name) for name in ([host] if host else session.objects("node"))}

    @property
    def vnode_list_fail(self) -> dict[str, _vnode]:
        self._only("execjob_prologue", "execjob_launch")
        return {}

    @cached_property
    def resv_list(self) -> dict[str, _resv]:
        self._only("periodic")
        return {name: known_resv(name) for name in session.objects("resv")}

    @cached_property
    def job_list(self) -> dict[str, _job]:
        self._only("exechost_periodic")
        return {str(job): job for job in running_jobs(self._occasion.host)}

    @cached_property
    def env(self) -> pbs_env:
        self._only("execjob_launch")
        return self.job.Variable_List

    @cached_property
    def argv(self) -> list[Any]:
        self._only("execjob_launch")
        return list(map(os.fsdecode, self._command))

    @cached_property
    def progname(self) -> str:
        self._only("execjob_launch")
        return os.fsdecode(self._command[0])

    @property
    def _command(self) -> tuple[bytes, ...]:
        return launched_command(self._occasion.submit) if self._occasion.submit else ()

    def _deltas(self) -> tuple[Delta, ...]:
        """All that the hook wants done, in the order in which it first did so."""
        for name, vnode in vars(self).get("vnode_list", {}).items():
            if vnode._blank:
                vnode._name = name
                session.wish("set", vnode)
        if self._occasion.event == "execjob_launch":
            self._note_launch()
        deltas = (target._delta(verb) for verb, target in list(session.wishes))
        return tuple(d for d in deltas if d.verb != "set" or d.new or d.environment or d.command)

    def _note_launch(self) -> None:
        self.job.Variable_List = self.env
        command = tuple(os.fsencode(str(word)) for word in (self.progname, *self.argv[1:]))
        if command != self._command:
            self.job._command = command


@session.cached
def event() -> _event:
    return _event()
