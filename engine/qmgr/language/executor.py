"""Carries out directives, one object at a time, and tells of failures in PBS's words."""

from __future__ import annotations

import os
import socket
import sys
from functools import cached_property
from typing import cast

from engine.client import Client, Disconnected
from engine.model.base import Refusal
from engine.model.hooks import ImportHook, ReadHook
from engine.model.manage import Inspect, Kind, Manage, ManageHook, Verb
from engine.model.session import Daemon
from engine.model.text import printable
from engine.qmgr import schema
from engine.qmgr.errors import HOOK_ERROR, Error, hook_error
from engine.qmgr.language import content, queries
from engine.qmgr.language.grammar import Directive, Name

HOOKS = ("hook", "pbshook")


class Executor:
    def __init__(self, client: Client, quiet: bool, abort: bool) -> None:
        self._client = client
        self._quiet = quiet
        self._abort = abort
        self._active: dict[str, tuple[Name, ...]] = {"queue": (), "node": ()}

    @cached_property
    def _head(self) -> str:
        return next(daemon.host for daemon in self._client.read(Daemon) if daemon.role == "head")

    def tell(self, text: str) -> None:
        if not self._quiet:
            sys.stdout.flush()
            for line in text.split("\n"):
                # A directive is echoed with its own tabs and carriage returns.
                print(
                    line if "".join(line.split()).isprintable() else printable(line),
                    file=sys.stderr,
                )

    def reaches(self, server: str) -> bool:
        """There is one server: this cluster's head."""
        if server in ("default", "active", "localhost"):
            return True
        if server in (self._head, socket.gethostname(), self._client.welcome.cluster):
            return True
        self.tell(f"Unknown Host.\nqmgr: cannot connect to server {server}")
        return False

    def execute(self, directive: Directive, data: bytes) -> int:
        """Returns the exit status. `data` is the file of an `import`."""
        if directive.verb == "active":
            return self._activate(directive)
        names = directive.names or self._active.get(directive.kind, (Name(""),))
        if not names:
            self.tell(f"No Active {directive.kind.title()}s, nothing done.")
        status = 0
        for name in names:
            status = self._attempt(directive, name, data) or status
            if status and self._abort:
                break
        return status

    def _attempt(self, directive: Directive, name: Name, data: bytes) -> int:
        if not self.reaches(name.server):
            return 1
        try:
            return self._act(directive, name.name, data)
        except Disconnected:
            raise
        except Refusal as refusal:
            return self._refused(directive, name, refusal)

    def _act(self, directive: Directive, name: str, data: bytes) -> int:
        verb, kind = directive.verb, directive.kind
        wanted = [assignment.attribute for assignment in directive.assignments]
        if verb == "list":
            queries.list_objects(self._client, kind, name, wanted)
        elif verb == "print":
            return 0 if queries.print_objects(self._client, kind, name, wanted) else 1
        elif kind == "pbshook":
            raise hook_error(f"{name} does not exist!")
        elif verb in ("import", "export"):
            self._transfer(directive, name, data)
        elif kind == "hook":
            self._client.call(ManageHook(cast(Verb, verb), name, directive.assignments))
        elif kind == "sched" and (verb not in ("set", "unset") or wanted != ["scheduling"]):
            raise Error.UNSUPPORTED()
        else:
            known = cast(Kind, kind.replace("sched", "server"))
            self._manage(Manage(cast(Verb, verb), known, name, directive.assignments))
        return 0

    def _manage(self, request: Manage) -> None:
        self._client.call(request)
        if request.verb != "unset" and sys.stderr.isatty():
            for assignment in request.assignments:
                attribute = schema.spelled(request.kind, assignment.attribute) or ""
                if not schema.is_enforced(request.kind, attribute, assignment.value):
                    self.tell(f"qmgr: {attribute} is stored, but not enforced on this cluster")

    def _transfer(self, directive: Directive, name: str, data: bytes) -> None:
        if directive.kind != "hook":
            raise Error.INVALID()
        content_type, encoding, path = directive.words
        source = self._client.call(ReadHook(name))
        content.check_form(directive.verb, content_type, encoding)
        config = content_type == content.CONFIG
        if directive.verb == "export":
            content.write(
                path, content.encoded(source.config if config else source.script, encoding)
            )
            return
        suffix = os.path.splitext(path)[1] if config else ""
        if self._client.call(ImportHook(name, content.decoded(data, encoding), config, suffix)):
            self.tell(f"hook '{name}' contents overwritten")

    def _refused(self, directive: Directive, name: Name, refusal: Refusal) -> int:
        code, text = refusal.code or Error.UNSUPPORTED.code, str(refusal)
        if code == Error.UNAUTHORIZED.code:
            text = Error.UNAUTHORIZED.text
            if directive.kind in HOOKS:
                who, code = f"{self._client.welcome.caller.user}@{self._head}", HOOK_ERROR
                text = f"{who} is unauthorized to access hooks data from server {self._head}"
                if directive.verb == "list" and not name.name:
                    self.tell(text)
                    return 0
        if code == HOOK_ERROR and not sys.stderr.isatty():
            text = text.partition("\n")[0]  # scripts expect PBS's lines and no others
        if code != Error.LONG_QUEUE_NAME.code:
            self.tell(f"qmgr obj={name.name} svr={name.server}: {text}")
        what = "hook error" if code == HOOK_ERROR else f"Error ({code})"
        self.tell(f"qmgr: {what} returned from server")
        return 1 if directive.verb in ("list", "print") else code % 256

    def _activate(self, directive: Directive) -> int:
        kind, names = directive.kind, directive.names
        if not all(self.reaches(name.server) for name in names):
            return 1
        if kind not in self._active:
            if kind == "server" and not names:
                print("Active servers:\ndefault")
            return 1 if names and kind != "server" else 0
        if not names:
            print(
                f"Active {kind}s:", *(f"{n.name}@{n.server}" for n in self._active[kind]), sep="\n"
            )
            return 0
        existing = {"", *(found.name for found in self._client.call(Inspect(cast(Kind, kind))))}
        for name in names:
            if name.name not in existing:
                self.tell(f"{kind.title()} does not exist: {name.name}.")
                return 1
        self._active[kind] = names
        return 0
