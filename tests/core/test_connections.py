"""A client that misbehaves costs only its own connection."""

import pytest

from engine import __version__
from engine.client import Disconnected, SocketTransport
from engine.model.base import Refusal
from engine.model.hosts import Drain, Host
from engine.model.job_requests import Submit
from engine.model.jobs import Job
from engine.model.session import Hello, Read, Watch
from engine.wire import unix
from engine.wire.frames import REFUSED, REQUEST_LIMIT, Frame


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
