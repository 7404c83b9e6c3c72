import pytest

from engine.cli.main import main
from tests.mpi.manual import NODE_ORDER, VP_ORDER, VPS, mapping


@pytest.fixture
def dry_run(tmp_path, monkeypatch, capsys):
    def run(*options, nodes="\n".join(VPS) + "\n"):  # noqa: B008
        if nodes is not None:
            (tmp_path / "nodes").write_bytes(nodes.encode())
            monkeypatch.setenv("PBS_NODEFILE", str(tmp_path / "nodes"))
        status = main(["pbsmpich", "--dry-run", *options, "myprog", "-c", "1"])
        printed = capsys.readouterr()
        return status, printed.out.splitlines(), printed.err

    return run


def test_both_orders_of_the_manual(dry_run):
    assert dry_run("-c", "12") == (0, mapping(VP_ORDER), "")
    assert dry_run("-n", "-c", "12") == (0, mapping(NODE_ORDER), "")
    assert dry_run("-v") == (0, VPS + mapping(VPS), "")


def test_a_node_file_as_people_save_it(dry_run):
    saved = "\ufeff# mine\r\n" + " \r\n\r\n".join(VPS)
    assert dry_run(nodes=saved) == (0, mapping(VPS), "")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [(None, "PBS_NODEFILE is not set"), ("\n", "names no host"), ("a\nb:4\n", "nodes:2: 'b:4'")],
)
def test_bad_node_files(dry_run, nodes, message):
    status, _, errors = dry_run(nodes=nodes)
    assert status == 1 and message in errors


def test_a_slurm_job_s_tasks_are_its_vps(dry_run, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_NODELIST", "c[1-3]")
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "2(x2),1")
    assert dry_run("-n", nodes=None)[1] == mapping(["c1", "c2", "c3", "c1", "c2"])


def test_an_unknown_load_is_not_taken_for_a_low_one(dry_run):
    assert dry_run("-C", "1")[0] == 0
    status, _, errors = dry_run("-X", "1")
    assert status == 1 and "that of ty01 is not known" in errors
