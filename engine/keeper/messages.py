"""What only an agent and its keeper say to each other. The rest is to or from the head."""

from __future__ import annotations

from engine.model.base import Message, Question
from engine.model.keeping import JobUsage


class Attach(Message, frozen=True):
    """The head has joined this host. `Holdings` follow."""


class Detach(Message, frozen=True):
    pass


class Sample(Message, frozen=True):
    jobs: tuple[JobUsage, ...]
    cpu_seconds: float  # since the last sample, with that of the jobs that have ended
    runnable: int


class FindStrangers(Question[list[int]], frozen=True):
    """Which of these processes belong to no job?"""

    pids: tuple[int, ...]


class ListRunning(Question[list[str]], frozen=True):
    """The ids of the jobs on all of the machine's hosts."""
