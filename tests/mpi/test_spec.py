import re
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.model.base import Refusal
from engine.nodes import spec
from engine.nodes.spec import Part
from tests.mpi.manual import REQUEST, VPS

HOSTS = [
    ("hu01", ("quad", "dual"), 4),
    ("tn01", ("dual",), 2),
    ("ty01", ("single",), 1),
    ("ty02", ("single",), 1),
]


def test_the_manual_s_request_though_the_first_host_suits_two_parts():
    placement = spec.fit(spec.parse(REQUEST), HOSTS)
    assert [host for host, slots in placement for _ in range(slots)] == VPS


def test_spellings():
    assert spec.parse("") == spec.parse("nodes=1") == (Part(),)
    assert spec.parse("n01:PPN=2:b:a") == spec.parse(" Nodes = n01:a:b:ppn=2\n")
    assert spec.parse("ppn=2") == (Part(ppn=2),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0", "must be a whole number from 1"),
        ("2:ppn=x", "'x' in '2:ppn=x'"),
        ("2+", "no count or name"),
        ("1:gpus=2", "'gpus=2' is not known"),
        ("1:ppn=1:ppn=2", "ppn twice"),
        ("n1+n1", "n1 is named twice"),
        ("99999999", "the limits are"),
        ("+".join(f"1:p{n}" for n in range(101)), "100 different kinds"),
    ],
)
def test_slips(text, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        spec.parse(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1:myri", "no host has the property myri"),
        ("ty01:ppn=2", "ty01 has 1"),
        ("3:single", "needs 3 hosts, and only 2 would do"),
        ("zz", "host zz is not among"),
        ("2:dual+1:quad", "needs 3 different hosts"),
    ],
)
def test_obstacles(text, reason):
    assert reason in spec.obstacle(spec.parse(text), HOSTS)


def test_offers_are_read_no_further_than_needed():
    offers = iter(HOSTS)
    assert spec.fit(spec.parse("1+1:ppn=2"), offers)
    assert list(offers) == HOSTS[2:]


PROPERTIES = st.frozensets(st.sampled_from("abc"))
FEW = st.frozensets(st.sampled_from("abc"), max_size=1)
PARTS = st.lists(
    st.builds(Part, st.integers(1, 2), st.just(""), FEW, st.integers(1, 2)), max_size=3
)


@settings(max_examples=300)
@given(
    PARTS, st.booleans(), st.lists(st.tuples(PROPERTIES, st.integers(1, 2)), min_size=4, max_size=6)
)
def test_a_fit_is_found_exactly_when_one_exists(parts, named, hosts):
    parts = spec.parse(spec.unparse([*parts, *[Part(host="n1")] * named]))
    offers = {f"n{index}": host for index, host in enumerate(hosts)}
    nodes = [part for part in parts for _ in range(part.count)]

    def suits(names):
        return all(
            part.host in ("", name)
            and part.properties <= offers[name][0]
            and part.ppn <= offers[name][1]
            for part, name in zip(nodes, names, strict=True)
        )

    fits = set(filter(suits, permutations(offers, len(nodes))))
    listed = [(name, *host) for name, host in offers.items()]
    placement = spec.fit(parts, listed)
    assert bool(placement) == bool(fits) != bool(spec.obstacle(parts, listed))
    if placement:
        names = tuple(name for name, _ in placement)
        assert names in fits and sorted(names) == min(map(sorted, fits))


@given(st.text() | st.text("12:+=ppn a"))
def test_any_text_gives_parts_or_a_refusal(text):
    try:
        parts = spec.parse(text)
    except Refusal as refusal:
        assert str(refusal).startswith("nodes: ")
    else:
        assert spec.parse(spec.unparse(parts)) == parts
