import pytest

from engine.model.config import DpuManagerSettings, DpuSettings, HostSettings, Site
from tests.config.samples import HEAD

SITE = """\
name: lab
scheduler: builtin
managers: [ops, "@wheel"]
keep: 7d
dpumanager: {jobs: 2, slice_ms: 500, pmem: 16mb, maxtime: 1:30, reset: "true"}
hosts:
  n[1-2]: {slots: 010, properties: [no, "on"], local: yes}
  n2:
    dpus: [{memory: 64M}]
    address: n2.example.org
"""


def test_every_key_and_none_of_yamls_traps(load):
    config = load(HEAD, SITE)
    dpumanager = DpuManagerSettings(2, 500, 16 << 20, 90, "true")
    assert config.site == Site("lab", "builtin", ("ops", "@wheel"), dpumanager, 7 * 86_400)
    assert config.hosts == {
        "n1": HostSettings(10, ("no", "on"), True),
        "n2": HostSettings(10, ("no", "on"), True, "n2.example.org", dpus=(DpuSettings(64 << 20),)),
    }
    assert not config.warnings


def test_files_as_people_save_them(load):
    clean = load(HEAD, SITE)
    for saved in (
        "\ufeff" + SITE.replace("\n", "\r\n"),
        "---\n" + SITE.replace("\n", "\t# note\n\n") + "---\n",
        SITE.replace(" ", "\u00a0") + "    myri:\n",
        SITE.replace("slots", "Slots").replace("builtin", "BuiltIn").rstrip(),
    ):
        assert load(HEAD, saved) == clean
    assert load(HEAD, "# nothing\n") == load(HEAD, "hosts:\n  n1:\n") == load(HEAD)


def test_aliases(load):
    hosts = load(HEAD, "hosts:\n  n1: &a {slots: 1, local: true}\n  n2: {<<: *a, slots: 2}").hosts
    assert hosts["n2"] == HostSettings(2, local=True)


BOMB = "a: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 99}]\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "line", "mend"),
    [
        ("name: x\nmanager: [ops]", 2, "did you mean managers?"),
        ("hosts:\n  n1: {slot: 1}", 2, "did you mean slots?"),
        ("hosts:\n  n1: {slots:1}", 2, "space after the colon"),
        ("hosts:\n  n1: {slots: 1}\n  n1: {local: true}", 3, "duplicate of line 2"),
        ("hosts:\n  n[1-2]: {slots: 1}\n  n1: {slots: 2}", 3, "from line 2"),
        ("hosts:\n  n1: {slots: 1:30}", 2, "whole number"),
        ("hosts:\n  n1: {slots: -1}", 2, "whole number"),
        ("hosts:\n  n1: {slots: [1]}", 2, "single value"),
        ("hosts:\n  n1: {local: maybe}", 2, "true or false"),
        ("hosts:\n  n1: {address: -oProxyCommand}", 2, "IP address"),
        ("hosts:\n  n1: {dpus: 2}", 2, "write a list"),
        ("hosts:\n  n1: {dpus: [{}]}", 2, "needs its memory"),
        ("hosts:\n  n1: {dpus: [{memory: lots}]}", 2, "not a size"),
        ("hosts:\n  ../n1: {}", 2, "cannot name a host"),
        ("hosts:\n  n[1-999999999]: {}", 2, "limit"),
        ("hosts:\n  - n1", 2, "keys and values"),
        ("hosts:\n\tn1: {}", 2, "tab"),
        ("hosts:\n  n1: {slots: 1\n  n2: {}", 2, "close each"),
        ("name: x\nmanagers: [ops, @wheel]", 2, "in quotes"),
        ("name: x\nmanagers: !ops", 2, "tag"),
        ("name: x\nscheduler: slrum", 2, "did you mean slurm?"),
        ("name: x\nkeep: \x07", 2, "control character"),
        ("name: x\n---\nname: y", 2, "second document"),
        ("hosts: &a [*a]", 1, "nothing above"),
        ("hosts: " + "[" * 20 + "]" * 20, 1, "deeper"),
        ("hosts: " + "[" * 100_000, 1, "nest"),
        (BOMB, 4, "aliases"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_slip_has_its_place_and_mend(errors, text, line, mend):
    [error] = errors(HEAD, text)
    assert error.startswith(f"site.yaml:{line}: error: ") and mend in error


def test_a_host_in_no_partition_is_a_warning_and_a_load_server_is_not(load):
    database = HEAD + "configuration_data PSE_LOADSERVERS spare"
    config = load(database, "hosts:\n  spare: {address: 10.0.0.9}\n  n[2-3]: {slots: 1}")
    assert config.servers == {"spare": HostSettings(address="10.0.0.9")}
    assert list(config.hosts) == ["n1", "n2"]
    [warning] = config.warnings
    assert str(warning).startswith("site.yaml:3: warning: n3: in no partition")


def test_another_scheduler_needs_no_database(load, errors):
    assert load(None, "scheduler: slurm").site.scheduler == "slurm"
    assert errors(None, "name: lab")[0].startswith("cluster.db:1: error:")
