"""Who gets through a load server's port, on loopback."""

import socket
import ssl

import psutil
import pytest

from engine import __version__
from engine.client import Disconnected, SocketTransport
from engine.model.folder import Folder
from engine.model.hosts import Host
from engine.model.links import Greeting
from engine.model.load import LoadReport
from engine.remote.authority import Authority
from engine.remote.keys import Keys
from engine.wire.frames import DONE, REFUSED, Frame
from tests.support.waiting import until


@pytest.fixture
def port(cluster, free_port):
    port = free_port
    cluster.up(
        "configuration_data PSE_PARTITIONS main\nconfiguration_data PSE_LOADSERVERS n1\n"
        f"configuration_data PSE_SERVICEPORT {port}\nmain PSE_MEMBERS n[1-3]\n",
        "hosts:\n  n1: {address: 127.0.0.1}\n",
    )
    return port


def greet(port, context, version=__version__, user=""):
    """The link, and the server's answer."""
    plain = socket.create_connection(("127.0.0.1", port))
    link = SocketTransport(context.wrap_socket(plain) if context else plain)
    link.send(Frame(0, "Greeting", Greeting(version, user=user)))
    return link, until(lambda: list(link.receive()))[0]


def context_of(cluster, host):
    return Keys(cluster.folder).context(host, server=False)


def report(host):
    return Frame(0, "LoadReport", LoadReport(host, 7.0, 1.0, 1, 1, 1))


def loads(cluster):
    with cluster.client() as client:
        return {host.name: host.load for host in client.read(Host)}


def drain(link):
    with pytest.raises(Disconnected):
        while True:
            link.receive()


def test_peers_without_our_certificate_get_nothing(cluster, port, tmp_path):
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    other = Folder(tmp_path)
    other.make_state()
    Authority(Keys(other))
    foreign = Keys(other).context("n2", server=False)
    foreign.verify_mode = ssl.CERT_NONE

    for context in (None, anonymous, foreign):
        with pytest.raises(Disconnected):
            greet(port, context)
    assert greet(port, context_of(cluster, "n2"))[1].name == DONE


def test_a_revoked_or_replaced_certificate_is_cut_off_and_refused(cluster, port):
    for host, command in (("n2", ["--revoke"]), ("n3", [])):
        context = context_of(cluster, host)
        link, _ = greet(port, context)
        cluster.pse("host-key", host, *command)
        drain(link)
        _, answer = greet(port, context)
        assert answer.name == REFUSED
        assert "revoked" in answer.decoded(tuple)[0]


@pytest.mark.parametrize(
    ("host", "options", "words"),
    [
        ("n2", {"version": "0.0.1"}, f"runs pse-console 0.0.1, and n1 runs {__version__}"),
        ("n2", {"user": "root"}, "root has no job running on n2"),
        ("n9", {}, "n9 is not a remote host"),
        ("n1", {}, "n1 is not a remote host"),
    ],
)
def test_refusals_are_in_plain_words(cluster, port, host, options, words):
    _, answer = greet(port, context_of(cluster, host), **options)
    assert answer.name == REFUSED
    assert words in answer.decoded(tuple)[0]


def test_an_agent_speaks_only_for_its_own_host(cluster, port):
    link, _ = greet(port, context_of(cluster, "n2"))
    link.send(report("n2"))
    until(lambda: loads(cluster)["n2"] == 7)

    link.send(report("n3"))
    drain(link)
    assert loads(cluster)["n3"] is None


def test_a_broken_message_costs_only_its_link(cluster, port):
    good, _ = greet(port, context_of(cluster, "n2"))
    bad, _ = greet(port, context_of(cluster, "n3"))
    bad.send(Frame(0, "LoadReport", "not a report"))
    drain(bad)

    good.send(report("n2"))
    until(lambda: loads(cluster)["n2"] == 7)


def test_a_cluster_of_local_hosts_opens_no_port(cluster):
    assert psutil.Process(cluster.up().head_pid()).net_connections("inet") == []
