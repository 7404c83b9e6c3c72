"""Every request, as a job's owner, as another user and as a manager."""

import pytest

from engine import __version__, config
from engine.head.head import Head
from engine.model import hooks, hosts, manage, parts, session
from engine.model import job_requests as jobs
from engine.model.base import Caller, Change, Refusal
from engine.model.partitions import Access
from engine.runtime.clock import Clock
from engine.runtime.door import UNAUTHORIZED

OWNER, OTHER, MANAGER = (
    Caller("user1", 61001, 61001),
    Caller("user2", 61002, 61002),
    Caller("ops", 61003, 61003, ("wheel",)),
)
EVERYONE, OWNERS, MANAGERS = {OWNER, OTHER, MANAGER}, {OWNER, MANAGER}, {MANAGER}
JOB = "1"
SUBMIT = jobs.Submit((b"true",), b"/", {b"SECRET": b"x"}, hold=True)

ALLOWED = [
    (session.Hello(__version__), EVERYONE),
    (session.Read("jobs"), EVERYONE),
    (session.Watch("jobs"), EVERYONE),
    (session.Read("hooks"), MANAGERS),
    (session.Watch("hook_runs"), MANAGERS),
    (session.EventHistory(), EVERYONE),
    (session.Backup("copy"), MANAGERS),
    (session.Shutdown(), MANAGERS),
    (Access("user1"), EVERYONE),
    (hosts.LoadHistory("n1"), EVERYONE),
    (hosts.Drain("n1", "fan"), MANAGERS),
    (hosts.Undrain("n1"), MANAGERS),
    (SUBMIT, EVERYONE),
    (jobs.TrySubmit(SUBMIT), EVERYONE),
    (jobs.Wait(("999",)), EVERYONE),
    (jobs.JobHistory(), EVERYONE),
    (jobs.Why(JOB), EVERYONE),
    (jobs.Describe(JOB), EVERYONE),
    (jobs.ReadLog(JOB), OWNERS),
    (parts.RunOnHost(JOB, "n1", b"true", "token"), OWNERS),
    *[
        (kind((JOB,)), OWNERS)
        for kind in (jobs.Cancel, jobs.Hold, jobs.Release, jobs.Suspend, jobs.Resume, jobs.Requeue)
    ],
    (jobs.Move((JOB,), "main"), OWNERS),
    (jobs.Alter((JOB,), name="new"), OWNERS),
    (jobs.Reserve("1", 4e9, 5e9), MANAGERS),
    (jobs.Unreserve("R1"), MANAGERS),
    (manage.Inspect("node"), EVERYONE),
    (manage.Manage("create", "queue", "q"), MANAGERS),
    (manage.ManageHook("create", "h"), MANAGERS),
    (hooks.ImportHook("h", b"pass"), MANAGERS),
    (hooks.ReadHook("h"), MANAGERS),
    (hooks.RunHook("h"), MANAGERS),
    (hooks.ReadRun("1"), MANAGERS),
    (hooks.HookHistory(), MANAGERS),
]


@pytest.fixture
async def head(cluster):
    cluster.write(site='managers: ["@wheel"]\nhosts:\n  n[1-2]: {slots: 2, local: true}\n')
    cluster.folder.make_state()
    async with Head(cluster.folder, config.load(cluster.folder), "n1", Clock()) as head:
        if head.hub.caller.uid != 0:
            pytest.skip("only root's daemons take jobs from other users")
        assert await ask(head, OWNER, SUBMIT) == JOB
        yield head


def ask(head, caller, request, read_only=False):
    return head.hub.door.ask(head.front.authorise(caller, read_only), request)


async def let_in(head, caller, request):
    try:
        reply = await ask(head, caller, request)
    except Refusal as refusal:
        return refusal.code != UNAUTHORIZED
    return not (isinstance(request, jobs.JobAction) and "belongs to" in reply[0].error)


async def test_the_table_has_every_request(head):
    assert {type(request).__name__ for request, _ in ALLOWED} == head.hub.door.kinds.keys()


async def test_each_request_is_for_those_whom_the_table_names(head):
    for request, allowed in ALLOWED:
        admitted = {c for c in (OTHER, OWNER, MANAGER) if await let_in(head, c, request)}
        assert admitted == allowed, request


async def test_read_only_refuses_every_change(head):
    for request, _ in ALLOWED:
        if isinstance(request, Change):
            with pytest.raises(Refusal, match="read-only"):
                await ask(head, MANAGER, request, read_only=True)


async def test_others_see_neither_a_jobs_environment_nor_what_was_done_to_hooks(head):
    await ask(head, MANAGER, manage.ManageHook("create", "h"))
    for caller in EVERYONE:
        detail = await ask(head, caller, jobs.Describe(JOB))
        assert ("SECRET" in repr(detail)) == (caller in OWNERS)
        events = await ask(head, caller, session.EventHistory())
        assert ("created hook h" in [event.text for event in events]) == (caller in MANAGERS)
