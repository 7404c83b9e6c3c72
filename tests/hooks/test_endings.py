"""Each way in which a run can end: what is committed, logged, recorded and left running."""

import asyncio
import os
import re
import signal

import psutil
import pytest

from engine.hooks import sandbox
from engine.model.base import Refusal
from engine.model.hooks import HookHistory, ImportHook, ReadRun, RunHook
from engine.model.manage import ManageHook
from tests.support.cluster import alive
from tests.support.waiting import eventually

MARK = "e.vnode_list['n1'].comment = {!r}\n"
WELL = "0400;Svr;post_server_periodic_hook;Server periodic hook ran successfully"
BADLY = "0400;Svr;post_server_periodic_hook;Server periodic hook encountered errors"
ENDINGS = [
    ("e.accept(); raise ValueError", "accepted", ""),
    ("pass", "accepted", ""),
    ("sys.exit(3)", "accepted", ""),
    ("e.reject('no good')", "rejected", "no good"),
    ("try: e.reject('swallowed')\nexcept SystemExit: pass", "rejected", "swallowed"),
    ("try: e.reject('first')\nexcept SystemExit: e.accept()", "accepted", ""),
    ("try: e.accept()\nexcept SystemExit: s.comment = 'late'", "error", "already called"),
    ("raise ValueError('boom \\udcff')", "error", "ValueError: boom \\udcff"),
    ("os._exit(0)", "error", "ended with status 0"),
    ("os.kill(os.getpid(), 9)", "error", "signal 9"),
    ("import ctypes; ctypes.string_at(0)", "error", "signal 11"),
    ("def f(): f()\nf()", "error", "RecursionError"),
    ("while True: print('x' * 100_000)", "error", "printed more than 16 MB"),
    ("while True: pbs.logmsg(pbs.EVENT_DEBUG4, 'x')", "error", "logged more than"),
    ("if os.fork() == 0: e.accept()\nos.wait(); e.reject('parent')", "rejected", "parent"),
]
# It leaves a child, and a grandchild that has detached itself.
FORKS = """
import subprocess
child = subprocess.Popen(['sleep', '600'])
shell = 'setsid sleep 600 >/dev/null 2>&1 & echo $!'
daemon = subprocess.run(shell, shell=True, capture_output=True, text=True).stdout.strip()
pbs.logmsg(pbs.LOG_DEBUG, f'pids {os.getpid()} {child.pid} {daemon}')
"""


async def comment(lab):
    return (await lab.attributes("node", "n1")).get("comment")


def of_hooks(lab):
    return [line for line in lab.log() if ";Hook;" in line or "periodic_hook" in line]


async def pids(lab):
    text = lab.cluster.folder.server_log.read_text
    return list(map(int, (await eventually(lambda: re.search(r"pids (.+)", text())))[1].split()))


async def test_only_an_accepted_run_commits(lab, monkeypatch):
    monkeypatch.setattr(sandbox, "LINE_LIMIT", 200)
    lab.hub.log.log_events = 2047
    for script, outcome, message in ENDINGS:
        run = (await lab.run(MARK.format(script[:20].split("\n")[0]) + script)).run
        assert (run.outcome, message in run.message) == (outcome, True), script
        assert (await comment(lab) == script[:20].split("\n")[0]) == (outcome == "accepted"), script
        assert of_hooks(lab)[-1] == (BADLY if outcome == "error" else WELL), script


async def test_the_log_has_the_manuals_lines(lab):
    await lab.hook("e.reject('no good')", freq=2)
    await lab.clock.advance(2)
    await lab.runs(1)
    assert of_hooks(lab)[-2:] == [
        "0100;Hook;run_periodic_hook;periodic request rejected by 'h1'",
        "0100;Hook;run_periodic_hook;no good",
    ]
    await lab.manage("set", "server", "", {"log_events": 2047})
    await lab.load("pbs.logmsg(pbs.LOG_DEBUG, 'hello')")
    await lab.clock.advance(2)
    await lab.runs(2)
    *lines, last = of_hooks(lab)[-6:]
    assert lines == [
        "0400;Hook;h1;started",
        "0006;Hook;Server@n1;hello",
        "0400;Hook;h1;finished",
        "0400;Hook;h1;periodic hook accepted",
        WELL,
    ]
    assert last.startswith("0400;Hook;h1;will run on ")


async def test_the_record_has_what_the_log_hides(lab):
    report = await lab.run("""
        pbs.logmsg(pbs.EVENT_DEBUG3, 'hidden')
        pbs.logmsg(pbs.EVENT_FORCE, 'two\\nlines')
        pbs.logjobmsg('7', 'job text')
        print('out', end=''); os.system('echo err >&2')
        def inner(): e.vnode_list['n1'].nope = 1
        inner()
    """)
    assert report == await lab.ask(ReadRun(report.run.id))
    assert report.messages == ("hidden", "two\nlines", "job 7: job text")
    assert report.output == "err\nout"
    assert 'File "h1.py", line 8, in inner\n    def inner()' in report.traceback
    assert "engine/hooks/worker" not in report.traceback
    assert {"0000;Hook;Server@n1;two\\nlines", "0008;Job;7;job text"} <= set(lab.log())
    assert not any("hidden" in line for line in lab.log())


