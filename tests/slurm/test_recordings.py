"""What Slurm 22.05 printed, and the forms that other sites and versions give."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.text import decode
from engine.schedulers.site.commands import Done
from engine.schedulers.slurm import accounting, commands, jobs, nodes, partitions, rows, values
from engine.schedulers.slurm.steering import read_errors
from engine.schedulers.slurm.values import JobId
from tests.slurm.sandbox import AWKWARD_NAMES

RECORDINGS = Path(__file__).with_name("recordings")


def recorded(name, fields):
    """With a layout whose separators are in the place of the recording's."""
    layout = commands.Layout(fields)
    between, end = (layout.option.split(":0")[n][:9].encode() for n in (1, -1))
    listing = (RECORDINGS / name).read_bytes()
    return layout, listing.replace(b"<BETWEEN", between).replace(b"<END", end)


def listed():
    layout, listing = recorded("squeue.txt", jobs.LISTED)
    return {fields["JobArrayID"].decode(): fields for fields in layout.rows(listing)}


def shown(name):
    return commands.parse_shown((RECORDINGS / name).read_bytes())


@given(st.integers(1, 400))
def test_awkward_names_survive_wherever_the_output_is_cut(size):
    layout, listing = recorded("squeue.txt", jobs.LISTED)
    records = [
        r for at in range(0, len(listing), size) for r in layout.records(listing[at : at + size])
    ]
    found = [rows.job_row(decode(record).split("\0")) for record in records]
    parked = [job.name for job in found if (job.user, job.partition) == ("games", "parked")]
    assert sorted(parked) == sorted(map(decode, AWKWARD_NAMES))


def test_jobs():
    found = {id: rows.found(fields).job for id, fields in listed().items()}
    mpi = found["1"]
    assert (mpi.state, mpi.hosts, mpi.slots, mpi.limit) == ("active", ("n01", "n02"), 2, 86_400)
    assert (found["2"].limit, found["2"].ended) == (None, None)
    assert [(found[id].state, found[id].exit_code) for id in "34"] == [
        ("failed", 3),
        ("failed", 137),
    ]
    counts = {job.array: job.tasks for job in found.values() if job.tasks > 1}
    assert counts == {"5": 48, "8": 15, "9": 29}
    assert (found["10+1"].state, found["10+1"].array) == ("held", "")
    assert found["12"].reason.endswith("(physics allows physics)")
    states = [job.state for job in sorted(found.values(), key=lambda job: job.order)]
    assert list(dict.fromkeys(states)) == ["active", "queued", "held", "failed"]


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        (b"/work/slurm-7.out", b"/work/slurm-5_2.out"),  # squeue's guess, which is no task's file
        (b"", b"/work/slurm-5_2.out"),
        (b"out/%x-%u-%N.%A_%3a.%j%%", b"/work/out/sweep-nobody-n01.5_002.7%"),
        (b"/a/\\%j", b"/a/%j"),
    ],
)
def test_a_tasks_log_is_its_own(pattern, path):
    assert rows.found(listed()["5_2"] | {"StdOut": pattern}).output == path


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *(
            (word, None)
            for word in ("UNLIMITED", "Partition_Limit", "INVALID", "N/A", "NOT_SET", "")
        ),
        *[("5:00", 300), ("2:00:00", 7_200), ("7-00:00:01", 604_801), ("00:30:00", 1_800)],
    ],
)
def test_times(text, seconds):
    assert rows.found(listed()["1"] | {"TimeLimit": text.encode()}).job.limit == seconds


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        *((text, 8) for text in ("gpu:8", "gpu:8(S:0-3)", "gpu:a100:8(S:0-3)", "gres/gpu:a100=8")),
        ("gpu:a100:2(IDX:0,3),gpu:1g.5gb:6(S:0,1),mps:400", 8),
        ("gpu:(null):8(IDX:N/A)", 8),
        ("gres:gpu:2080", 2080),
        ("gpu:a100", 1),
        ("gpu:1K", 1024),
        ("(null)", 0),
    ],
)
def test_gpus(gres, gpus):
    layout, listing = recorded("sinfo.txt", nodes.FIELDS)
    row = layout.rows(listing)[0] | dict.fromkeys(("Gres", "GresUsed"), gres.encode())
    host = nodes.parse_node(row, 0).host
    assert (host.gpus, host.gpus_used) == (gpus, gpus)


