"""Keeps the hooks and their scripts. The hook runner follows the table, and runs them."""

from __future__ import annotations

import asyncio
import re
import subprocess

from msgspec.structs import replace

from engine.model.base import Caller, Record, Refusal
from engine.model.hooks import Hook, HookSource, ImportHook, ReadHook
from engine.model.manage import ManageHook
from engine.model.text import decode
from engine.qmgr import content_check, hook_attributes
from engine.qmgr.audit import log_request
from engine.qmgr.errors import hook_error
from engine.runtime.helpers import python_module
from engine.runtime.hub import Hub, Service
from engine.runtime.server_log import ADMIN, DEBUG2
from engine.runtime.service import handles
from engine.store import Shelf

OWN_FIELDS = (*hook_attributes.PLAIN, "events", "fail_action", "imported", "generation")
CONFIG_SUFFIXES = (".json", ".py", ".txt", ".xml", ".ini")
NAME = re.compile(r"""[A-Za-z][^\s,;@=/"']{0,254}""")
CONTENT_LIMIT = 4 << 20


class StoredHook(Record, frozen=True):
    """One record, so that a hook and its script are never stored apart."""

    hook: Hook
    script: bytes | None = None
    config: bytes | None = None
    config_suffix: str = ""


class HookRegistry(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._hooks = Shelf(hub.store, "hooks", StoredHook)
        self._counters = Shelf(hub.store, "hook_counters", int)

    async def start(self) -> None:
        for stored in self._hooks.items.values():
            self.hub.tables.hooks.put(stored.hook)

    @handles(ManageHook)
    def manage(self, caller: Caller, request: ManageHook) -> None:
        try:
            if request.verb == "create":
                self._create(caller, request)
            elif request.verb == "delete":
                self._delete(caller, request.name)
            else:
                self._change(caller, request)
        except Refusal as refusal:
            self.hub.log.write(ADMIN, "Hook", f"mgr_hook_{request.verb}", str(refusal))
            raise

    @handles(ReadHook)
    def read(self, caller: Caller, request: ReadHook) -> HookSource:
        stored = self._find(request.name)
        return HookSource(stored.script or b"", stored.config or b"", stored.config_suffix)

    @handles(ImportHook)
    async def import_content(self, caller: Caller, request: ImportHook) -> bool:
        self._find(request.name)
        log_request(self.hub, caller, "Hook", request.name, "mgr_hook_import")
        fault = await _fault(request)
        old = self._find(request.name)  # again, since other requests were served meanwhile
        replaces = (old.config if request.config else old.script) is not None
        if fault:
            refusal = hook_error(f"{_not_imported(request, replaces)}\n{fault}")
            self.hub.log.write(ADMIN, "Hook", "mgr_hook_import", str(refusal).replace("\n", ": "))
            raise refusal
        if request.config:
            new = replace(old, config=request.content, config_suffix=request.suffix)
        else:
            new = replace(old, script=request.content)
        self._save(new, restart=True)
        if replaces:
            text = f"hook '{request.name}' contents overwritten"
            self.hub.log.write(DEBUG2, "Hook", "mgr_hook_import", text)
        return replaces

    def _find(self, name: str) -> StoredHook:
        if name not in self._hooks.items:
            raise hook_error(f"{name} does not exist!" if name else "no hook name specified")
        return self._hooks.items[name]

    def _create(self, caller: Caller, request: ManageHook) -> None:
        name = request.name
        _check_name(name)
        if name in self._hooks.items:
            raise hook_error(f"hook name '{name}' already registered, try another name")
        self._save(StoredHook(self._changed(Hook(name), request)), restart=True)
        log_request(self.hub, caller, "Hook", name, "created")

    def _delete(self, caller: Caller, name: str) -> None:
        self._find(name)
        self._hooks.remove(name)
        self.hub.tables.hooks.remove(name)
        log_request(self.hub, caller, "Hook", name, "deleted")

    def _change(self, caller: Caller, request: ManageHook) -> None:
        stored = self._find(request.name)
        log_request(self.hub, caller, "Hook", request.name, f"mgr_hook_{request.verb}")
        old, new = stored.hook, self._changed(stored.hook, request)
        named = {assignment.attribute.lower() for assignment in request.assignments}
        if request.verb == "set" and "order" in named and "periodic" in new.events:
            text = "Setting order for a periodic hook has no effect"
            self.hub.log.write(ADMIN, "Hook", request.name, text)
        timed_anew = (
            set(new.events).difference(old.events).intersection(hook_attributes.TIMED_EVENTS)
        )
        restart = "freq" in named or ("enabled" in named and new.enabled) or bool(timed_anew)
        self._save(replace(stored, hook=new), restart)

    def _changed(self, hook: Hook, request: ManageHook) -> Hook:
        hook = hook_attributes.changed(hook, request.verb, request.assignments)
        if "provision" in hook.events:
            for name, other in self._hooks.items.items():
                if name != hook.name and "provision" in other.hook.events:
                    raise hook_error(
                        f"Another hook '{name}' already has event 'provision', "
                        "only one 'provision' hook allowed"
                    )
        return hook

    def _save(self, stored: StoredHook, restart: bool) -> None:
        hook = replace(stored.hook, imported=bool(stored.script))
        if restart:
            # One count for all hooks and all time: a name that is used again starts above its past.
            hook = replace(hook, generation=self._counters.items.get("generation", 0) + 1)
            self._counters.put("generation", hook.generation)
        self._hooks.put(hook.name, replace(stored, hook=hook))
        table = self.hub.tables.hooks
        row = table.rows.get(hook.name, hook)
        table.put(replace(row, **{field: getattr(hook, field) for field in OWN_FIELDS}))


def _check_name(name: str) -> None:
    if not name:
        raise hook_error("no hook name specified")
    if name.startswith("PBS"):
        raise hook_error(
            f"hook_name '{name}', cannot use PBS as a prefix it is reserved for pbs hooks"
        )
    if not (NAME.fullmatch(name) and name.isprintable()):
        raise hook_error(
            "a hook's name begins with a letter, and has at most 255 characters, "
            "none of them a blank, a quote or one of , ; @ = /"
        )


async def _fault(request: ImportHook) -> str:
    """Why the content cannot be parsed, if so."""
    if len(request.content) > CONTENT_LIMIT:
        raise hook_error(f"the file is larger than {CONTENT_LIMIT >> 20} MB")
    suffix = request.suffix if request.config else ".py"
    if suffix and suffix not in CONFIG_SUFFIXES:
        choices = " ".join(CONFIG_SUFFIXES)
        raise hook_error(f"<input-file> contains an invalid suffix, should be one of: {choices}")
    if suffix not in content_check.CHECKED_SUFFIXES:
        return ""
    if len(request.content) <= content_check.SHORT:
        return content_check.fault(suffix, request.content)
    command = python_module(content_check.__name__, suffix)
    done = await asyncio.to_thread(
        subprocess.run, command, input=request.content, capture_output=True
    )
    if done.returncode:
        return f"the check ended with status {done.returncode}"
    return decode(done.stdout).strip()


def _not_imported(request: ImportHook, replaces: bool) -> str:
    if request.config:
        return f"Failed to validate config file, hook '{request.name}' config file not overwritten"
    kept = f", hook '{request.name}' contents not overwritten" if replaces else ""
    return f"Failed to compile script{kept}"
