"""Targets for the wire and the door.

The head here has no agent, runs no hook and looks up no name, so no request reaches outside it.
"""

import asyncio
import json
import logging
import socket
from contextlib import AsyncExitStack, suppress
from functools import cache
from unittest.mock import patch

from msgspec import Raw, msgpack

from engine import __version__, config
from engine.head.front import Front
from engine.head.session import Session
from engine.load.server import LoadServer
from engine.model.base import Refusal
from engine.model.folder import Folder
from engine.qmgr.hook_registry import HookRegistry
from engine.runtime.hub import Hub
from engine.runtime.service import log, log_loop_faults
from engine.schedulers.builtin.inventory import Inventory
from engine.schedulers.builtin.job_manager import JobManager
from engine.schedulers.builtin.parts import PartStarter
from engine.sensors.server import SensorServer
from engine.wire.frames import REFUSED, REQUEST_LIMIT, BrokenFrame, Frame, Unpacker, pack
from tests.fuzz.files import DATABASE, SITE
from tests.fuzz.registry import saved, target
from tests.support.clock import ManualClock, settle

SERVICES = (Inventory, LoadServer, SensorServer, HookRegistry, JobManager, PartStarter)
SUBMIT = 'Submit {"command":["=true"],"folder":"=/","environment":{"=A":"=1"}'


@target(pack(Frame(1, "Read", {"table": "jobs"})) + pack(Frame(0, "ping", [1.5, b"x", None])))
def frames(data):
    unpacker = Unpacker(REQUEST_LIMIT)
    try:
        for piece in (data[:5], data[5:]):
            list(unpacker.feed(piece))
    except BrokenFrame as error:
        raise Refusal(str(error)) from error


@target(
    SUBMIT + ',"nodes":"1:ppn=2","limit":60,"priority":1,"name":"a","umask":18,"hold":true}\n'
    'Alter {"ids":["1"],"limit":5.0,"nodes":"1","priority":2,"attributes":{"project":"p"}}\n'
    'Release {"ids":["1"]}\nWhy {"id":"1"}\nMove {"ids":["1"],"partition":"b"}\n'
    'Describe {"id":"1"}',
    SUBMIT + ',"array":"1-3","pmem":1024,"exclusive":true,"pref_comm":["shm"],"output":"=o"}\n'
    f'{SUBMIT},"after":["1"],"requirement":"ssd"}}\nHold {{"ids":["1"]}}\n'
    'Cancel {"ids":["1_2","1"]}\nJobHistory {"limit":5}\nWait {"ids":["1"],"since":1.0}\n'
    'ReadLog {"id":"1_1","offset":-1,"size":9}\nRequeue {"ids":["1"]}',
    'Reserve {"nodes":"n1","start":1800000100,"end":1800000200.0,"users":["ops"],"name":"r"}\n'
    'Unreserve {"id":"R1"}\nDrain {"host":"n1","reason":"disk"}\nLoadHistory {"host":"n1"}\n'
    'Access {"user":"ops","partition":"a","groups":["ops"]}\nEventHistory {"limit":5,"before":9}',
    'Manage {"verb":"create","kind":"resource","name":"r","assignments":'
    '[{"attribute":"type","value":"long"},{"attribute":"flag","value":"nh"}]}\n'
    'Manage {"verb":"set","kind":"node","name":"n1","assignments":'
    '[{"attribute":"resources_available.ncpus","value":"2","operator":"+="}]}\n'
    'Manage {"verb":"set","kind":"queue","name":"a","assignments":'
    '[{"attribute":"max_run","value":"[u:ops=1]"},{"attribute":"priority","value":"5"}]}\n'
    'Inspect {"kind":"queue","name":"a","definition":true}',
    'ManageHook {"verb":"create","name":"h","assignments":'
    '[{"attribute":"event","value":"periodic"},{"attribute":"freq","value":"5"}]}\n'
    'ImportHook {"name":"h","content":"={}","config":true,"suffix":".json"}\nReadHook {"name":"h"}',
)
def requests(text):
    """A line is a request's name and its body in JSON, where `=` begins bytes."""
    calls = []
    for line in text.split("\n"):
        name, _, body = line.partition(" ")
        with suppress(ValueError, OverflowError, RecursionError):
            calls.append((name, msgpack.encode(_with_bytes(json.loads(body)))))
    if calls:
        ask(*calls)


def ask(*calls):
    """Raises any fault that a new head logs, or else its first refusal."""
    faults = _Faults(logging.ERROR)
    with (
        patch.object(log, "handlers", [faults]),
        patch("socket.getaddrinfo", side_effect=socket.gaierror),
    ):
        written = asyncio.run(_serve(calls))
    for record in faults.records:
        raise record.exc_info[1] if record.exc_info else AssertionError(record.getMessage())
    for frame in written:
        if frame.name == REFUSED:
            raise Refusal(*frame.body)


async def _serve(calls):
    log_loop_faults()
    hub, outlet = Hub(None, _config(), "head", ManualClock()), _Outlet()
    front = Front(hub)
    services = [front, *(kind(hub) for kind in SERVICES)]
    async with AsyncExitStack() as stack:
        stack.callback(hub.store.close)
        for service in services:
            hub.add(service)
        for service in services:
            await service.start()
            stack.push_async_callback(service.stop)
        session = Session(hub, lambda read_only: front.authorise(hub.caller, read_only), outlet)
        stack.callback(session.close)
        hello = ("Hello", msgpack.encode({"version": __version__}))
        for id, (name, body) in enumerate([hello, *calls], 1):
            session.receive(Frame(id, name, Raw(body)))
            await settle()
        await hub.clock.advance(5)
        for table in hub.tables.by_name.values():
            msgpack.encode(table.read(hub.caller))
    return outlet.frames


@cache
def _config():
    saved("door/site.yaml", SITE)
    return config.load(Folder(saved("door/cluster.db", DATABASE.replace(b"ops ", b"")).parent))


def _with_bytes(value):
    if isinstance(value, dict):
        return {_with_bytes(key): _with_bytes(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_bytes(item) for item in value]
    return value[1:].encode() if isinstance(value, str) and value.startswith("=") else value


class _Outlet:
    def __init__(self):
        self.frames = []

    def write(self, frame):
        pack(frame)
        self.frames.append(frame)

    async def room(self):
        pass


class _Faults(logging.Handler):
    def __init__(self, level):
        super().__init__(level)
        self.records = []

    def emit(self, record):
        self.records.append(record)