def test_nodes():
    layout, listing = recorded("sinfo.txt", nodes.FIELDS)
    found = {row["NodeList"]: row for row in layout.rows(listing)}
    drained = nodes.parse_node(found[b"n03"], 0).host
    assert (drained.state, drained.reason) == ("drained", "disk [red]bad[/] | ticket 42")
    for state, ours in {
        b"idle+cloud+powered_down": "powered down",
        b"down+not_responding": "down",
        b"mixed+not_responding": "silent",
        b"allocated+planned": "up",
    }.items():
        changed = {"StateComplete": state, "CPUsLoad": b"N/A", "FreeMem": b"N/A"}
        host = nodes.parse_node(found[b"n01"] | changed, 0).host
        assert (host.state, host.load, host.memory_used) == (ours, None, None)


@pytest.mark.parametrize(("text", "code"), [("0:0", 0), ("3:0", 3), ("0:9", 137), ("", None)])
def test_later_versions_exit_codes(text, code):
    assert values.exit_code(text) == code


@pytest.mark.parametrize(
    ("rule", "shown_as", "admitted"),
    [
        ({"DenyAccounts": "banned"}, "!account=banned", {"user1", "user3"}),
        ({"AllowAccounts": "physics,chem"}, "account=physics", {"user1"}),
        ({"DenyQos": "normal"}, "!qos=normal", {"user1"}),
        ({"AllowQos": "express"}, "qos=express", {"user1"}),
        ({"AllowGroups": "staff"}, "staff", {"user2"}),
        ({"RootOnly": "YES"}, "root", set()),
    ],
)
def test_no_access_list_looks_open_to_all(rule, shown_as, admitted):
    row = shown("partitions.txt")[0] | rule
    partition = partitions.parse_partition(row)
    assert shown_as in partition.users + partition.groups
    users = {
        "user1": ([], [["physics", "", "express,normal"]]),
        "user2": (["staff"], [["banned", "", "normal"], ["physics", "elsewhere", "express"]]),
        "user3": ([], [["banned", "", "normal"], ["bio", "", "normal"]]),
    }
    assert {u for u in users if partitions.decide(row, u, *users[u]).allowed} == admitted


def test_partitions_and_reservations():
    found = {row.name: row for row in map(partitions.parse_partition, shown("partitions.txt"))}
    assert (found["batch"].default, found["batch"].members) == (True, ("n01", "n02", "n03"))
    assert (found["debug"].max_limit, found["staff"].max_limit) == (1_800, None)
    assert (found["parked"].stopped, found["parked"].closed) == (True, "")
    reservation = partitions.parse_reservation(shown("reservations.txt")[0])
    assert (reservation.users, reservation.slots) == (("games",), {"n01": 4})
    assert reservation.end - reservation.start == 600


def test_each_error_goes_to_its_job():
    said = """\
Job has already finished for job 55
4_1: Job/step already completing or completed
4_2-5: No error
26_0-4,6-999: Invalid user id
66_30-40: Invalid job id specified
scancel: Terminating job 52
scancel: error: Kill job error on job id 23: Access/permission denied
slurm_suspend error: No error
"""
    ids = ("55", "52", "4", "26_7", "66_[30-40]", "66_3", "23")
    errors = read_errors(Done("scontrol", 1, b"", said), {id: JobId.parse(id) for id in ids})
    assert errors == {
        "55": "Job has already finished",
        "26_7": "Invalid user id",
        "66_[30-40]": "Invalid job id specified",
        "23": "Access/permission denied",
    }


def test_accounts():
    listing = (RECORDINGS / "sacct.txt").read_bytes()
    listing = listing.replace(b"--wrap kill", b"--wrap cc -o program; kill")
    found = {row.job.id: row for row in accounting.parse(listing, b"<SEPARATE", "SubmitLine")}
    first = found["1"].job
    assert (len(found), first.name, first.state, first.exit_code) == (9, "a|b\nc?", "failed", 3)
    assert (found["7"].job.state, found["7"].job.limit) == ("queued", None)
    outputs = [found[id].output for id in ("3", "5", "2_1", "2_2")]
    names = [b"o-3.txt", b"slurm-5.out", b"slurm-2_1.out", b"slurm-2_2.out"]
    assert outputs == [b"/work/" + name for name in names]
