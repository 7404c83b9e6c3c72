import re

import pytest

from engine.config import FILE_LIMIT
from tests.config.samples import HEAD, MANUAL

OFFER = "configuration_data PSE_PARTITIONS a b c\n"


def test_the_manuals_tables(load):
    config = load(MANUAL)
    compute, fast1, fast2 = config.partitions
    assert compute.members == tuple(config.hosts) == ("mach1", "mach2", "machine3", "machine4")
    assert (compute.default, fast1.default, compute.children) == (True, False, ("FAST1", "FAST2"))
    assert (fast1.sched_policy, fast2.sched_policy) == ("sched_rr", "sched_other")
    for row in config.partitions:
        assert (row.users, row.groups) == (("!field",), ("users",))
        assert (row.default_priority, row.priority_limit) == (19, 30)
        assert row.filesystems == ("system1:/PSE", "/usr/pse")
        assert row.pref_comm == ("shm", "mc", "atm", "fddi", "ethernet")
    assert (config.service_port, config.update_period, config.loadavg) == (6666, 60, 5)
    assert config.load_servers == ("mach1", "mach2")
    origins = {setting.name: setting.origin for setting in fast1.settings}
    assert origins["PSE_USERS"] == "cluster.db:16 (compute)"
    assert origins["PSE_FILESYSTEM"] == "cluster.db:9 (configuration_data)"
    assert origins["PSE_PRIORITY_LIMIT"] == "default"
    [warning] = config.warnings
    assert warning.line == 16 and "!user1" in warning.text and compute.warnings == (warning.text,)


@pytest.mark.parametrize(
    "saved",
    [
        MANUAL.replace("\n", "\r\n"),
        MANUAL.replace("\n", "\r"),
        "\ufeff" + MANUAL,
        MANUAL.replace(" ", "\t"),
        MANUAL.replace(" ", " \u00a0"),
        MANUAL.replace("\n", " # PSE_USERS all\n  "),
        MANUAL.replace("\n", "; caf\xe9\n").encode("latin-1"),
        MANUAL.replace("mach1 mach2", "mach1, mach2,"),
        MANUAL.replace("mach1 mach2", "mach[1,2]"),
        MANUAL.rstrip(),
        MANUAL + "\n \n\n",
        re.sub(r"PSE_\w+|configuration_data|sched_\w+", lambda m: m[0].swapcase(), MANUAL),
    ],
    ids=lambda saved: "saved",
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == load(MANUAL)


@pytest.mark.parametrize(
    ("record", "mend"),
    [
        ("main PSE_USER !x", "did you mean PSE_USERS?"),
        ("main PSE_ USERS !x", "write PSE_USERS"),
        ("configuration_ data PSE_USERS !x", "write configuration_data"),
        ("configuration_dta PSE_USERS !x", "did you mean configuration_data?"),
        ("Main PSE_USERS !x", "did you mean main?"),
        ("PSE_USERS !x", "no section"),
        ("n3", "not a record"),
        ("main PSE_USERS ! x", "no space"),
        ('main PSE_USERS "!x"', "bare name"),
        ("main PSE_USERS !x\u200b", "\\u200b"),
        ("main PSE_USERS !@wheel", "PSE_GROUPS"),
        ("main PSE_USERS a main PSE_GROUPS b", "its own line"),
        ("main PSE_MEMBERS ../etc", "cannot name a host"),
        ("main PSE_MEMBERS -oProxy", "cannot name a host"),
        ("main PSE_MEMBERS n[4-1]", "backwards"),
        ("main PSE_MEMBERS n[1-", "unmatched"),
        ("main PSE_MEMBERS n[1-999999999]", "limit is 100,000"),
        ("main PSE_MEMBERS n" + "[1-999999999]" * 200, "limit is 100,000"),
        ("main PSE_MEMBERS " + "n" * 9999 + "[1-99999]", "limit of 255"),
        ("main PSE_MEMBERS", "no value"),
        ("main PSE_MEMBERS main", "main -> main"),
        ("configuration_data PSE_MEMBERS n3", "belongs to a partition"),
        ("main PSE_LOADSERVERS n2", "whole cluster"),
        ("configuration_data PSE_SERVICE 7777", "6666 (line 3) and 7777"),
        ("configuration_data PSE_SERVICE 5000", "5001 to 65535"),
        ("configuration_data PSE_WHICH_LOADAVG 15", "5, 30, 60"),
        ("configuration_data PSE_UPDATE_PERIOD 0", "whole number"),
        ("configuration_data PSE_DEFAULT_PARTITION mian", "did you mean main?"),
        ("main PSE_DEFAULT_PRIORITY 31", "0 to 30"),
        ("main PSE_PRIORITY_LIMIT 64", "0 to 63"),
        ("main PSE_SCHED_POLICY fifo", "sched_fifo"),
        ("main PSE_SCHED_POLICY sched_rr sched_fifo", "one value"),
        ("main PSE_FILESYSTEM home", "host:/path"),
        ("main PSE_PREF_COMM ethernt", "did you mean ethernet?"),
        ("main PSE_PREF_COMM ib=10.1.2", "not a subnet"),
        ("main PSE_PREF_COMM ib=10.1.0.0 ib=10.2.0.0", "keep one"),
    ],
    ids=lambda text: text[:40],
)
def test_each_slip_has_its_place_and_mend(errors, record, mend):
    [error] = errors(HEAD + record)
    assert error.startswith("cluster.db:5: error: ") and mend in error


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ("main PSE_PRIORITY_LIMIT 31", "30 or less"),
        ("main PSE_PRIORITY_LIMIT 10", "is above its"),
        ("main PSE_UPDATE_PERIOD 5", "no effect"),
        ("block PSE_MEMBERS n1", "building block"),
        ("configuration_data PSE_PARTITIONS ghost", "no record"),
        ("main PSE_MEMBERS !n9", "removes no host"),
        ("main PSE_MEMBERS N1", "did you mean n1?"),
        ("main PSE_USERS x !x", "denial wins"),
        ("main PSE_GROUPS !100", "goes by name"),
        ("main PSE_GROUPS\nconfiguration_data PSE_GROUPS !guests", "drops the denial !guests"),
    ],
)
def test_warnings(load, records, words):
    assert not load(HEAD).warnings
    [warning] = load(HEAD + records).warnings
    assert warning.line == 5 and words in warning.text


