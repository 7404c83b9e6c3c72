"""A client that misbehaves costs only its own connection."""

import asyncio
import os
import signal

import pytest

from engine import __version__, config
from engine.client import Disconnected, Hung, SocketTransport
from engine.head import doorway
from engine.head.head import Head
from engine.model.base import Caller, Link, Refusal
from engine.model.hosts import Drain, Host
from engine.model.job_requests import Submit, Wait
from engine.model.jobs import Job
from engine.model.session import EventHistory, Hello, Read, Watch
from engine.runtime.clock import Clock
from engine.wire import unix
from engine.wire.frames import REFUSED, REQUEST_LIMIT, Frame, pack
from tests.support.waiting import eventually


@pytest.fixture
async def head(cluster):
    cluster.folder.make_state()
    async with Head(cluster.folder, config.load(cluster.folder), "n1", Clock()) as head:
        yield head


def answer_to(cluster, *frames):
    transport = SocketTransport(unix.connect(cluster.folder.door))
    answers = []
    for frame in frames:
        transport.send(frame)
        answers += transport.receive()
    assert answers[-1].name == REFUSED
    return answers[-1].decoded(tuple)[0]


def test_oversized_and_broken_frames_end_their_connection(cluster):
    other = cluster.up().client()
    for data in ((REQUEST_LIMIT + 1).to_bytes(4), b"\0\0\0\3\xc1\xc1\xc1", b"\0\0\0\0"):
        connection = unix.connect(cluster.folder.door)
        connection.sendall(data)
        with pytest.raises(Disconnected):
            SocketTransport(connection).receive()
    assert len(other.read(Host)) == 2


def test_wrong_calls_are_refused_in_words(cluster):
    cluster.up()
    hello = Frame(1, "Hello", Hello(__version__))
    assert "begins with Hello" in answer_to(cluster, Frame(1, "Read", Read("jobs")))
    assert "this is pse-console 0.0.1" in answer_to(cluster, Frame(1, "Hello", Hello("0.0.1")))
    assert "Fly is not supported" in answer_to(cluster, hello, Frame(2, "Fly", None))
    assert "malformed Read" in answer_to(cluster, hello, Frame(2, "Read", {"table": 5}))
    assert "no table" in answer_to(cluster, hello, Frame(2, "Read", Read("chairs")))


def test_a_stalled_reader_holds_nobody_up_and_catches_up(cluster):
    stalled, other = cluster.up().client(), cluster.client()
    seen = {}
    stalled.start(Watch("jobs"), lambda c: seen.update((j.id, j) for j in c.rows), pytest.fail)
    # Far more than a socket's buffer holds.
    other.call(Submit((b"true",), b"/", {}, name="n" * 100, array="1-10000", hold=True))
    assert len(other.read(Job)) == 10_000

    while len(seen) < 10_000:
        stalled.pump()


def test_a_read_only_connection_changes_nothing(cluster):
    client = cluster.up().client(read_only=True)
    with pytest.raises(Refusal, match="read-only"):
        client.call(Drain("n1", "no"))
    assert "Drain" not in client.welcome.can
    assert not any(host.drained for host in client.read(Host))


def test_a_stopped_head_is_given_up_and_a_quiet_one_is_not(cluster, monkeypatch):
    pid, waiting = cluster.up().head_pid(), []
    monkeypatch.setattr("engine.client.QUIET_SECONDS", 0.02)
    monkeypatch.setattr("engine.client.PINGS", 1_000)
    client = cluster.client()
    client.start(
        Wait((cluster.pse("submit", "--hold", "--", "true"),)), waiting.append, pytest.fail
    )
    client.pump()
    assert not waiting

    monkeypatch.setattr("engine.client.PINGS", 2)
    os.kill(pid, signal.SIGSTOP)
    with pytest.raises(Hung, match=f"process {pid}: no answer"):
        cluster.client()


async def test_unfinished_requests_of_one_user_are_bounded(head, monkeypatch):
    monkeypatch.setattr(doorway, "BYTES_PER_USER", 1 << 20)
    connections = [
        await asyncio.open_unix_connection(sock=unix.connect(head.hub.folder.door))
        for _ in range(3)
    ]
    for _, writer in connections:
        writer.write(REQUEST_LIMIT.to_bytes(4) + bytes(400_000))
    await eventually(lambda: sum(r.at_eof() or bool(r.exception()) for r, _ in connections) == 1)
    for _, writer in connections:
        writer.close()


async def test_nothing_is_read_for_a_client_that_takes_no_answers(head):
    for number in range(2_000):
        head.hub.events.record(None, f"{number:500}")
    reads = []
    head.hub.tables.events.visible = reads.append
    reader, writer = await asyncio.open_unix_connection(sock=unix.connect(head.hub.folder.door))
    requests = [Hello(__version__), *[Read("events")] * 50]
    writer.writelines(pack(Frame(n, type(r).__name__, r)) for n, r in enumerate(requests, 1))
    await eventually(lambda: reads)
    assert len(reads) == 1

    while len(reads) < 50:
        assert await reader.read(1 << 20)
    writer.close()


async def test_history_comes_in_pages_of_what_the_caller_may_see(head, monkeypatch):
    monkeypatch.setattr(EventHistory, "MOST", 3)
    for number in range(10):
        head.hub.events.record(None, str(number), Link("hooks" if number % 2 else "jobs", "1"))
    user = Caller("user1", 61001, 61001)
    last = await head.hub.door.ask(user, EventHistory(99))
    earlier = await head.hub.door.ask(user, EventHistory(2, last[0].id))
    assert [event.text for event in earlier + last] == list("02468")
