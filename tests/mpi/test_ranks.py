"""The manual's four examples, from qsub to real MPI ranks on local hosts."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.mpi.manual import NODE_ORDER, REQUEST, VP_ORDER, VPS, mapping
from tests.support.cluster import BIN, Cluster, alive
from tests.support.waiting import until

DATABASE = """\
configuration_data PSE_PARTITIONS main first
configuration_data PSE_LOADSERVERS ty01
configuration_data PSE_SERVICEPORT 6666
configuration_data PSE_UPDATE_PERIOD 2
main PSE_MEMBERS tn[02-17] ty[03-10]
first PSE_MEMBERS hu01 tn01 ty01 ty02
"""
SITE = """\
hosts:
  hu01: {slots: 4, properties: [quad], local: true}
  tn[01-17]: {slots: 2, properties: [dual, compute, myri], local: true, myri: 127.0.0.2}
  ty[01-10]: {slots: 1, properties: [single, typhoon], local: true}
"""
DUALS = [f"tn{n:02}" for n in range(2, 18)]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """hydra listens on every interface, so the daemons and their jobs have only loopback."""
    if not all(map(shutil.which, ("mpicc", "mpiexec.hydra", "unshare", "ip"))):
        pytest.skip("needs MPICH with its compiler, and iproute2")
    if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode:
        pytest.skip("needs root, for a network namespace")
    home = tmp_path_factory.mktemp("mpi")
    subprocess.run(
        ["mpicc", Path(__file__).with_name("ranks.c"), "-o", home / "myprog"], check=True
    )
    cluster = Cluster(home / "lab")
    cluster.write(DATABASE, SITE)
    up = ["unshare", "-n", "sh", "-c", 'ip link set lo up && "$0" up', BIN / "pse"]
    try:
        subprocess.run(up, env=cluster.environment(), check=True, capture_output=True)
        yield cluster
    finally:
        cluster.destroy()


def job(lab, nodes, script, shell="/bin/sh"):
    """Its exit status and the lines of its output."""
    done = lab.run("qsub", "-l", nodes, "-W", "block=true", input=f"#!{shell}\n{script}\n")
    assert done.stdout, done.stderr
    return done.returncode, lab.pse("log", done.stdout.strip()).splitlines()


def test_example_1_in_both_orders(lab):
    script = "#PBS -q first\ncat $PBS_NODEFILE; pbsmpich -c 12 myprog; pbsmpich -n -c 12 myprog"
    assert job(lab, REQUEST, script) == (0, VPS + mapping(VP_ORDER) + mapping(NODE_ORDER))


def test_example_2_one_process_to_a_node(lab):
    script = "uniq $PBS_NODEFILE; pbsmpich -n -c 8 myprog"
    status, lines = job(lab, "nodes=8:compute:dual:ppn=2", script)
    assert (status, lines[8:]) == (0, mapping(lines[:8])) and len(set(lines[:8])) == 8


def test_example_3_the_fast_network(lab):
    script = "cat $PBS_NODEFILE; pbsmpich -M myprog; pbsmpich -M -c 1 printenv UCX_NET_DEVICES"
    status, lines = job(lab, "nodes=16:dual:myri:ppn=2", script)
    assert sorted(lines[:32]) == sorted(DUALS * 2)
    assert (status, lines[32:]) == (0, [*mapping(lines[:32]), "lo"])
    status, lines = job(lab, "nodes=ty03", "pbsmpich -M true")
    assert status == 0 and "no myri address for ty03" in lines[0]


def test_example_4_a_series_with_its_input_and_exit_status(lab):
    script = """\
seq 300000 >raw_data
pbsmpich tr 1 x <raw_data >data
cat data | pbsmpich -c 2 tr x 1 >output
cmp raw_data output && (read first; pbsmpich -c 1 head -n 1) <output
pbsmpich -c 1 printf '<%s>' : '' 'a b' '$HOME'
pbsmpich -c 2 sh -c 'exit 7'"""
    assert job(lab, "nodes=8:typhoon", script) == (7, ["2", "<:><><a b><$HOME>"])


@pytest.mark.skipif(not shutil.which("tcsh"), reason="needs tcsh")
def test_the_manual_s_shell(lab):
    script = "set ranks = 2\nhead -n $ranks $PBS_NODEFILE\npbsmpich -c $ranks myprog\nexit 3"
    status, lines = job(lab, "nodes=8:typhoon", script, shutil.which("tcsh"))
    assert (status, lines[2:]) == (3, mapping(lines[:2]))


def test_a_loaded_host_draws_a_warning_or_a_refusal(lab):
    script = """\
while :; do :; done &
until pbsmpich -C 0 --dry-run 2>&1 | grep -q 'that of ty04 is [0-9]'; do sleep 0.1; done
pbsmpich -X 999 echo calm; pbsmpich -X 0 echo never"""
    status, (calm, refusal) = job(lab, "nodes=ty04", script)
    assert (status, calm) == (1, "calm") and "not started" in refusal


def test_cancelling_ends_the_ranks_on_every_host(lab):
    id = lab.pse("qsub", "-l", "nodes=3", "--", "pbsmpich", "sh", "-c", "echo $$; exec sleep 999")
    pids = until(lambda: len(words := lab.pse("log", id).split()) == 3 and words)
    lab.pse("cancel", id)
    until(lambda: not any(alive(int(pid)) for pid in pids))
