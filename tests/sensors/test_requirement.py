import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.base import Refusal
from engine.sensors.requirement import parse

HOST = {"ssd": True, "scratch": 81.0, "idle": 0.0, "network": "IB", "version": "1.10"}


def unmet(requirement, values):
    return [str(term) for term in requirement.select if not term.holds(values.get)]


def test_every_section():
    requirement = parse("select[ssd && scratch>10] rusage[gpu=2:matlab=1] ORDER [scratch:-heat]")
    assert requirement.rusage == (("gpu", 2), ("matlab", 1))
    assert requirement.order == (("scratch", False), ("heat", True))
    assert requirement.names == {"ssd", "scratch", "gpu", "matlab", "heat"}
    assert unmet(requirement, {"ssd": True, "scratch": 3.0}) == ["scratch>10"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        *[(text, True) for text in ("ssd", "!idle", "!absent", "scratch >= 81", "scratch=081")],
        *[(text, True) for text in ("network==IB", "network != 'a b'", "version==1.10")],
        *[(text, False) for text in ("idle", "absent<1", "absent!=1", "version==1.1", "network>1")],
        ("ssd || idle && absent", True),
        ("(ssd || idle) && absent", False),
    ],
)
def test_selection(condition, holds):
    assert (not unmet(parse(f"select[{condition}]"), HOST)) is holds
    assert parse(condition) == parse(f"select[{condition}]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("select[ssd", "column 11: expected &&, || or ], but found the end"),
        ("select[scratch>10G]", "column 16: expected a plain number"),
        ("rusage[gpu]", "as in gpu=1"),
        ("rusage[gpu=-1]", "an amount of 0 or more"),
        ("rusage[gpu=1] rusage[gpu=2]", "column 22: expected each resource only once"),
        ("span[hosts=1]", "column 1: expected select[...]"),
        ("select[__import__('os')]", "column 8: expected a resource's name"),
        ("(" * 1000, "at most 32 levels"),
        ("a" * 5000, "longer than 4,096"),
    ],
)
def test_slips_are_located(text, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        parse(text)


WORDS = ["select[", "rusage[", "order[", "&&", "||", "ssd", "scratch", "1e3", *"]()!<>=:-' 1"]


@given(st.text() | st.lists(st.sampled_from(WORDS)).map("".join))
def test_any_text_gives_a_requirement_or_a_located_error(text):
    try:
        requirement = parse(text)
    except Refusal as refusal:
        assert "column" in str(refusal)
    else:
        assert all(term.holds(HOST.get) in (True, False) for term in requirement.select)


CONDITIONS = st.recursive(
    st.sampled_from(["ssd", "idle", "scratch>100", "scratch<100"]),
    lambda inner: (
        st.builds("({} && {} || {})".format, inner, inner, inner) | st.builds("!({})".format, inner)
    ),
    max_leaves=9,
)


@given(CONDITIONS)
def test_logic_agrees_with_python(text):
    python = text.replace("&&", "and").replace("||", "or").replace("!", "not ")
    assert (not unmet(parse(text), HOST)) == bool(eval(python, dict(HOST)))
