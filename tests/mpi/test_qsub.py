"""What qsub asks of the head."""

import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from msgspec.structs import asdict

from engine.cli import qsub
from engine.cli.main import main
from engine.client import Login
from engine.model.base import Refusal
from engine.model.job_requests import Submit
from engine.nodes import pbs_request

SCRIPT = """\
#!/bin/sh
#PBS -N "my job" -q fast   # a comment
#PBS -l nodes=2:ppn=4,walltime=1:30:00

# more
#PBS -l mem=2gb \\
     -o head:/out/a#1 -e err -j oe
#PBS -h -J 1-9:2 -W depend=afterok:7.head:8[] -v A=1,B="'x,y'" -m n
echo hi
#PBS -N too-late
"""
BLANK = Submit((), b"/", {})


@pytest.fixture
def submitted(tmp_path, monkeypatch, capsys):
    """The request, or the message of its refusal."""
    requests = []
    login = Login(b"/home/user1", {b"SHELL": b"/bin/bash", b"PBS_ARRAY_INDEX": b"3"}, 0o22)
    welcome = SimpleNamespace(scheduler="builtin")
    client = SimpleNamespace(login=lambda: login, call=requests.append, welcome=welcome)
    head = SimpleNamespace(client=client)
    monkeypatch.setattr(qsub, "Patient", lambda farm: nullcontext(head))
    monkeypatch.chdir(tmp_path)

    def run(script, *options, scheduler="builtin"):
        welcome.scheduler = scheduler
        (tmp_path / "job.sh").write_bytes(script.encode())
        status = main(["qsub", *options, *["job.sh"] * bool(script)])
        return capsys.readouterr().err if status else requests.pop()

    return run


def test_directives(submitted):
    submit = submitted(SCRIPT)
    assert (submit.name, submit.partition, submit.nodes) == ("my job", "fast", "2:ppn=4")
    assert (submit.limit, submit.attributes) == (5400, {"Resource_List.mem": "2gb"})
    assert (submit.output, submit.error, submit.script) == (b"/out/a#1", b"", SCRIPT.encode())
    assert (submit.hold, submit.array, submit.after) == (True, "1-9:2", ("7", "8"))
    assert (submit.environment[b"A"], submit.environment[b"B"]) == (b"1", b"x,y")
    assert submit.environment[b"PBS_O_WORKDIR"] == b"/home/user1"
    assert b"PBS_ARRAY_INDEX" not in submit.environment


@pytest.mark.parametrize(
    "saved",
    [*(SCRIPT.replace("\n", end) for end in ("\r\n", "\r")), f"\ufeff{SCRIPT}", f"\n{SCRIPT}"],
)
def test_scripts_as_people_save_them(submitted, saved):
    assert submitted(saved) == submitted(SCRIPT)


def test_the_command_line_wins(submitted):
    submit = submitted(SCRIPT, "-N", "other", "-lselect=3:ncpus=2", "-v", "A=2")
    assert (submit.name, submit.nodes, submit.limit) == ("other", "3:ppn=2", 5400)
    assert (submit.environment[b"A"], submit.environment[b"B"]) == (b"2", b"x,y")


def test_a_script_without_an_interpreter_gets_the_user_s_shell(submitted):
    assert submitted("date\n").script == b"#!/bin/bash\ndate\n"
    assert submitted("#PBS -S /bin/csh\ndate\n").script.startswith(b"#!/bin/csh\n")


