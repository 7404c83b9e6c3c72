from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from engine.clusterdb import database
from engine.clusterdb.access import decide
from engine.clusterdb.report import GivenUp, Report
from engine.clusterdb.tokens import TOKENS
from engine.config import site
from engine.model import hostlist
from engine.model.partitions import Partition
from tests.config.samples import HEAD

WORDS = ["a", "b", "!a", "!", "main", "n[1-3]", "!n1", "5", "40", "shm", "x=10.0.0.0", "/", "["]
RECORDS = st.tuples(
    st.sampled_from(["configuration_data", "main", "a", "b"]),
    st.sampled_from([*TOKENS, "PSE_MEMBERS", "PSE_"]),
    st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=3).map(" ".join),
).map(" ".join)
YAML = ["hosts:", "\n", "\n  ", "\n    ", " n1:", " slots: ", " dpus: ", "memory: ", "managers: "]
YAML += [*"[]{},'\"\t?|!1", "- ", "&a ", "*a ", "<<: ", "dpumanager: ", "keep: ", "---", "~"]


def result_or_located_error(read, text):
    report, result = Report("file"), None
    with suppress(GivenUp):
        result = read(text, report)
    assert result or report.errors
    for finding in report.findings:
        assert 0 <= finding.line <= len(text.splitlines()) + 1 and finding.text.isprintable()
    return None if report.errors else result


@given(st.sampled_from([HEAD, ""]), st.lists(RECORDS, max_size=6))
def test_any_database(head, records):
    if config := result_or_located_error(database.resolve, head + "\n".join(records)):
        assert sum(row.default for row in config.partitions) == 1
        assert {host for row in config.partitions for host in row.members} == set(config.hosts)


@given(st.lists(st.sampled_from(YAML) | st.text(max_size=2), max_size=14))
def test_any_site(pieces):
    result_or_located_error(site.read, "".join(pieces))


@given(st.data())
def test_resolving_agrees_with_a_plain_reading(data):
    names = ["main", "p1", "p2", "p3", "p4"]
    listed, users = {}, {}
    for index, name in enumerate(names):
        choices = st.sampled_from([*names[index + 1 :], "n1", "n2", "n3", "!n2"])
        listed[name] = data.draw(st.lists(choices, min_size=1, max_size=4))
        users[name] = data.draw(st.sampled_from(["", "", "x", "y"]))

    def members(name):
        named = [e for e in listed[name] if e[0] != "!"]
        hosts = [host for e in named for host in (members(e) if e in listed else [e])]
        return tuple(host for host in dict.fromkeys(hosts) if f"!{host}" not in listed[name])

    def nearest(level):
        found = {users[name] for name in level} - {""}
        above = {name for name in names if level.intersection(listed[name])}
        return found or (nearest(above) if above else {"all"})

    lines = [*HEAD.splitlines()[:3], "configuration_data PSE_USERS all"]
    lines += [f"{name} PSE_MEMBERS {' '.join(listed[name])}" for name in names]
    lines += [f"{name} PSE_USERS {users[name]}" for name in names if users[name]]
    config = result_or_located_error(database.resolve, "\n".join(data.draw(st.permutations(lines))))
    assert (config is None) == any(len(nearest({name})) > 1 for name in names)
    for row in config.partitions if config else ():
        assert (row.members, set(row.users)) == (members(row.name), nearest({row.name}))


ENTRIES = st.lists(st.sampled_from(["a", "b", "!a", "!b"])).map(tuple)


@given(ENTRIES, ENTRIES, st.sampled_from("abc"), st.sets(st.sampled_from("abc")))
def test_access_follows_the_order_of_the_rules(users, groups, user, own):
    rules = [
        (f"!{user}" in users, False),
        (user in users, True),
        (any(f"!{group}" in groups for group in own), False),
        (any(group in groups for group in own), True),
        (True, all(entry[0] == "!" for entry in users + groups)),
    ]
    decision = decide(Partition("p", users=users, groups=groups), user, own)
    assert decision.allowed == next(verdict for applies, verdict in rules if applies)


@given(st.lists(st.from_regex(r"[ab]0?[0-9]{0,2}x?", fullmatch=True)))
def test_compress_is_the_inverse_of_expand(hosts):
    assert hostlist.expand(hostlist.compress(hosts)) == hosts
