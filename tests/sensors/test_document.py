import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from engine.model.resources import Resource
from engine.sensors import document, stream

CLEAN = """\
- resource: gpu
  description: fan #2: left [top]
  type: number
  direction: increase
  value: 4
  release: yes
  assign: yes
  slotresource: yes
  locale: n2 n1
- resource: network
  type: text
  value: IB
- resource: ssd
  type: tag
"""
MEANT = (
    Resource("gpu", "number", 4, ("n2", "n1"), "fan #2: left [top]", "increase", True, True, True),
    Resource("network", "text", "IB", ("here",)),
    Resource("ssd", "tag", None, ("here",)),
)
GOOD = "- resource: good\n  type: tag\n"


def read(text):
    return document.read(text.encode(), "here")


def one(**fields):
    fields = {"resource": "x", "type": "number", "value": "1"} | fields
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "- " + "\n  ".join(lines) + "\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("  ", "\t").replace("value: ", "value:\t"),
        CLEAN.replace("\n  ", "\n"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace("\n", "\n    # note\n").replace("value: 4", "value: 4 # four"),
        CLEAN.replace("type: number", "Type: NUMBER").replace("yes", "Yes"),
        CLEAN.replace("- resource", "-\n  resource"),
        CLEAN.replace("n2 n1", "[n2, n1]"),
        CLEAN.replace("n2 n1", "\n  - n2\n  - n1"),
        CLEAN.replace("n2 n1", "n[2,1]"),
        CLEAN.rstrip(),
    ],
)
def test_documents_as_people_write_them(saved):
    assert read(saved) == document.Reading(MEANT)


@pytest.mark.parametrize(
    ("kind", "written", "meant"),
    [
        *[("number", "08", 8), ("number", "010", 10), ("number", "1e3", 1000)],
        *[("number", "-.5", -0.5), ("number", '"7"', 7)],
        *[("text", text, text) for text in ("10:30", "no", "1.10", "a: b", "*", "", "x" * 31)],
    ],
)
def test_values_are_converted_by_their_type(kind, written, meant):
    assert read(one(type=kind, value=written)).resources[0].value == meant


@pytest.mark.parametrize(
    "text", ['"fast" disk', "'tis", "[x] {y", "# one", "> 5", "*&!", "x" * 255]
)
def test_a_description_may_hold_anything(text):
    assert read(one(description=text) + GOOD).resources[0].description == text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"resource": "x" * 33}, "resource: the name is longer than 32"),
        ({"resource": "9lives"}, "resource: the name must begin with a letter"),
        *[({"resource": f"a{c}b"}, "cannot contain") for c in ".!-=+*/[]@:&|{}'`\\\" \x1b"],
        ({"resource": None}, "resource: it is missing"),
        ({"description": "x" * 256}, "resource x: description: it is longer than 255"),
        ({"type": "float"}, "type: 'float' is not known; write number, text or tag"),
        ({"type": None}, "type: it is missing"),
        ({"direction": "up"}, "direction: 'up' is not known"),
        ({"release": "maybe"}, "release: 'maybe' is not known; write yes or no"),
        ({"type": "text", "assign": "yes"}, "assign: it is only for type: number"),
        ({"assign": "yes", "value": "1.5"}, "value: with assign"),
        *[({"value": text}, "is not a number") for text in ("", "nan", "1e999", "12G", "0,8")],
        ({"value": None}, "value: it is missing"),
        ({"value": '"open'}, "value: not YAML"),
        ({"value": "[" * 9 + "]" * 9}, "value: it is nested too deeply"),
        ({"value": "[" * 100_000}, "nest"),
        ({"type": "text", "value": "x" * 32}, "value: a text must be shorter than 32"),
        ({"locale": "n[1-99999999]"}, "the limit is"),
        ({"locle": "all"}, "locle: no such field; write `locale`"),
        ({"Value": "2"}, "value: it is given twice"),
    ],
)
def test_a_bad_resource_is_located_and_the_others_count(fields, message):
    reading = read(GOOD + one(**fields) + GOOD.replace("good", "better"))
    assert [resource.name for resource in reading.resources] == ["good", "better"]
    (problem,) = reading.problems
    assert problem.startswith("line 3") and message in problem


def test_chatter_and_foreign_fields_are_reported_but_spoil_nothing():
    reading = read("[INFO] starting\n" + one(unit="GB"))
    assert len(reading.resources) == 1
    assert ["[INFO]" in reading.problems[0], "unit" in reading.problems[1]] == [True, True]


def test_a_name_has_one_value_for_each_pool():
    reading = read(one(locale="a b") + one(locale="all") + one(locale="b a"))
    assert [resource.hosts for resource in reading.resources] == [("a", "b"), ("all",)]
    assert "reported twice" in reading.problems[0]


@pytest.mark.parametrize(
    ("limit", "what"), [("RESOURCE_LIMIT", "resources"), ("LINE_LIMIT", "lines")]
)
def test_too_large_a_document_is_refused(monkeypatch, limit, what):
    monkeypatch.setattr(document, limit, 2)
    assert read(CLEAN) == document.Reading((), (f"the document has over 2 {what}",))


STYLES = st.fixed_dictionaries(
    {
        "default_flow_style": st.sampled_from([False, None, True]),
        "default_style": st.sampled_from([None, '"', "'", "|", ">"]),
        "width": st.sampled_from([20, 80]),
        "indent": st.sampled_from([2, 4]),
        "allow_unicode": st.booleans(),
    }
)
WORDS = st.lists(
    st.sampled_from([*"-#:'\"[{|>é\\", " ", " ", "\n", "word", "type: tag"]), max_size=25
)


@given(WORDS.map("".join), st.floats(allow_nan=False, allow_infinity=False), STYLES)
def test_what_a_library_writes_is_read_back(description, value, style):
    hosts = ["n1", "n2"]
    written = [
        {"resource": name, "type": "number", "value": value, "release": True}
        | {"description": description, "locale": hosts}
        for name in "ab"
    ]
    for text in (yaml.dump(written, **style), json.dumps(written, indent=style["indent"])):
        reading = read(text)
        assert reading.problems == ()
        found = [
            (r.value, r.description.rstrip("\n"), r.hosts, r.release) for r in reading.resources
        ]
        assert found == [(value, description.rstrip("\n"), ("n1", "n2"), True)] * 2


NOISE = st.sampled_from([*CLEAN.split(" "), *"\n\t\r\0-:[]{}'\"|>#? ", "&a ", "*a", "!!", "- {"])


@given(st.binary() | st.lists(NOISE).map(lambda words: " ".join(words).encode()))
def test_any_output_gives_resources_or_located_problems(data):
    assert all(problem.startswith("line ") for problem in document.read(data, "n1").problems)


@given(st.lists(st.integers(1, 40), min_size=1))
def test_documents_end_at_the_same_place_however_they_arrive(sizes):
    data, documents, ended = b"a: 1\n---\r\nb: ---\n  ---\n--- # two\nhalf", stream.Documents(), []
    for size in [*sizes, len(data)]:
        ended += documents.feed(data[:size])
        data = data[size:]
    assert [b"".join(text.split()).removeprefix(b"#two") for text in ended] == [b"a:1", b"b:------"]
    assert documents.begun


def test_an_overlong_document_is_dropped_whole():
    documents = stream.Documents()
    assert documents.feed(b"x" * (stream.DOCUMENT_LIMIT + 1)) == [] and documents.too_long
    assert documents.feed(b"\ntail: 1\n---\nnext: 1\n---\n") == [b"next: 1\n"]
