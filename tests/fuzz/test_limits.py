"""Past its limit each input is refused in a few words, with little time and memory."""

import pytest
from msgspec import msgpack

from engine.model.base import Refusal
from tests.fuzz import door
from tests.fuzz.files import DATABASE
from tests.fuzz.stretch import bounded, numbered
from tests.fuzz.targets import TARGETS

M = 1 << 20
JOB = {"command": [b"true"], "folder": b"/", "environment": {}}
TAG = b"- {resource: r%d, type: tag, locale: %s}\n"

# The target, what its refusal says, and the input.
INPUTS = [
    ("cluster_db", "limit of 8 MB", lambda: DATABASE + b"#" * 8 * M),
    ("cluster_db", "limit of 10,000", lambda: numbered(b"p%d PSE_MEMBERS n1\n", 10_001)),
    ("site_yaml", "limit of 12 levels", lambda: b"[" * 20 + b"]" * 20),
    (
        "site_yaml",
        "limit of 256",
        lambda: b"hosts: {n1: {properties: [%s]}}" % numbered(b"p%d,", 257),
    ),
    (
        "site_yaml",
        "limit of 1,000,000",
        lambda: b"a: &a [%s]\nb: [%s]" % (b"x," * 2_000, b"*a," * 2_000),
    ),
    ("host_ranges", "limit is 100,000", lambda: b"n[" + b"1," * 3 * M + b"1]"),
    ("host_ranges", "limit of 8", lambda: b"n[1-99999]" + b"[000000000000000001]" * 200),
    ("sizes_and_durations", "not a duration", lambda: b"9" * M),
    ("sensor_document", "over 200,000 lines", lambda: b"\n" * M),
    ("sensor_document", "nested too deeply", lambda: b"- locale: " + b"[" * 9 + b"]" * 9),
    (
        "sensor_document",
        "aliases make it over 4 MB",
        lambda: TAG % (0, b"&l '%s'" % (b"," * 250_000)) + numbered(TAG.replace(b"%s", b"*l"), 30),
    ),
    ("requirements", "4,096 characters", lambda: b"a||" * M),
    ("requirements", "32 levels", lambda: b"(" * 4_000),
    ("node_specs", "262,144 characters", lambda: b"n" * M),
    ("node_specs", "10,000 parts", lambda: b"1+" * 10_000 + b"1"),
    ("select_chunks", "262,144 characters", lambda: b"1+" * M),
    ("array_specs", "100,000 tasks", lambda: b"1," * 7 * M + b"1"),
    ("array_specs", "100,000 tasks", lambda: b"0-999999999"),
    ("pbs_scripts", "4 MB", lambda: b"#" * 5 * M),
    ("pbs_scripts", "65,536 characters", lambda: b"#PBS -N " + b"a" * M),
    ("pbs_scripts", "2,000 words", lambda: b"#PBS -v A=1\n" * 300_000),
    ("pbs_scripts", "2,000 words", lambda: b"#PBS" + b" -h" * 20_000),
    ("pbs_scripts", "131,072 characters", lambda: b"#PBS -A %s\n" % (b"a" * 60_000) * 60),
    ("mpi_hosts", "limit of 1,000,000", lambda: b"n[1-99999] 999999(x99999)"),
    ("qmgr_language", "1 MB", lambda: b"set server comment=" + b"a" * M),
    ("frames", "over the limit", lambda: b"\xff" * 4),
    ("frames", "broken frame", lambda: (M + 3).to_bytes(4) + b"\x93\x01\xa0" + b"\x91" * M),
    ("theme_files", "64 kB", lambda: b"#" * M),
    ("key_files", "64 kB", lambda: b"#" * M),
]
REQUESTS = [
    ("Cancel", "ids", lambda: {"ids": [""] * 15 * M}),
    ("Access", "groups", lambda: {"user": "ops", "groups": [""] * M}),
    ("Submit", "command", lambda: JOB | {"command": [b"a"] * M}),
    ("TrySubmit", "pref_comm", lambda: {"submit": JOB | {"pref_comm": ["shm"] * M}}),
]


@pytest.mark.parametrize(("name", "words", "data"), INPUTS)
def test_input_past_its_limit(name, words, data):
    with bounded(), pytest.raises(Refusal, match=words) as refusal:
        TARGETS[name].read(data())
    assert all(len(line) < 300 for line in str(refusal.value).splitlines())


@pytest.mark.parametrize(("name", "field", "body"), REQUESTS)
def test_a_list_in_a_request_past_its_limit(name, field, body):
    call = name, msgpack.encode(body())
    with bounded(), pytest.raises(Refusal, match=f"{field}: the limit is 250,000 items"):
        door.ask(call)
