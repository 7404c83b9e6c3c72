"""A small cluster at one fixed moment, with something of everything."""

import math

from engine.model.base import Caller, Link, Refusal
from engine.model.hooks import (
    Edit,
    Hook,
    HookHistory,
    HookRun,
    HookSource,
    ImportHook,
    ReadHook,
    ReadRun,
    RunHook,
    RunReport,
)
from engine.model.hosts import Drain, Host, LoadCurves, LoadHistory, Undrain
from engine.model.job_requests import (
    ArrayTasks,
    Describe,
    Explanation,
    JobAction,
    JobDetail,
    JobHistory,
    LogChunk,
    Outcome,
    ReadLog,
    Submit,
    TrySubmit,
    Why,
)
from engine.model.jobs import Dpu, Job, Loaded, Reservation
from engine.model.manage import ManageHook
from engine.model.partitions import Access, Decision, Partition, Setting
from engine.model.resources import Holder, Resource, Sensor
from engine.model.session import Event, EventHistory, Finding, Welcome
from tests.console.standin import StandIn

NOW = 1_800_021_600.0  # 14:00 UTC
M, G = 1 << 20, 1 << 30


def wave(top, phase, count=30):
    return tuple(round(top * (0.6 + 0.4 * math.sin(phase + step / 4)), 2) for step in range(count))


def host(name, slots, used, load, **fields):
    figures = {
        "silent": False,
        "reported": NOW - 1,
        "cpus": slots,
        "load": load,
        "history": wave(load, int(name[2:]) + slots),
        "cpu": min(100, 90 * load / slots),
        "memory": 16 * G,
        "memory_used": int((1 + 2.1 * min(load, 5)) * G),
        "properties": ("quad", "myri") if slots == 4 else ("single",),
    }
    return Host(name, slots, slots_used=used, **(figures | fields))


def job(id, name, user, state, age, order=None, **fields):
    rank = {"queued": 1, "held": 2}.get(state, 3 if "ended" in fields else 0)
    fields = {"partition": "compute", "priority": 50, "submitted": NOW - age - 5} | fields
    if state not in ("queued", "held"):
        fields = {"started": NOW - age, "cpu_seconds": age * 0.9, "memory": 300 * M} | fields
    place = f"{rank}{order or str(id).zfill(9)}".encode()
    return Job(str(id), place, name, user, state=state, **fields)