def test_a_command_keeps_its_arguments(submitted):
    assert submitted("", "-h", "--", "ls", "-l", "--", "a b").command == (
        b"ls",
        b"-l",
        b"--",
        b"a b",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-a 1200", "Execution_Time=1200 is not supported"),
        ("-I", "interactive=true is not supported"),
        ("-W depend=afterany:1", "depend=afterany is not supported"),
        ("-W stagein=a", "stagein=a is not supported"),
        ("-l place=group=rack", "place=group=rack is not supported"),
        ("-l select=1:ncpus=2:mpiprocs=8", "mpiprocs is above ncpus"),
        ("-l select=ncpus=2+ncpus=2:mpiprocs=1", "the same in every chunk"),
        ("-l nodes=1:gpus=1+2", "the same on every node"),
        ("-l nodes=2,select=2", "keep one"),
        ("-l nodes=2,ncpus=8", "leave ncpus out"),
        ("-l walltime=soon", "not a duration"),
        ("-l mem=lots", "not a size"),
        ("-N 'open", "a quote is not closed"),
        ("–N dash", "unrecognized arguments"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_line(submitted, line, message):
    errors = submitted(f"#!/bin/sh\n#PBS {line}\ntrue\n")
    assert "job.sh:2: " in errors and message in errors


@pytest.mark.parametrize(
    ("resources", "fields"),
    [
        ({"nodes": "2:gpus=1:ppn=4"}, {"nodes": "2:ppn=4", "requirement": "rusage[gpu=1]"}),
        ({"walltime": "2:01:00:00"}, {"limit": 49 * 3600}),
        (
            {"select": "2:ncpus=4:mpiprocs=1+ncpus=3", "place": "pack"},
            {
                "attributes": {
                    "Resource_List.mpiprocs": "5",
                    "Resource_List.place": "pack",
                    "Resource_List.select": "2:ncpus=4:mpiprocs=1+ncpus=3",
                }
            },
        ),
        ({"ncpus": "4"}, {"nodes": "1:ppn=4"}),
        ({"select": "2:ncpus=4:ssd=True+host=n1"}, {"nodes": "2:ssd:ppn=4+n1"}),
        ({"select": "4:ncpus=2", "place": "pack"}, {"nodes": "1:ppn=8"}),
        ({"select": "2:ngpus=2"}, {"nodes": "2", "requirement": "rusage[gpu=2]"}),
        ({"select": "1:ompthreads=4"}, {"environment": {b"OMP_NUM_THREADS": b"4"}}),
    ],
)
def test_chunks_become_nodes(resources, fields):
    changes = {f"Resource_List.{name}": value for name, value in resources.items()}
    assert fields.items() <= asdict(pbs_request.apply(BLANK, changes)).items()


def test_what_a_job_can_do_without_draws_a_warning(submitted, capsys):
    script = "#PBS -m abe -M ops@example.org -k oe -l place=scatter:excl,waltime=60\ntrue\n"
    assert submitted(script).attributes["Resource_List.place"] == "scatter"
    warnings = capsys.readouterr().err.splitlines()
    assert len(warnings) == 4 and "no mail" in warnings[0] and "walltime?" in warnings[-1]
    submitted("#PBS -m n -k n -p 0 -l pmem=1gb,max_walltime=60\ntrue\n")
    assert not capsys.readouterr().err


def test_the_environment_chooses_priority_and_medium(submitted, monkeypatch):
    monkeypatch.setenv("PSE_PRIORITY", "7")
    monkeypatch.setenv("PSE_PREF_COMM", "ethernet")
    submit = submitted("true\n")
    assert (submit.priority, submit.pref_comm) == (7, ("ethernet",))


def test_paths_under_other_schedulers(submitted):
    script = "#PBS -o logs/ -e ${PBS_JOBID}.err\ntrue\n"
    submit = submitted(script, scheduler="slurm")
    assert (submit.output, submit.error) == (b"logs/%x.o%j", b"%j.err")
    assert "name a folder" in submitted(script, scheduler="pbs")
    assert "$NOWHERE is not set" in submitted("#PBS -o $NOWHERE/out\ntrue\n")


def test_a_script_from_another_site_runs(cluster, tmp_path):
    (tmp_path / "logs").mkdir()
    script = """\
#!/bin/sh
#PBS -N a/b -m abe -M ops@example.org -t 1-2
#PBS -l select=2:ncpus=2:mpiprocs=1
#PBS -o logs -e localhost:~/logs/$PBS_JOBNAME.${PBS_ARRAYID}.err
echo $PBS_ARRAYID $(sort $PBS_NODEFILE); echo oops >&2
"""
    id = cluster.up().pse("qsub", "-W", "block=true", input=script, env={"HOME": str(tmp_path)})
    assert {path.name: path.read_text() for path in (tmp_path / "logs").iterdir()} == {
        f"a_b.o{id}_1": "1 n1 n2\n",
        f"a_b.o{id}_2": "2 n1 n2\n",
        "a_b.1.err": "oops\n",
        "a_b.2.err": "oops\n",
    }
    assert cluster.pse("log", f"{id}_2") == "2 n1 n2"


def test_attributes_read_back_and_can_be_unset():
    given = {"Job_Name": "a", "Resource_List.walltime": "01:00:00", "Resource_List.mem": "1gb"}
    submit = pbs_request.apply(BLANK, given | {"Resource_List.nodes": "2:ppn=3"})
    assert (given | {"Resource_List.ncpus": "6"}).items() <= pbs_request.attributes(submit).items()
    assert pbs_request.apply(submit, dict.fromkeys([*given, "Resource_List.nodes"])) == BLANK
    with pytest.raises(Refusal, match=re.escape("Execution_Time=1200 is not supported")):
        pbs_request.apply(submit, {"Execution_Time": "1200"})
