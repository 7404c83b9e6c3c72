import os
import sys

import psutil
import pytest

from engine.model.base import Refusal
from engine.model.keeping import (
    Ended,
    ExpireOutput,
    Launch,
    Recall,
    ResetDpu,
    Task,
    Usage,
)
from tests.keeper.bench import HOST, gate
from tests.support.waiting import eventually


async def test_a_job_has_its_arguments_environment_folder_and_umask(bench):
    script = 'printf "%s|" "$1" "$A" "$B" $PSE_JOB_ID $PSE_HOST $PSE_FARM $PATH; pwd; umask'
    end = await bench.run(
        ("sh", "-c", f"{script}; cat $PBS_NODEFILE; echo oops >&2; exit 3", "sh", b"a b\xff"),
        Task("1", variables={b"B": b"task"}, nodes=("n1", "n1", "n2")),
        environment={b"A": b"$x", b"B": b"program", b"PATH": b"/bin"},
        umask=0o027,
    )
    assert (end.cause, end.exit_code, bool(end.pid)) == ("exit", 3, True)
    rest = f"{bench.folder.root}|{bench.folder.bin}:/bin|{bench.work}\n0027\nn1\nn1\nn2\noops\n"
    assert await bench.output() == b"a b\xff|$x|task|1|n1|" + rest.encode()


@pytest.mark.parametrize("swapped", [False, True])
async def test_a_job_inherits_nothing_from_the_keeper(bench, swapped):
    pid = await bench.start(("sleep", "600"), Task("1", swapped=swapped))
    bench.steer("run")
    job = psutil.Process(pid)
    await eventually(lambda: job.name() == "sleep" and job.status() == psutil.STATUS_SLEEPING)
    assert sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"]
    assert os.readlink(f"/proc/{pid}/fd/0") == "/dev/null"
    assert os.getsid(pid) == pid
    with open(f"/proc/{pid}/status") as status:
        masks = [int(line.split()[1], 16) for line in status if line[:6] in ("SigIgn", "SigBlk")]
    reserved_by_libc = 0b11 << 31
    assert [mask & ~reserved_by_libc for mask in masks] == [0, 0]


async def test_how_commands_fail(bench):
    (bench.work / "plain").write_text("echo no first line")
    (bench.work / "dos").write_bytes(b"#!/bin/sh\r\n")
    (bench.work / "data").touch()
    for name in ("plain", "dos"):
        (bench.work / name).chmod(0o755)
    cases = {
        ("nonesuch",): (127, b"pse: nonesuch: command not found\n"),
        ("./data",): (126, b"pse: ./data: Permission denied\n"),
        ("./dos",): (127, b"pse: ./dos: its interpreter was not found"),
        ("./plain",): (0, b"no first line\n"),
        ("sh", "-c", "kill -SEGV $$"): (139, b""),
    }
    for id, (command, (code, output)) in enumerate(cases.items()):
        end = await bench.run(command, str(id))
        assert (end.cause, end.exit_code) == ("exit", code)
        assert (await bench.output(str(id))).startswith(output)


async def test_what_cannot_start_says_why(bench):
    os.mkfifo(bench.work / "fifo")
    ends = [
        await bench.run("true", "1", folder=b"/no/such"),
        await bench.run("true", Task("2", output=b"no/such")),
        await bench.run("true", Task("3", output=b"fifo")),
        await bench.run(("echo", "a\0b"), "4"),
    ]
    assert {(end.cause, end.exit_code) for end in ends} == {("unstarted", None)}
    assert [end.text for end in ends] == [
        "cannot enter /no/such: No such file or directory",
        "cannot write to no/such: No such file or directory",
        "cannot write to fifo: nothing is reading from it",
        "embedded null byte",
    ]


async def test_a_script_is_run_by_its_first_line_even_after_a_job_deleted_it(bench):
    script = f"#!{sys.executable} -S\r\nimport os, sys\nos.remove(sys.argv[0])\nprint(sys.argv[1])"
    for id in "12":
        assert (await bench.run(("word",), id, script=script.encode())).exit_code == 0
        assert await bench.output(id) == b"word\n"
    await bench.run((), "3", script=b"echo $PSE_JOB_ID")
    assert await bench.output("3") == b"3\n"


