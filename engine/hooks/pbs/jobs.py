"""The job, as a hook sees it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec.structs import replace

from engine.hooks.pbs import job_facts, quantities, texts
from engine.hooks.pbs.attributes import Attribute, PbsObject, Resources, pbs_resource
from engine.hooks.pbs.quantities import pbs_bool, pbs_int, pbs_str
from engine.hooks.pbs.session import Verb, session
from engine.keeper.home import Home
from engine.model.hook_messages import Attributes, Delta, Look
from engine.model.job_requests import Submit
from engine.model.jobs import ENDED, Job
from engine.nodes import spec
from engine.runtime.accounts import groups_of

if TYPE_CHECKING:
    from engine.hooks.pbs.objects import _queue

T = TypeVar("T")

OTHERS = """
    accounting_id accrue_type alt_id array_indices_remaining array_state_count block Checkpoint
    eligible_time estimated etime Execution_Time group_list hashname hop_count interactive jobdir
    Keep_Files Mail_Points Mail_Users mtime no_stdio_sockets queue_rank queue_type run_count
    run_version sandbox schedselect Shell_Path_List stagein stageout Submit_arguments umask
    User_List array_indices_submitted release_nodes_on_stageout tolerate_node_failures Remove_Files
"""


class pbs_iter(Generic[T]):
    def __init__(self, items: Iterator[T]) -> None:
        self._items = items

    def __iter__(self) -> pbs_iter[T]:
        return self

    def __next__(self) -> T:
        return next(self._items)


class pbs_env(dict[str, Any]):
    """A variable that is set to None is unset."""


class vchunk:
    def __init__(self, text: str) -> None:
        self.vnode_name, *resources = text.split(":")
        holder = _job()
        for resource in resources:
            name, _, value = resource.partition("=")
            holder._changes[f"chunk.{name}"] = value
        self.chunk_resources = pbs_resource(holder, "chunk")


class exec_vnode(texts.Text):
    @property
    def chunks(self) -> list[vchunk]:
        return [vchunk(text) for text in re.findall(r"[^()+]+", str(self))]


class _job(PbsObject):
    """`pbs.job()` is a blank one, for `server().submit`."""

    _kind = "job"
    _others = OTHERS.split()

    Account_Name = Attribute(pbs_str)
    argument_list = Attribute(pbs_str)
    array = Attribute(pbs_bool)
    array_id = Attribute(pbs_str)
    array_index = Attribute(pbs_int)
    comment = Attribute(pbs_str)
    ctime = Attribute(pbs_int)
    depend = Attribute(texts.depend)
    egroup = Attribute(pbs_str)
    Error_Path = Attribute(pbs_str)
    euser = Attribute(pbs_str)
    exec_host = Attribute(texts.exec_host)
    exec_vnode = Attribute(exec_vnode)
    executable = Attribute(pbs_str)
    Exit_status = Attribute(pbs_int)
    Hold_Types = Attribute(texts.hold_types)
    Job_Name = Attribute(texts.name)
    Job_Owner = Attribute(pbs_str)
    job_state = Attribute(quantities.job_state)
    Join_Path = Attribute(texts.join_path)
    obittime = Attribute(pbs_int)
    Output_Path = Attribute(pbs_str)
    Priority = Attribute(quantities.priority)
    project = Attribute(texts.project)
    qtime = Attribute(pbs_int)
    Rerunable = Attribute(pbs_bool)
    Resource_List = Resources()
    resources_used = Resources()
    server = Attribute(pbs_str)
    session_id = Attribute(pbs_int)
    stime = Attribute(pbs_int)
    substate = Attribute(pbs_int)

    def __init__(self, row: Job | None = None) -> None:
        super().__init__(row.id if row else "", blank=row is None)
        self._row = row
        self._subject = False
        self._command: tuple[bytes, ...] = ()

    @property
    def id(self) -> str | None:
        return self._name or None

    @property
    def Resource_list(self) -> pbs_resource:
        """The manual's spelling."""
        return self.Resource_List

    @property
    def queue(self) -> _queue | str:
        """As in PBS, an empty text while a submission names none."""
        from engine.hooks.pbs.objects import known_queue

        name = self._text("queue")
        return known_queue(name) if name else ""

    @queue.setter
    def queue(self, queue: _queue | str | None) -> None:
        self._write("queue", queue or None)

    @property
    def resv(self) -> None:
        """A reservation is for users, so no job belongs to one."""

    @cached_property
    def Variable_List(self) -> pbs_env:
        if not self._blank:
            session.wish("set", self)
        return pbs_env({os.fsdecode(k): os.fsdecode(v) for k, v in self._environment.items()})

    def in_ms_mom(self) -> bool:
        """Whether this is the host on which the job starts."""
        return bool(self._row and self._row.hosts[:1] == (session.order.occasion.host,))

    def stdout_file(self) -> str | None:
        """Only the engine's own file: a path that a user chose is not for root to write to."""
        if not self.in_ms_mom() or not self._submit or self._submit.output:
            return None
        return Home(session.folder, session.machine).output(self._name)

    def stderr_file(self) -> str | None:
        return None if self._submit and self._submit.error else self.stdout_file()

    def is_checkpointed(self) -> bool:
        return False

    def delete(self) -> None:
        self._on_host("delete")

    def rerun(self) -> None:
        self._on_host("rerun")

    def _on_host(self, verb: Verb) -> None:
        if not session.order.occasion.host:
            raise NotImplementedError(f"{verb}(): only for mom hooks")
        session.wish(verb, self)

    @cached_property
    def _submit(self) -> Submit | None:
        return session.look(Look("submit", self._name)).submit if self._row else None

    @property
    def _environment(self) -> dict[bytes, bytes]:
        return self._submit.environment if self._submit else {}

    @property
    def _slots(self) -> dict[str, int]:
        """By host. They are in the order of the request; without that, they share evenly."""
        if not (self._row and self._row.hosts):
            return {}
        hosts = list(dict.fromkeys(self._row.hosts))
        parts = spec.parse(self._submit.nodes) if len(hosts) > 1 and self._submit else ()
        shares = [part.ppn for part in parts for _ in range(part.count)]
        if len(shares) != len(hosts):
            shares = [max(1, self._row.slots // len(hosts))] * len(hosts)
        return dict(zip(hosts, shares, strict=True))

    @cached_property
    def _at_hand(self) -> dict[str, object]:
        order = session.order
        if self._row:
            return job_facts.of_row(self._row, order.server, time.time())
        return {} if self._blank else {**job_facts.of_owner(order.occasion.requestor, order.server)}

    @cached_property
    def _stored(self) -> Attributes:
        found = job_facts.of_submit(self._submit) if self._submit else {}
        if self._row:
            found |= job_facts.of_placement(self._slots, found)
            if self._row.reason:
                found.setdefault("comment", self._row.reason)
        return found | {key: str(v) for key, v in self._at_hand.items() if v is not None}

    def _before(self, key: str) -> str | None:
        if key in self._at_hand:
            return None if (value := self._at_hand[key]) is None else str(value)
        if key == "egroup" and (user := self._before("euser")):
            return _group_of(user)
        return self._stored.get(key)

    def _delta(self, verb: Verb) -> Delta:
        delta = replace(super()._delta(verb), subject=self._subject)
        if verb in ("delete", "rerun"):
            return delta
        return replace(delta, environment=self._new_variables(), command=self._command)

    def _new_variables(self) -> dict[bytes, bytes | None]:
        if "Variable_List" not in vars(self):
            return {}
        old = self._environment
        new = {
            os.fsencode(name): os.fsencode(str(value))
            for name, value in self.Variable_List.items()
            if value is not None
        }
        return {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}


@session.cached
def _group_of(user: str) -> str | None:
    return next(iter(groups_of(user)), None)


@session.cached
def _known() -> dict[str, _job]:
    return {}


@session.cached
def _page(start: int) -> list[Job]:
    return session.look(Look("job", start=start)).jobs


def known_job(row: Job) -> _job:
    """One object for each job, whichever way a hook comes to it."""
    known = _known()
    return known.get(row.id) or known.setdefault(row.id, _job(row))


def find_job(id: object) -> _job | None:
    """`12.head` is PBS's spelling of 12."""
    text = str(id).removesuffix(f".{session.order.server}")
    return _known().get(text) or next(map(known_job, session.look(Look("job", text)).jobs), None)


def list_jobs(queue: str | None, user: str | None, finished: bool) -> Iterator[_job]:
    start = 0
    while page := _page(start):
        start += len(page)
        for row in page:
            wanted = queue in (None, row.partition) and user in (None, row.user)
            if wanted and (finished or row.state not in ENDED):
                yield known_job(row)


def running_jobs(host: str) -> list[_job]:
    return list(map(known_job, session.look(Look("running", host)).jobs))
