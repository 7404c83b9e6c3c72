import pytest

from engine.model.base import Refusal
from engine.model.hooks import Edit, Hook, HookHistory, HookRun, ReadHook, ReadRun
from engine.model.jobs import Job
from engine.model.manage import Assignment, ManageHook
from engine.schedulers.pbs.hook_log import WITHDRAWN, HookLog
from tests.pbs.server import log_sections

SECTIONS = log_sections()
ACCEPTED, ALARM = ("accepted", ""), ("timeout", "its alarm rang")
KILLED = ("error", "killed by signal 9")
RUNS = {
    **dict.fromkeys(("accept", "falling off the end", "sys.exit(3)", "alarm caught"), (ACCEPTED,)),
    **dict.fromkeys(("reject swallowed, then accept", "logmsg levels"), (ACCEPTED,)),
    **dict.fromkeys(("queuejob accept", "server start (freq 5)"), (ACCEPTED,)),
    **dict.fromkeys(("reject with message", "queuejob reject"), (("rejected", "no good"),)),
    "reject without message": (("rejected", ""),),
    "queuejob reject without message": (("rejected", ""),),
    **dict.fromkeys(("exception", "queuejob exception"), (("error", "ValueError: boom"),)),
    **dict.fromkeys(("alarm", "queuejob alarm"), (ALARM,)),
    **dict.fromkeys(("delete while running", "disable while running"), (("error", WITHDRAWN),)),
    "os._exit(3)": (("error", "it exited without leaving a result"),),
    "overlap (freq 2, runs 3 s)": (ACCEPTED, ACCEPTED),
    "set order": (),
}


def reports(text):
    log = HookLog()
    for number, line in enumerate(text.splitlines()):
        log.take(line, str(number))
    return list(log.reports.values())


def outcomes(text):
    return tuple((report.run.outcome, report.run.message) for report in reports(text))


def at_default_level(text):
    return "".join(line for line in text.splitlines(True) if ";0400;" not in line)


@pytest.mark.parametrize("section", RUNS)
def test_each_run_has_its_true_outcome(section):
    assert outcomes(SECTIONS[section]) == RUNS[section]


def test_runs_do_not_run_into_each_other():
    log = "".join(SECTIONS[section] for section in RUNS)
    assert outcomes(log) == tuple(run for runs in RUNS.values() for run in runs)


def test_a_killed_hook():
    first, second, third = outcomes(SECTIONS["killed by a signal"])
    assert (first, second, third[0]) == (KILLED, KILLED, "error")


def test_failures_show_at_the_default_level_of_logging():
    failures = ["reject with message", "exception", "exception", "alarm", "reject without message"]
    failures += ["os._exit(3)", "queuejob exception", "queuejob exception", "reject with message"]
    log = at_default_level("".join(SECTIONS[section] for section in ["accept", *failures]))
    assert outcomes(log) == tuple(RUNS[section][0] for section in failures)


def test_two_hooks_at_once():
    slow = SECTIONS["alarm"].replace("h1", "h2").splitlines(True)
    log = "".join([*slow[:4], SECTIONS["exception"], *slow[4:]])
    assert [(r.run.hook, r.run.outcome) for r in reports(log)] == [
        ("h1", "error"),
        ("h2", "timeout"),
    ]


def test_a_report_has_messages_times_and_what_was_committed():
    (report,) = reports(SECTIONS["alarm caught"])
    assert (report.messages, round(report.run.seconds)) == (("caught KeyboardInterrupt()",), 2)
    opening = "".join(SECTIONS["accept"].splitlines(True)[:6])
    (report,) = reports(opening + SECTIONS["commit"])
    assert report.edits[-1] == Edit("node head[2]", "comment", "", "set by hook")
    assert reports(opening + SECTIONS["commit rejected"])[0].edits == ()


async def test_a_run_across_midnight(pbs, site):
    lines = SECTIONS["reject with message"].splitlines(True)
    evening = "".join("01/02/2027 23:59:58" + line[26:] for line in lines[:4])
    morning = "".join("01/03/2027 00:00:03" + line[26:] for line in lines[4:])
    (pbs.logs / "20270102").write_text(SECTIONS["accept"] + evening)
    hook = (await site.read(Hook))["h1"]
    assert (hook.running, hook.recent, hook.freq) == (True, ("accepted",), 120)
    for written in (morning[:30], morning):  # the server may be in the middle of a line
        (pbs.logs / "20270103").write_text(written)
        _, *rest = await site.ask(HookHistory("h1"))
    assert [(run.outcome, run.message, run.seconds) for run in rest] == [("rejected", "no good", 5)]
    assert (await site.ask(ReadRun(rest[0].id))).run == (await site.read(HookRun))[rest[0].id]


async def test_hooks_are_read_and_switched_through_the_sites_qmgr(pbs, site):
    assert "log_events=1535" in (await site.read(Hook))["h1"].warning
    await site.ask(ManageHook("set", "h1", (Assignment("enabled", "false"),)))
    assert ["-c", "set hook h1 enabled=false"] in pbs.calls("qmgr")
    assert (await site.ask(ReadHook("h1"))).script == b"import pbs\n"
    for request in (
        ManageHook("delete", "h1"),
        ManageHook("set", "h1,h2", (Assignment("freq", "5"),)),
        ManageHook("set", "h1", (Assignment("freq", "5,user=pbsuser"),)),
    ):
        with pytest.raises(Refusal):
            await site.ask(request)


async def test_without_the_rights_it_says_so_and_the_rest_works(pbs, site):
    pbs.logs.rmdir()
    assert "cannot read its runs" in (await site.read(Hook))["h1"].warning
    with pytest.raises(Refusal, match="server_logs"):
        await site.ask(HookHistory())
    pbs.answer("qmgr", 159, "qmgr obj= svr=default: Unauthorized Request \n")
    for row in (Hook, HookRun):
        with pytest.raises(Refusal, match="only to root"):
            await site.read(row)
    assert len(await site.read(Job)) == 26
    assert not site.tables.status.rows
