"""What the head and a host say about jobs. The host's keeper runs them, and outlives the daemons.

The life of a job on its first host (the other hosts of a job are the affair of `parts.py`):

    host: Holdings      head: Launch      host: Progress(Started ... Ended)      head: Forget

**Joining.** The host sends `Holdings` on each join, and again whenever its keeper was replaced.
The head launches nothing there before that, and each time settles every job that it believes to
be there. A job that is listed is as listed. One that is not listed never began and may be launched
anew, anywhere, if `ledger` is what it was when the job was launched; otherwise it is lost, since
it may have run. So the head stores a host's ledger before it launches there. It then steers each
running job again, and cancels or forgets those that it does not know.

**Without a head** running jobs go on, time limits hold and ends are kept. Standby tasks are
dropped, and so are not listed. A DPU whose loaded jobs are all swapped gets one of them running.
"""

from __future__ import annotations

from typing import Literal

from engine.model.base import Message, Question, Record


class Account(Record, frozen=True):
    """A submitter. Their groups are those that the job's host gives them."""

    user: str
    uid: int
    gid: int


class Program(Record, frozen=True):
    """What the tasks of one submission share."""

    account: Account
    command: tuple[bytes, ...]  # with a `script`, only its arguments
    folder: bytes
    environment: dict[bytes, bytes]
    script: bytes = b""  # run by its `#!` line, else by /bin/sh
    umask: int = 0o022
    policy: str = ""  # as PSE_SCHED_POLICY names it; time-shared if empty
    priority: int | None = None  # PSE's: time-shared jobs run at nice 19 - priority
    limit: float | None = None  # seconds of active time; then SIGXCPU, and SIGKILL after `grace`
    grace: float = 5.0  # seconds to become quiet, or to end once signalled


class Task(Record, frozen=True, omit_defaults=True, gc=False):
    """One run of one job.

    The keeper sets PSE_JOB_ID, PSE_HOST, PSE_FARM, PBS_NODEFILE, PSE_DPU and PSE_DPU_CHANNEL, and
    puts the cluster's commands on PATH. Other PBS_* and CUDA_VISIBLE_DEVICES go in `variables`.
    """

    id: str
    attempt: int = 0  # higher for each run; the last run must have ended before the next is sent
    variables: dict[bytes, bytes] = {}  # noqa: RUF012 (laid over the program's environment)
    nodes: tuple[str, ...] = ()  # the node file's lines; by default this host, once
    lane: str = ""  # jobs of one lane on one host can take each other's place; "" is no lane
    output: bytes = b""  # from the program's folder; by default a private file of the host's
    error: bytes = b""  # standard error, if it goes elsewhere than `output`
    dpu: int | None = None  # the index on this host of the DPU that it is loaded on
    swapped: bool = False  # it is stopped before its first instruction, until it is steered to run


class Launch(Message, frozen=True):
    """Start the tasks now or, with `standby`, each as soon as a job of its lane ends here.

    Standby tasks start in the order sent, and only in the place of a job that ends after they have
    arrived; `Ended.successor` says so. Launching a standby task again, without `standby`, starts
    it now. Launching a run that has begun, and is not forgotten, does nothing.
    """

    session: str  # of the last `Holdings`; a launch that crossed a newer one is dropped
    program: Program
    tasks: tuple[Task, ...]
    standby: bool = False


class Recall(Question[list[str]], frozen=True):
    """Take standby tasks back. Answered with the ids of those that had not begun, and never will.

    The `Progress` of the others is sent before the answer.
    """

    ids: tuple[str, ...]


# run      Let it run. A job that is asking for its DPU stays stopped until `load`.
# swap     Its slice is over: stop it, once it is quiet if it takes part in the handshake, or else
#          after the grace. `Stopped` follows, unless it ends, gives up the DPU or is steered first.
# suspend  Stop it now, until `run` or `swap`, with or without a head. `Stopped` follows.
# load     After `DpuWish(wanted=True)`: it is loaded on the same DPU again, swapped.
# cancel   SIGTERM, then SIGKILL after the grace. `Ended` follows, also for a standby task.
Action = Literal["run", "swap", "suspend", "load", "cancel"]