HOSTS = [
    host("hu01", 4, 4, 3.1, gpus=1, gpus_used=1),
    host("hu02", 4, 2, 7.4),
    host("tn01", 2, 1, 0.92),
    host("tn02", 2, 0, 0.0, silent=True, reported=NOW - 130),
    host("tn03", 2, 2, 1.9, missing=("/scratch",)),
    host("ty01", 1, 0, 0.0, drained=True, reason="fan noise"),
    host("ty02", 1, 1, 0.02),
    host("ty03", 1, 0, 0.0),
]
JOBS = [
    job(401, "notebook", "user3", "active", 9000, hosts=("ty02",), cpu_seconds=4),
    job(404, "md-run", "user2", "active", 4000, hosts=("hu02", "tn03"), slots=4, limit=7200),
    job(
        412,
        "train-a",
        "user1",
        "active",
        250,
        hosts=("hu01",),
        pmem=16 * M,
        limit=3600,
        priority=25,
    ),
    job(415, "train-b", "user2", "swapped", 112, hosts=("hu01",), pmem=32 * M, limit=1800),
    job(416, "実験 [b]x[/b]", "user3", "suspended", 61, hosts=("tn01",), partition="FAST2"),
    job(409, "big-fit", "user1", "queued", 571, pmem=64 * M, priority=97, reason="DPU memory"),
    *(
        job(f"417[{n}]", "sweep", "user2", "queued", 300, array="417", order=f"000000417{n:03}")
        for n in range(1, 41)
    ),
    *(
        job(
            n,
            f"render-{n}",
            f"user{n % 3 + 1}",
            "queued",
            700 - n,
            priority=460 - n,
            reason="no free slot",
        )
        for n in range(420, 452)
    ),
    job(418, "report", "ops", "held", 45, reason="after 404"),
    job(398, "prepare", "user1", "done", 900, ended=NOW - 800, exit_code=0, hosts=("tn01",)),
    job(399, "convert", "user2", "failed", 700, ended=NOW - 690, exit_code=2, hosts=("tn01",)),
]
SETTINGS = (
    Setting("PSE_GROUPS", "users !field", "cluster.db:9 (compute)"),
    Setting("PSE_SCHED_POLICY", "time_sharing", "cluster.db:11 (compute)"),
    Setting("PSE_DEFAULT_PRIORITY", "0", "the default"),
    Setting("PSE_PREF_COMM", "shm,mc", "cluster.db:5 (configuration_data)"),
)
SHARED = {"groups": ("users", "!field"), "sched_policy": "time_sharing", "settings": SETTINGS}
PARTITIONS = [
    Partition("compute", True, tuple(h.name for h in HOSTS), children=("FAST1", "FAST2"), **SHARED),
    Partition("FAST1", False, ("hu01", "hu02"), **SHARED),
    Partition("FAST2", False, ("tn01", "tn02", "tn03"), **SHARED),
    Partition("private", False, ("ty03",), users=("user1",), warnings=("compute admits others",)),
]
RESOURCES = [
    Resource(
        "scratch",
        "number",
        81.5,
        ("all",),
        "GB free in /scratch",
        history=wave(90, 1),
        updated=NOW - 5,
    ),
    Resource(
        "matlab",
        "number",
        5,
        ("all",),
        "licences",
        release=True,
        source="ress.master@hu01",
        updated=NOW - 400,
        reserved=2,
        holders=(Holder("404", "user2", 2),),
    ),
    Resource("network", "text", "IB", ("hu01", "hu02"), "interconnect", updated=NOW - 4000),
    Resource(
        "gpu_temp",
        "number",
        64,
        ("hu01",),
        "°C",
        history=wave(70, 3),
        updated=NOW - 200,
        stale=True,
    ),
]
SENSORS = [
    Sensor("ress.master", "hu01", "ok", pid=4242, updated=NOW - 5, resources=3),
    Sensor(
        "ress.hu01",
        "hu01",
        "failed",
        "exited 1: nvidia-smi: not found",
        ("nvidia-smi: not found",),
        restarts=3,
    ),
]
HOOKS = [
    Hook(
        "drain-full",
        events=("periodic",),
        freq=30,
        imported=True,
        next_run=NOW + 12,
        recent=("accepted",) * 5,
    ),
    Hook(
        "limits", events=("queuejob",), imported=True, recent=("accepted", "rejected", "accepted")
    ),
    Hook(
        "reap",
        events=("periodic",),
        imported=True,
        next_run=NOW + 75,
        recent=("accepted", "timeout", "error"),
    ),
    Hook("grow", False, ("periodic",), imported=True),
]
RUNS = [
    HookRun("7", "drain-full", NOW - 318, 0.04, "accepted", changes=1),
    HookRun("8", "limits", NOW - 300, 0.012, "rejected", "give a time limit", "queuejob"),
    HookRun("9", "reap", NOW - 45, 0.031, "error", "KeyError: 'walltime'"),
    HookRun("10", "drain-full", NOW - 18, 0.038, "accepted"),
]
TRACEBACK = """\
Traceback (most recent call last):
  File "reap.py", line 5, in <module>
    if job.Resource_List["walltime"] > LIMIT:
KeyError: 'walltime'
"""
REPORTS = {run.id: RunReport(run) for run in RUNS} | {
    "7": RunReport(
        RUNS[0], ("ty01 is loud",), edits=(Edit("node ty01", "state", "free", "offline"),)
    ),
    "9": RunReport(RUNS[2], ("looking at 5 jobs",), "412 is fine\n", TRACEBACK),
}
SCRIPT = b"""\
import pbs

LIMIT = 3600  # seconds
for job in pbs.server().jobs():
    if job.Resource_List["walltime"] > LIMIT:
        pbs.logmsg(pbs.LOG_DEBUG, f"{job.id} is too long")
"""
EVENTS = [
    Event(1, NOW - 90_000, "ops", "imported the script of hook reap", Link("hooks", "reap")),
    Event(2, NOW - 571, "user1", "submitted job 409", Link("jobs", "409")),
    Event(3, NOW - 318, "hook drain-full", "drained ty01: fan noise", Link("hosts", "ty01"), "7"),
    Event(4, NOW - 61, "user3", "suspended job 416", Link("jobs", "416")),
]
TABLES = {
    "hosts": HOSTS,
    "jobs": JOBS,
    "partitions": PARTITIONS,
    "dpus": [
        Dpu(
            "hu01",
            0,
            64 * M,
            "",
            (Loaded("412", 16 * M), Loaded("415", 32 * M)),
            "412",
            "415",
            NOW + 3,
        )
    ],
    "reservations": [
        Reservation("R1", "course", "ops", ("user1",), NOW + 600, NOW + 4200, {"tn01": 2})
    ],
    "resources": RESOURCES,
    "sensors": SENSORS,
    "hooks": HOOKS,
    "hook_runs": RUNS,
    "events": EVENTS,
    "findings": [Finding("cluster.db", 14, "warning", "spare is not in PSE_PARTITIONS")],
}
LOG = b"".join(b"epoch %d  loss %.4f\n" % (n, 2 / n) for n in range(1, 80)) + (
    b"\x1b[32msaved\x1b[0m checkpoint \xff\x00\n 10%|#    |\r 60%|###  |\r"
)


