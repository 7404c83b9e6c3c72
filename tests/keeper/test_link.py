import asyncio
import socket
import subprocess
import threading

import pytest

from engine.farmd import keeper_link
from engine.keeper.home import Home
from engine.model.folder import Folder


@pytest.fixture
def home(tmp_path):
    folder = Folder(tmp_path)
    folder.machine("n1").mkdir(parents=True)
    return Home(folder, "n1")


@pytest.fixture
async def ends(monkeypatch):
    """The sockets of each pair that is made, held so that only `close` closes them."""
    made, make_pair = [], socket.socketpair

    def record():
        made.extend(make_pair())
        return made[-2:]

    monkeypatch.setattr(socket, "socketpair", record)
    return made


async def test_no_socket_stays_open_if_the_agent_stops_while_its_keeper_starts(
    home, ends, monkeypatch
):
    starting, may_end = threading.Event(), threading.Event()

    def slow_start(*arguments, **options):
        starting.set()
        may_end.wait()

    monkeypatch.setattr(subprocess, "run", slow_start)
    connecting = asyncio.create_task(keeper_link.connect(home, "n1", print))
    await asyncio.to_thread(starting.wait)
    connecting.cancel()
    await asyncio.wait([connecting])
    may_end.set()
    await asyncio.get_running_loop().shutdown_default_executor()
    assert [end.fileno() for end in ends] == [-1, -1]


async def test_no_socket_stays_open_if_the_keeper_cannot_start(home, ends, monkeypatch):
    monkeypatch.setattr("sys.executable", str(home.folder.root / "missing"))
    with pytest.raises(FileNotFoundError):
        await keeper_link.connect(home, "n1", print)
    assert [end.fileno() for end in ends] == [-1, -1]
