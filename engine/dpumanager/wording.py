"""How explanations name jobs and hosts, and link to them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

from engine.dpumanager.entry import Entry
from engine.model.base import Link
from engine.model.job_requests import Explanation
from engine.model.jobs import Job

NAMED = 3  # of a list of jobs or hosts, in a text


def some(names: Collection[str], separator: str = ", ") -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return separator.join(islice(names, NAMED)) + more


def jobs_named(entries: Collection[Entry]) -> str:
    more = f" and {len(entries) - NAMED} more" if len(entries) > NAMED else ""
    ids = ", ".join(entry.id for entry in islice(entries, NAMED))
    return f"job{'s' * (len(entries) > 1)} {ids}{more}"


def job_links(entries: Iterable[Entry]) -> tuple[Link, ...]:
    return tuple(Link(Job.table, entry.id) for entry in islice(entries, NAMED))


def blocked(
    text: str, what: Link, holders: Collection[Entry], ahead: Entry | None = None
) -> Explanation:
    """Of a job that lacks `what`, which others hold or a job `ahead` has claimed."""
    if holders:
        text += f" (held by {jobs_named(holders)})"
    if ahead:
        return Explanation(
            f"job {ahead.id} is ahead of it; {text}",
            (*job_links([ahead]), what, *job_links(holders)),
        )
    return Explanation(text, (what, *job_links(holders)))