async def test_a_long_record_is_cut_and_says_so(lab):
    report = await lab.commit("""
        print('first', 'x' * 1_000_000, 'last')
        for _ in range(40): pbs.logmsg(pbs.EVENT_DEBUG4, 'y' * 100_000)
    """)
    assert re.fullmatch(r"first x+\n\[934,476 bytes left out\]\nx+ last\n", report.output)
    assert report.messages[-1] == "[24 more messages left out]"


async def test_runs_share_nothing_and_files_left_open_are_written(lab):
    path = lab.scratch / "note"
    await lab.hook(f"""
        assert not hasattr(pbs, 'left') and 'LEFT' not in os.environ and __name__ == 'builtins'
        pbs.left = os.environ['LEFT'] = 'over'
        note = open({str(path)!r}, 'a')
        def write(): note.write(open(pbs.hook_config_filename).read()); e.accept()
        os.system('cat $PBS_HOOK_CONFIG_FILE')
        write()
    """)
    await lab.ask(ImportHook("h1", b"[1]", config=True, suffix=".json"))
    assert [(await lab.ask(RunHook("h1"))).output for _ in range(3)] == ["[1]"] * 3
    assert path.read_text() == "[1]" * 3


async def test_a_script_runs_however_an_editor_saved_it(lab):
    await lab.hook("")
    text = "print('é')\nraise ValueError\n"
    for script in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# coding: latin-1\n{text}".encode("latin-1"),
    ):
        await lab.ask(ImportHook("h1", script))
        report = await lab.ask(RunHook("h1"))
        assert (report.output, "    raise ValueError\n" in report.traceback) == ("é\n", True)


async def test_a_run_is_a_whole_python_with_its_own_chance(lab):
    await lab.hook("""
        import multiprocessing, random, signal
        from concurrent.futures import ThreadPoolExecutor
        signal.signal(signal.SIGALRM, print)
        assert all(ThreadPoolExecutor(4).map(s.vnode, ['n1', 'n2'] * 9))
        child = multiprocessing.Process(target=pbs.logmsg, args=(pbs.LOG_DEBUG, 'child'))
        child.start(); child.join()
        print(random.random())
    """)
    first, second = [await lab.ask(RunHook("h1")) for _ in range(2)]
    assert (first.run.outcome, first.messages) == ("accepted", ("child",)), first.traceback
    assert first.output != second.output


async def test_the_alarm_ends_all_of_a_run_whatever_it_catches(lab, monkeypatch):
    monkeypatch.setattr(sandbox, "LAST_WORDS_SECONDS", 60)
    lab.hub.log.log_events = 2047
    hang = "while True:\n  try: time.sleep(600)\n  except BaseException: pass"
    await lab.hook(MARK.format("late") + FORKS + hang, alarm=3)
    running = asyncio.create_task(lab.ask(RunHook("h1")))
    left = await pids(lab)
    assert all(map(alive, left))
    await lab.hook("", name="other")
    assert (await lab.ask(RunHook("other"))).run.outcome == "accepted"
    await lab.clock.advance(3)
    report = await running
    assert (report.run.outcome, await comment(lab)) == ("timeout", None)
    assert 'File "h1.py", line' in report.output
    assert of_hooks(lab)[-2:] == [
        "0100;Hook;h1;alarm call while running periodic hook 'h1', request rejected",
        BADLY,
    ]
    await eventually(lambda: not any(map(alive, left)))


async def test_an_accepted_run_leaves_no_process(lab):
    await lab.commit(FORKS)
    left = await pids(lab)
    await eventually(lambda: not any(map(alive, left)))


async def test_a_stopping_head_leaves_no_process(lab):
    await lab.hook(FORKS + "time.sleep(600)", freq=1)
    await lab.clock.advance(1)
    left = await pids(lab)
    await lab.stop()
    assert not any(map(alive, left))


async def test_a_lost_fork_server_costs_one_run(lab):
    await lab.hook("pbs.logmsg(pbs.LOG_DEBUG, f'pids {os.getpid()}'); time.sleep(600)")
    running = asyncio.create_task(lab.ask(RunHook("h1")))
    [pid] = await pids(lab)
    os.kill(psutil.Process(pid).ppid(), signal.SIGKILL)
    assert (await running).run.outcome == "error"
    await lab.commit("")


@pytest.mark.parametrize("how", ["deleted", "disabled"])
async def test_a_hook_that_is_withdrawn_meanwhile_commits_nothing(lab, how):
    wait, release = lab.gate()
    await lab.hook(MARK.format("stale") + wait, freq=2)
    await lab.clock.advance(2)
    if how == "deleted":
        await lab.ask(ManageHook("delete", "h1"))
        await lab.hook("")
    else:
        await lab.set(enabled="false")
        await lab.set(enabled="true")
    assert not any("disappeared" in line for line in lab.log())
    release()
    [report] = await lab.runs(1)
    assert (report.run.outcome, how in report.run.message) == ("error", True)
    assert await comment(lab) is None
    gone = "0001;Svr;post_server_periodic_hook;A periodic hook disappeared"
    assert (gone in lab.log()) == (how == "deleted")


async def test_only_managers_run_hooks_and_read_their_runs(lab):
    for request in (RunHook("h1"), HookHistory(), ReadRun("1")):
        with pytest.raises(Refusal, match="only a manager"):
            await lab.ask(request, "user1")
    await lab.hook("", event="queuejob")
    for request, text in [
        (RunHook("h1"), "none of the events"),
        (RunHook("nope"), "no hook nope"),
        (ReadRun("x"), "no hook run x"),
    ]:
        with pytest.raises(Refusal, match=text):
            await lab.ask(request)
