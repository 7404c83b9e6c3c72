"""A head that polls as root for everyone must hide what the scheduler itself would hide."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from engine.model.base import Caller, Row
from engine.model.jobs import Job
from engine.model.session import Event
from engine.runtime.tables import Table, Tables

R = TypeVar("R", bound=Row)


def seen(table: Table[R], caller: Caller, key: str) -> R | None:
    """The row, if there is one that the caller may see."""
    row, visible = table.rows.get(key), table.visible(caller)
    return row if row and (visible is None or visible(row)) else None


def restrict(
    table: Table[R], applies: Callable[[Caller], bool], shown: Callable[[Caller, R], bool]
) -> None:
    """Callers to whom it `applies` see only the rows that are `shown`, of those they saw before."""
    before = table.visible

    def visible(caller: Caller) -> Callable[[R], bool] | None:
        earlier = before(caller)
        if not applies(caller):
            return earlier
        return lambda row: shown(caller, row) and (earlier is None or earlier(row))

    table.visible = visible


def restrict_jobs(tables: Tables, applies: Callable[[Caller], bool]) -> None:
    """Each user sees their own jobs, and neither the others nor what was done to them."""
    restrict(tables.jobs, applies, lambda caller, job: job.user == caller.user)
    restrict(
        tables.events,
        applies,
        lambda caller, event: event.user == caller.user or not is_about(event, Job.table),
    )


def is_about(event: Event, table: str) -> bool:
    return event.subject is not None and event.subject.table == table
