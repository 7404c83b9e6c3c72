import pytest

from engine.clusterdb import media
from engine.clusterdb.access import decide
from engine.model.base import Refusal
from engine.model.hosts import Host
from tests.config.samples import HEAD

LISTS = "main PSE_USERS !a\nmain PSE_USERS b\nmain PSE_GROUPS !bad\nmain PSE_GROUPS good\n"


@pytest.mark.parametrize(
    ("user", "groups", "allowed", "line"),
    [
        ("a", ["good"], False, 5),
        ("b", ["bad"], True, 6),
        ("c", ["good", "bad"], False, 7),
        ("c", ["good"], True, 8),
        ("c", [], False, 6),
        ("!a", ["!bad"], False, 6),
    ],
)
def test_the_first_rule_decides_and_names_its_line(partitions, user, groups, allowed, line):
    decision = decide(partitions(HEAD + LISTS)["main"], user, groups)
    assert decision.allowed == allowed and f"cluster.db:{line} (main)" in decision.rule


def test_denials_alone_leave_it_open(partitions):
    assert decide(partitions(HEAD + "main PSE_USERS !a")["main"], "b", []).allowed


def test_the_first_shared_medium():
    offer = ("shm", "mc", "lo=127.0.0.0", "ib=12.144.32.0", "site=12.0.0.0/8", "ethernet")
    a, b, c, d = (
        Host(address, addresses=("127.0.0.1", "::1", "nonsense", address))
        for address in ("12.144.32.1", "12.144.32.2", "12.144.33.1", "10.0.0.1")
    )
    chosen = [media.choose(offer, [a, other]) for other in (a, b, c, d)]
    assert chosen == ["shm", "ib", "site", "ethernet"]
    assert media.choose(offer, [Host("x", local=True), Host("y", local=True)]) == "shm"
    assert media.choose(offer, [a], ["ib"]) == "ib"
    assert media.choose(offer, [a, d], ["ib"]) == ""
    for picked in ("mine=10.0.0.0", "myrinet"):
        with pytest.raises(Refusal, match="pick one of"):
            media.choose(offer, [a], [picked])