def read_log(request, log=LOG):
    offset = max(0, len(log) + request.offset) if request.offset < 0 else request.offset
    return LogChunk(bytes(log[offset : offset + request.size]), offset, len(log), False)


def describe(request):
    row = next(row for row in JOBS if row.id == request.id)
    submit = Submit(
        (b"python", b"train.py"),
        b"/home/user1",
        {b"USER": b"user1"},
        name=row.name,
        pmem=row.pmem,
        limit=row.limit,
    )
    facts = (("Command", "python train.py"), ("Folder", "/home/user1"))
    return JobDetail(row, facts, (Link("dpus", "hu01/dpu0"),) * bool(row.pmem), submit)


def access(request):
    return {
        one.name: Decision(False, "only user1 is listed, at cluster.db:17")
        if one.users and request.user not in one.users
        else Decision(True, "the group users is listed, at cluster.db:9")
        for one in PARTITIONS
        if request.partition in ("", one.name)
    }


def try_submit(request):
    if request.submit.partition not in ("", *(one.name for one in PARTITIONS)):
        raise Refusal(f"there is no partition {request.submit.partition}")


def act(request):
    return [Outcome(id, "it has ended" if id == "421" else "") for id in request.ids]


ANSWERS = {
    Access: access,
    ArrayTasks: lambda request: [row for row in JOBS if row.array],
    Describe: describe,
    EventHistory: lambda request: EVENTS,
    HookHistory: lambda request: [run for run in RUNS if run.hook == request.hook],
    JobHistory: lambda request: [row for row in JOBS if row.ended],
    LoadHistory: lambda request: LoadCurves(wave(3.5, 0, 60), (None,) * 20 + wave(4, 2, 76)),
    ReadHook: lambda request: HookSource(SCRIPT),
    ReadLog: read_log,
    ReadRun: lambda request: REPORTS[request.id],
    RunHook: lambda request: REPORTS["7"],
    Submit: lambda request: "452",
    TrySubmit: try_submit,
    Why: lambda request: Explanation(
        "It needs 64M of hu01/dpu0, of which jobs 412 and 415 hold 48M.",
        (Link("jobs", "412"), Link("jobs", "415"), Link("dpus", "hu01/dpu0")),
    ),
    **dict.fromkeys(JobAction.__subclasses__(), act),
    **dict.fromkeys((Drain, Undrain, ManageHook, ImportHook), lambda request: None),
}


def lab(user="ops", **tables):
    manager = user == "ops"
    can = frozenset(kind.__name__ for kind in ANSWERS if manager or kind.rights != "manager")
    if not manager:
        tables |= dict.fromkeys(("hooks", "hook_runs"), Refusal("only a manager may see hooks"))
    welcome = Welcome("lab", "builtin", Caller(user, 1000, 1000, manager=manager), can)
    return StandIn(welcome, TABLES | tables, dict(ANSWERS))


def clock():
    return NOW