async def test_output_goes_where_it_is_asked_and_is_read_by_offset(bench):
    (bench.work / "out").write_text("from an earlier job")
    await bench.run("echo 0123456789; echo bad >&2", Task("1", output=b"out", error=b"err"))
    assert (bench.work / "err").read_text() == "bad\n"
    path = os.fsencode(bench.work / "out")
    assert await bench.output(path=path, offset=2, size=3) == b"234"
    assert await bench.output(path=path, offset=-3) == b"89\n"
    assert await bench.output("unknown") == b""
    os.mkfifo(bench.work / "fifo")
    with pytest.raises(Refusal, match="not a file"):
        await bench.output(path=os.fsencode(bench.work / "fifo"))


async def test_output_expires_unless_its_job_is_running(bench):
    await bench.run("echo old", "1")
    await bench.start(f"echo quiet; {gate()}", "2")
    await bench.run("echo new", "3")
    await bench.printed("quiet", "2")
    outputs = bench.agent.home / "keeper" / "outputs"
    for id in "12":
        os.utime(outputs / f"{id}.out", (0, 0))
    bench.tell(ExpireOutput(HOST, 3600))
    await eventually(lambda: not (outputs / "1.out").exists())
    assert sorted(os.listdir(outputs)) == ["2.out", "3.out"]


async def test_standby_tasks_take_the_places_of_their_lane_in_order(bench):
    await bench.start(gate(), Task("0", lane="a"))
    tasks = [Task(str(number), lane="a") for number in range(1, 41)]
    bench.launch("echo $PSE_JOB_ID >> order", *tasks, Task("other", lane="b"), standby=True)
    assert await bench.ask(Recall(HOST, ("0", "7", "unknown"))) == ["7"]
    bench.steer("cancel", "8")
    assert (await bench.report(Ended, "8")).cause == "cancelled"
    bench.open_gate()
    await bench.report(Ended, "40")
    expected = [task.id for task in tasks if task.id not in "78"]
    assert (bench.work / "order").read_text().split() == expected
    assert [bench.found(Ended, id)[0].successor for id in ["0", *expected]] == [*expected, ""]
    assert await bench.ask(Recall(HOST, ("40", "other"))) == ["other"]


async def test_standby_tasks_each_have_their_own_output(bench):
    await bench.start(gate(), Task("0", lane="a"))
    printing, tasks = "347", [Task(str(number), lane="a") for number in range(1, 9)]
    bench.launch(f"case $PSE_JOB_ID in [{printing}]) echo $PSE_JOB_ID; esac", *tasks, standby=True)
    await bench.ask(Recall(HOST, ()))
    bench.open_gate()
    await bench.report(Ended, "8")
    printed = [await bench.output(id) for id in "012345678"]
    assert printed == [b"", b"", b"", b"3\n", b"4\n", b"", b"", b"7\n", b""]


async def test_no_run_is_started_twice_or_by_a_stale_launch(bench):
    command, stale = "echo $PSE_JOB_ID >> runs", bench.holdings.session
    await bench.run(command, "1")
    await bench.join()
    bench.launch(command, "1")
    bench.tell(Launch(HOST, stale, bench.program(command), (Task("2"),)))
    bench.launch(command, Task("1", attempt=1))
    assert (await bench.report(Ended, count=2)).attempt == 1
    assert (await bench.join()).running == ()
    assert (bench.work / "runs").read_text() == "1\n1\n"


async def test_usage_counts_the_whole_tree_and_feeds_the_hosts_share(bench):
    hog = "import time\nheld = bytearray(b'x') * (64 << 20)\nwhile time.process_time() < 0.2: pass"
    hold = f"{hog}\nprint('full', flush=True)\ntime.sleep(600)"
    await bench.start(("sh", "-c", f'(setsid "$0" -Sc "$1" &); {gate()}', sys.executable, hold))

    def measured():
        jobs = [job for told in bench.messages if isinstance(told, Usage) for job in told.jobs]
        return any(job.memory > 64 << 20 and job.cpu_seconds > 0.15 for job in jobs)

    await eventually(measured)
    share = bench.agent.shares[HOST]
    assert share.memory > 64 << 20
    assert share.cpu_seconds > 0.15
    bench.open_gate()
    end = await bench.report(Ended)
    assert end.cpu_seconds > 0.15
    assert end.memory > 64 << 20
    small = await bench.run(("true",), "2")
    assert small.cpu_seconds < 0.1
    assert small.memory is None or small.memory < 8 << 20


async def test_reset(bench):
    check = 'test "$PSE_HOST $PSE_DPU $CUDA_VISIBLE_DEVICES" = "n1 1 GPU-a"'
    assert await bench.ask(ResetDpu(HOST, check, 1, "GPU-a")) == ""
    failing = ResetDpu(HOST, "echo trying; echo it is stuck >&2; exit 3", 0, "0")
    assert await bench.ask(failing) == "reset exited 3: it is stuck"
