"""Parts: commands that a running job starts on any of its hosts, as MPI does for its ranks.

A host learns of the job with its first part there. The part has the job's user, folder,
environment and priority, and is stopped, accounted and ended with the job.
"""

from __future__ import annotations

from engine.model.base import Message, Question, Record
from engine.model.job_requests import OwnJobRequest
from engine.model.keeping import Action, Program, Task


class PartEnd(Record, frozen=True):
    exit_code: int | None  # None if it did not start, or was lost
    output: bytes  # the end of what it printed, or why there is no exit code
    cpu_seconds: float = 0.0


class RunOnHost(OwnJobRequest[PartEnd | None], frozen=True):
    """Answered once the shell command has ended, or with None if a link was lost meanwhile.

    The caller makes up the `token`, and asks `again` with it to go on waiting.
    """

    host: str
    command: bytes
    token: str
    again: bool = False


class Description(Record, frozen=True):
    program: Program
    task: Task


class DescribeRun(Question[Description | None], frozen=True):
    """Asks a job's first host what it runs."""

    id: str


class RunPart(Question[PartEnd], frozen=True):
    """Without a description it only waits, so that no part is started twice."""

    id: str
    token: str
    description: Description | None


class SteerParts(Message, frozen=True):
    action: Action
    id: str


class PartsHeld(Message, frozen=True):
    """The jobs that have parts here, sent with each `Holdings` if there are any."""

    ids: tuple[str, ...]


class Charge(Message, frozen=True):
    """Adds a finished part's time to its job's, on the job's first host."""

    id: str
    cpu_seconds: float