@pytest.mark.parametrize(
    ("records", "who"),
    [
        ("a PSE_USERS !x", "admits x,"),
        ("a PSE_GROUPS !g", "admits group g,"),
        ("a PSE_USERS x", "admits users on no list"),
        ("a PSE_USERS x\nmain PSE_USERS x y", "admits y,"),
        ("a PSE_USERS !x\nmain PSE_GROUPS g", "admits x,"),
        ("a PSE_USERS !x y\nmain PSE_USERS y", None),
        ("a PSE_USERS !x\nmain PSE_USERS !x", None),
    ],
)
def test_a_container_that_admits_whom_its_member_denies(partitions, records, who):
    warnings = partitions(f"{HEAD}main PSE_MEMBERS a\na PSE_MEMBERS n3\n{records}")["main"].warnings
    assert [who in text for text in warnings] == ([True] if who else [])


def test_all_findings_come_at_once(errors):
    found = "\n".join(errors("a PSE_USER x\nb PSE_GROUPS y\n", "slots: 1\n"))
    for words in ("PARTITIONS is missing", "SERVERS is", "PORT is", "db:1:", "db:2:", "yaml:1:"):
        assert words in found


def test_members_go_up_in_order_and_once(load):
    config = load(
        HEAD + OFFER + "a PSE_MEMBERS !n2 n4 main b n5 !n5\nb PSE_MEMBERS n3 n1\nc PSE_MEMBERS a !b"
    )
    members = {row.name: row.members for row in config.partitions}
    assert (members["a"], members["c"]) == (("n4", "n1", "n3"), ("n4",))
    assert set(config.hosts) == {"n1", "n2", "n3", "n4"}
    assert any("no partition has all" in warning.text for warning in config.warnings)


def test_the_nearest_container_wins_and_a_tie_is_an_error(partitions, errors):
    nest = HEAD + OFFER + "a PSE_MEMBERS main\nb PSE_MEMBERS main\nc PSE_MEMBERS a\n"
    nest += "c PSE_USERS far\nb PSE_USERS near\n"
    assert partitions(nest)["main"].users == ("near",)
    assert partitions(nest + "a PSE_USERS near")["main"].users == ("near",)
    assert partitions(nest + "a PSE_USERS x\nmain PSE_USERS")["main"].users == ()
    [error] = errors(nest + "a PSE_USERS x")
    assert "a (line 11)" in error and "b (line 10)" in error


def test_a_cycle_is_named(errors):
    [error] = errors(HEAD + "a PSE_MEMBERS b\nb PSE_MEMBERS c\nc PSE_MEMBERS a\n")
    assert all(step in error for step in ("a -> b", "b -> c", "c -> a"))


def test_a_deep_nest(partitions):
    chain = "".join(f"p{i} PSE_MEMBERS p{i + 1}\n" for i in range(3000))
    rows = partitions(f"{HEAD}{chain}p3000 PSE_MEMBERS main\np0 PSE_USERS !x")
    assert (rows["p0"].members, rows["main"].users) == (("n1", "n2"), ("!x",))
    assert rows["p0"].closed and rows["p0"].building_block and not rows["main"].closed


def test_a_medium_is_defined_once_and_used_by_name(partitions):
    text = "configuration_data PSE_PREF_COMM SHM, ib = 10.1.0.0\nmain PSE_PREF_COMM ib,ethernet"
    assert partitions(HEAD + text)["main"].pref_comm == ("ib=10.1.0.0", "ethernet")


def test_files_that_are_not_databases(errors):
    assert "no such file" in errors(None)[0]
    assert "save it as UTF-8" in errors(HEAD.encode("utf-16"))[0]
    assert "limit of 8 MB" in errors(b"#" * (FILE_LIMIT + 1))[0]
    assert "more than 100 errors" in errors("some prose here\n" * 10_000)[-1]
    assert "limit of 100,000" in errors(HEAD + "main PSE_MEMBERS a[1-60000] b[1-60000]")[0]
