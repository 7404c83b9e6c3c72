"""What a hook gets from `import pbs`. Names, types and values are PBS's."""

# ruff: noqa: F403, F405
from __future__ import annotations

from os import fsencode as _fsencode

from engine.hooks.pbs.attributes import pbs_resource as pbs_resource
from engine.hooks.pbs.constants import *
from engine.hooks.pbs.errors import *
from engine.hooks.pbs.events import event as event
from engine.hooks.pbs.jobs import _job
from engine.hooks.pbs.jobs import exec_vnode as exec_vnode
from engine.hooks.pbs.jobs import pbs_env as pbs_env
from engine.hooks.pbs.jobs import vchunk as vchunk
from engine.hooks.pbs.objects import _queue, _resv, _vnode
from engine.hooks.pbs.objects import server as server
from engine.hooks.pbs.quantities import *
from engine.hooks.pbs.session import session as _session
from engine.hooks.pbs.texts import *
from engine.model.hook_messages import Line as _Line
from engine.model.text import decode as _decode

job = _job
queue = _queue
resv = _resv
vnode = _vnode

# The worker fills these in before the hook's first line.
pbs_conf: dict[str, str] = {}
hook_config_filename: str | None = None

_MASKS = {
    **dict.fromkeys((LOG_DEBUG, LOG_WARNING, LOG_ERROR), EVENT_SYSTEM | EVENT_ADMIN),
    **{mask: mask for label, mask in globals().items() if label.startswith("EVENT_")},
}


def logmsg(level: int, message: str) -> None:
    if level not in _MASKS:
        raise TypeError(f"Invalid severity or eventtype value <{level}>")
    _session.say(_Line(_MASKS[level], _message(message)))


def logjobmsg(id: str, message: str) -> None:
    _session.say(_Line(EVENT_JOB, _message(message), _message(str(id))))


def _message(message: object) -> str:
    if not isinstance(message, str | bytes):
        raise TypeError(f"a bytes-like object is required, not {type(message).__name__!r}")
    return _decode(_fsencode(message))


def reboot(command: str = "") -> None:
    """The hook goes on, so that the rest of a health check takes effect."""
    logmsg(EVENT_ERROR, "pbs.reboot() is not carried out on this cluster: reboot the host by hand")


def get_pbs_conf() -> dict[str, str]:
    return pbs_conf


def get_local_nodename() -> str:
    return _session.order.occasion.host or _session.order.server