class Steer(Message, frozen=True):
    """Acts on whole process trees. It may be repeated; ids that are not running are passed over."""

    action: Action
    ids: tuple[str, ...]


class Forget(Message, frozen=True):
    """The head has stored these ends, each an id and an attempt. Until then they are listed."""

    runs: tuple[tuple[str, int], ...]


class Report(Record, frozen=True, tag=True, omit_defaults=True, gc=False):
    id: str
    attempt: int


class Started(Report, frozen=True):
    pid: int
    time: float


class Noted(Report, frozen=True):
    """For the job's detail, as `runs time-shared: no privilege for SCHED_FIFO`."""

    text: str


class Stopped(Report, frozen=True):
    """Its whole tree is stopped, so the next job may have the DPU."""


class DpuWish(Report, frozen=True):
    """The job gave its DPU up and runs on, deaf to `swap`; or it wants it back, and is stopped."""

    wanted: bool


class Ended(Report, frozen=True):
    """Nothing of the job is left running here. A brief job has had no `Started`.

    exit       It ended by itself. An unknown command has the code 127, and a `text`.
    cancelled  It was steered to. Without a `pid` it has no exit code.
    limit      It passed its time limit.
    unstarted  It could not start, and `text` says why. It has no exit code.
    lost       It is gone, and `text` says why its exit code is not known.
    """

    cause: Literal["exit", "cancelled", "limit", "unstarted", "lost"]
    time: float
    exit_code: int | None = None  # 128 + N for signal N
    pid: int | None = None
    started: float | None = None
    cpu_seconds: float = 0.0  # with that of its finished parts on other hosts
    memory: int | None = None  # at its peak; None if it was too short and small to measure
    text: str = ""
    successor: str = ""  # the standby task that has begun in its place; always "" in `Holdings`


class Progress(Message, frozen=True):
    """In the order in which it happened."""

    reports: list[Started | Noted | Stopped | DpuWish | Ended]


class Held(Record, frozen=True):
    """A job that has begun and not ended."""

    id: str
    attempt: int
    state: Literal["active", "swapped", "suspended"]
    pid: int | None  # None while it is starting: `Started` follows
    started: float | None
    dpu: Literal["loaded", "released", "asking"] | None = None
    notes: tuple[str, ...] = ()


class Holdings(Message, frozen=True):
    """All that has begun on this host and is not forgotten."""

    session: str
    ledger: str  # changes when the host may have lost records: it crashed, or they were deleted
    running: tuple[Held, ...]
    ended: tuple[Ended, ...]


class OtherHosts(Message, frozen=True):
    """The machine also has jobs of these hosts, which have not been joined."""

    names: tuple[str, ...]


class JobUsage(Record, frozen=True, array_like=True, gc=False):
    id: str
    cpu_seconds: float
    memory: int


class Usage(Message, frozen=True):
    """Every 2 s while a host has jobs, and once more after. A job's is the sum over its hosts."""

    jobs: tuple[JobUsage, ...]


class Gpu(Record, frozen=True):
    """CUDA numbers GPUs otherwise than NVML, so CUDA_VISIBLE_DEVICES should name the `uuid`."""

    index: int
    uuid: str
    model: str
    memory: int
    foreign_memory: int = 0  # held by processes of no job
    foreign_pids: tuple[int, ...] = ()
    fault: str = ""  # why it cannot be read now


class Gpus(Message, frozen=True):
    """Sent before the first `Holdings` of each join, and on change. Local hosts have none."""

    gpus: tuple[Gpu, ...]


class ResetDpu(Question[str], frozen=True):
    """Run the site's `reset` command. Answered with why it failed, or with nothing."""

    command: str
    dpu: int
    device: str  # for CUDA_VISIBLE_DEVICES


class Output(Record, frozen=True):
    data: bytes
    offset: int
    total: int


class ReadOutput(Question[Output], frozen=True):
    """A negative offset counts from the end. A file that is not there yet is empty."""

    id: str
    account: Account  # a `path` is read with these rights
    path: bytes  # the job's folder joined with its `output`; empty for the default
    offset: int
    size: int


class ExpireOutput(Message, frozen=True):
    """Delete the default output of the jobs that ended over `keep` seconds ago. Send it hourly."""

    keep: float
