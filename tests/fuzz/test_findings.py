"""The seeds, and each input that once broke a parser. `make fuzz` looks for more."""

import pytest
from msgspec import msgpack

from tests.fuzz import door
from tests.fuzz.files import DATABASE
from tests.fuzz.registry import Target
from tests.fuzz.stretch import bounded, fault_of, numbered
from tests.fuzz.targets import TARGETS

M = 1 << 20

# Made when they are needed, since some are large.
FINDINGS = {
    "a guess among very many partitions": (
        "cluster_db",
        lambda: (
            DATABASE
            + numbered(b"partition_with_a_long_name_%d PSE_MEMBERS n1\n", 9_000)
            + numbered(b"partition_with_a_long_name_x%d PSE_USERS ops\n", 200)
        ),
    ),
    "a huge word": ("cluster_db", lambda: DATABASE + b"a PSE_MEMBERS " + b"x" * 7 * M),
    "very many merged mappings": (
        "site_yaml",
        lambda: b"dpumanager:\n  <<:\n" + numbered(b"  - n%d:\n", 80_000),
    ),
    "a huge duration": ("site_yaml", lambda: b"keep: " + b"0s" * 3 * M),
    "a tag that is not UTF-8": ("site_yaml", lambda: b"name: !%ed%a0%80 x"),
    "a sensor's tag that is not UTF-8": ("sensor_document", lambda: b"- resource: !!%c0%80 x"),
    "a list as a key": ("sensor_document", lambda: b"[]: x"),
    "two dashes as a value": ("pbs_scripts", lambda: b"#PBS -N--"),
    "an escape past Unicode": ("theme_files", lambda: rb'text: "\U00110000"'),
    "an escape past 31 bits": ("key_files", lambda: rb'quit: "\UFFFFFFFF"'),
    "a huge wait status": (
        "pbs_server_log",
        lambda: (
            b"01/02/2027 13:55:10;0400;S;Hook;h;started\n01/02/2027 13:55:10;0400;S;Svr;h;"
            b"Server periodic hook encountered errors: " + b"1" * 5_000
        ),
    ),
    "more memory than can cross the wire": (
        "slurm_listings",
        lambda: b"n1|mixed|3/1/0/4||92233720368547758085|1|||||",
    ),
    "more CPUs than can cross the wire": (
        "pbs_listings",
        lambda: b"Resv ID: R1\nresv_nodes = (n1:ncpus=92233720368547758082)",
    ),
    "no task on any host": ("mpi_hosts", lambda: b"n1 0"),
    "very many task counts": ("mpi_hosts", lambda: b"n1 " + b"1(x999999)," * 1_000),
    "a line continued very often": ("qmgr_language", lambda: b"a\\\n" * M),
    "a sum past the largest float": ("qmgr_values", lambda: b"1e308\n1e308"),
    "a duration past the largest float": ("pbs_quantities", lambda: b"1" * 400),
    "a colour with too many digits": ("theme_files", lambda: b"text: rgb(%s,0,0)" % (b"1" * 5_000)),
    "parentheses that never close": ("slurm_users_text", lambda: b"a\0" + b"(" * M),
    "a huge walltime": ("pbs_users_text", lambda: b"a\0\0" + b"1" * 400 + b":00:00"),
    "a limit past 63 bits": ("requests", lambda: b'JobHistory {"limit":%d}' % (1 << 63)),
    "an event past 63 bits": ("requests", lambda: b'EventHistory {"before":%d}' % (1 << 63)),
}


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_are_taken(name):
    for seed in TARGETS[name].seeds:
        TARGETS[name].read(seed)


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_finding_gives_a_result_or_a_refusal(finding):
    name, data = FINDINGS[finding]
    with bounded():
        TARGETS[name].survive(data())


def test_a_huge_user_name_never_reaches_the_name_service(monkeypatch):
    """systemd's module would abort the head."""
    asked = []
    monkeypatch.setattr("pwd.getpwnam", lambda user: asked.append(len(user)) or {}[user])
    door.ask(("Access", msgpack.encode({"user": "u" * 5 * M})))
    assert max(asked, default=0) < 1_000


def test_a_fault_or_endless_work_is_noticed():
    def spin(data):
        while True:
            pass

    assert fault_of(Target(int, ()), b"x").startswith("ValueError")
    assert fault_of(Target(spin, ()), b"", 0.01).startswith("TooSlow")
