"""`list` and `print`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from engine.client import Client
from engine.model.hooks import Hook, ReadHook
from engine.model.manage import Inspect, Kind, PbsObject
from engine.qmgr import hook_attributes, schema
from engine.qmgr.errors import Error, hook_error
from engine.qmgr.language import content, display


def list_objects(client: Client, kind: str, name: str, wanted: Sequence[str]) -> None:
    for found in _fetch(client, kind, name, wanted, definition=False):
        print("\n".join(display.listed(kind, found)))


def print_objects(client: Client, kind: str, name: str, wanted: Sequence[str]) -> bool:
    """Returns whether there were any. The server comes after all that it refers to."""
    if kind == "server" and not wanted:
        print_objects(client, "resource", "", ())
        print_objects(client, "queue", "", ())
    objects = _fetch(client, kind, name, wanted, definition=True)
    if objects and not (kind == "resource" and name):
        print(display.comment(display.HEADINGS[kind]))
    for found in objects:
        for line in display.printed(kind, found):
            print(line)
        if kind == "hook":
            _print_content(client, found.name)
    return bool(objects)


def _print_content(client: Client, name: str) -> None:
    source = client.call(ReadHook(name))
    for content_type, data in {
        content.SCRIPT: source.script,
        content.CONFIG: source.config,
    }.items():
        print(f"import hook {name} {content_type} base64 -")
        print(content.encoded(data, "base64").decode())


def _fetch(
    client: Client, kind: str, name: str, wanted: Sequence[str], definition: bool
) -> list[PbsObject]:
    wanted = wanted[::-1]  # as PBS has them
    if kind in ("hook", "pbshook"):
        # There are no hooks of PBS's own here.
        hooks = [h for h in client.read(Hook) if kind == "hook" and name in ("", h.name)]
        if name and not hooks:
            raise hook_error("hook not found")
        return [_of_hook(hook, wanted) for hook in hooks]
    if kind == "sched":
        [server] = _fetch(client, "server", "", ["scheduling"], definition)
        host = [] if definition else [("sched_host", server.name)]
        return [PbsObject("default", (*host, *server.attributes))]
    known = cast(Kind, kind)
    objects = client.call(Inspect(known, name, definition))
    names = [schema.spelled(known, attribute.partition(".")[0]) for attribute in wanted]
    if None in names:
        raise Error.UNDEFINED()
    return [_narrowed(found, names) for found in objects] if names else objects


def _narrowed(found: PbsObject, names: Sequence[str | None]) -> PbsObject:
    pairs = (p for n in dict.fromkeys(names) for p in found.attributes if p[0].split(".")[0] == n)
    return PbsObject(found.name, tuple(pairs))


def _of_hook(hook: Hook, wanted: Sequence[str]) -> PbsObject:
    attributes = dict(hook_attributes.listed(hook))
    for attribute in wanted:
        if attribute not in attributes:
            raise hook_error(f"unknown hook attribute {attribute}")
    return PbsObject(hook.name, tuple((name, attributes[name]) for name in wanted or attributes))
