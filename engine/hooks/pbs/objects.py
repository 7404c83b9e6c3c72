"""The server, its queues, vnodes and reservations, as a hook sees them."""

from __future__ import annotations

from typing import overload

from msgspec.structs import replace

from engine.hooks.pbs import constants, quantities, texts
from engine.hooks.pbs.attributes import Attribute, PbsObject, Resources
from engine.hooks.pbs.errors import BadAttributeValueError
from engine.hooks.pbs.jobs import (
    _job,
    exec_vnode,
    find_job,
    known_job,
    list_jobs,
    pbs_iter,
    running_jobs,
)
from engine.hooks.pbs.quantities import duration, pbs_bool, pbs_int, pbs_str, vnode_state
from engine.hooks.pbs.session import Verb, session
from engine.model.hook_messages import Attributes, Delta
from engine.model.text import typed
from engine.qmgr.schema import ATTRIBUTES


class NamedObject(PbsObject):
    def __init__(self, name: str = "", blank: bool = True) -> None:
        super().__init__(typed(str(name)), blank)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if self._blank:
            self._name = typed(str(name))
        else:
            self._write("name", name)


def _starting() -> _job | None:
    """`runjob`'s job has its slots already, but hooks expect a host as it is without them."""
    occasion = session.order.occasion
    return known_job(occasion.job) if occasion.job and occasion.event == "runjob" else None


class _vnode(NamedObject):
    """`pbs.vnode()` is a blank one, for `server().create`."""

    _kind = "node"
    _others = ATTRIBUTES["node"]

    comment = Attribute(pbs_str)
    last_state_change_time = Attribute(pbs_int)
    Mom = Attribute(pbs_str)
    ntype = Attribute(quantities.vnode_ntype)
    pcpus = Attribute(pbs_int)
    Port = Attribute(pbs_int)
    Priority = Attribute(quantities.priority)
    resources_assigned = Resources()
    resources_available = Resources()
    resv_enable = Attribute(pbs_bool)
    sharing = Attribute(quantities.vnode_sharing)
    state = Attribute(vnode_state)

    @property
    def jobs(self) -> pbs_str | None:
        """A job's id for each slot that it has here."""
        jobs = [job for job in running_jobs(self._name) if job is not _starting()]
        ids = [job.id for job in jobs for _ in range(job._slots[self._name])]
        return pbs_str(", ".join(f"{id}/{slot}" for slot, id in enumerate(ids))) or None

    def extract_state_strs(self) -> list[str]:
        names = {v: k for k, v in vars(constants).items() if k.startswith("ND_STATE_")}
        return [names[bit] for bit in self.extract_state_ints()]

    def extract_state_ints(self) -> list[int]:
        bits = vnode_state.words.values()
        return [bit for bit in bits if bit & (self.state or 0)] or [constants.ND_FREE]

    @property
    def _shared(self) -> Attributes:
        return {} if self._blank else session.objects("everywhere")[""]

    def _keys(self) -> set[str]:
        return super()._keys().union(self._shared)

    def _before(self, key: str) -> str | None:
        text = super()._before(key)
        if text is None and key.startswith("resources_available."):
            return self._shared.get(key)
        if text and (job := _starting()) and (own := job._slots.get(self._name)):
            if key == "resources_assigned.ncpus":
                return str(max(0, int(text) - own))
            if key == "state":
                return text.replace("job-busy", "free")
        return text

    def _write(self, key: str, value: object) -> None:
        if isinstance(value, vnode_state):
            value = ",".join(word for word, bit in value.words.items() if bit & value) or "free"
        super()._write(key, value)

    def _delta(self, verb: Verb) -> Delta:
        """Of a state, only `offline` is a hook's to decide. To set `down` is taken to mean it."""
        delta = super()._delta(verb)
        if "state" not in delta.new:
            return delta
        old, new = vnode_state(delta.old.get("state", "")), self.state or 0
        offline = bool(new & constants.ND_OFFLINE or new & ~old & constants.ND_DOWN)
        changes = delta.new | {"state": "offline" if offline else "free"}
        if not self._blank and offline == bool(old & constants.ND_OFFLINE):
            del changes["state"]
        return replace(delta, new=changes)


class _queue(NamedObject):
    _kind = "queue"
    _others = ATTRIBUTES["queue"]

    acl_group_enable = Attribute(pbs_bool)
    acl_groups = Attribute(texts.acl)
    acl_user_enable = Attribute(pbs_bool)
    acl_users = Attribute(texts.acl)
    comment = Attribute(pbs_str)
    default_chunk = Resources()
    enabled = Attribute(pbs_bool)
    Priority = Attribute(quantities.priority)
    queue_type = Attribute(quantities.queue_type)
    resources_assigned = Resources()
    resources_available = Resources()
    resources_default = Resources()
    resources_max = Resources()
    resources_min = Resources()
    started = Attribute(pbs_bool)
    state_count = Attribute(texts.state_count)
    total_jobs = Attribute(pbs_int)

    def job(self, id: object) -> _job | None:
        job = find_job(id)
        return job if job and str(job.queue) == self._name else None

    def jobs(self) -> pbs_iter[_job]:
        return pbs_iter(list_jobs(self._name, None, finished=False))


class _resv(NamedObject):
    _kind = "resv"
    _others = ("Authorized_Groups", "Authorized_Hosts", "ctime", "queue", "reserve_rrule")

    Authorized_Users = Attribute(texts.acl)
    reserve_duration = Attribute(duration)
    reserve_end = Attribute(pbs_int)
    Reserve_Name = Attribute(pbs_str)
    Reserve_Owner = Attribute(pbs_str)
    reserve_start = Attribute(pbs_int)
    reserve_state = Attribute(pbs_int)
    Resource_List = Resources()
    resv_nodes = Attribute(exec_vnode)

    _subject = False

    @property
    def resvid(self) -> str | None:
        return self._name or None

    def _delta(self, verb: Verb) -> Delta:
        return replace(super()._delta(verb), subject=self._subject)


@session.cached
def known_vnode(name: str) -> _vnode:
    return _vnode(name, blank=False)


@session.cached
def known_queue(name: str) -> _queue:
    return _queue(name, blank=False)


@session.cached
def known_resv(name: str) -> _resv:
    return _resv(name, blank=False)


class _server(NamedObject):
    """Without a name, `vnode`, `queue`, `resv` and `job` give a blank object."""

    _kind = "server"
    _others = ATTRIBUTES["server"]

    comment = Attribute(pbs_str)
    default_chunk = Resources()
    log_events = Attribute(pbs_int)
    managers = Attribute(texts.acl)
    resources_assigned = Resources()
    resources_available = Resources()
    resources_default = Resources()
    resources_max = Resources()
    scheduling = Attribute(pbs_bool)
    server_state = Attribute(quantities.server_state)
    state_count = Attribute(texts.state_count)
    total_jobs = Attribute(pbs_int)

    @property
    def default_queue(self) -> _queue | None:
        return self._read("default_queue", known_queue)

    @default_queue.setter
    def default_queue(self, queue: _queue | str | None) -> None:
        self._write("default_queue", queue)

    @overload
    def vnode(self) -> _vnode: ...
    @overload
    def vnode(self, name: str) -> _vnode | None: ...
    def vnode(self, name: str | None = None) -> _vnode | None:
        if name is None:
            return _vnode()
        return known_vnode(str(name)) if _exists(_vnode, name) else None

    @overload
    def queue(self) -> _queue: ...
    @overload
    def queue(self, name: str) -> _queue | None: ...
    def queue(self, name: str | None = None) -> _queue | None:
        if name is None:
            return _queue()
        name = str(name).partition("@")[0]
        return known_queue(name) if _exists(_queue, name) else None

    @overload
    def resv(self) -> _resv: ...
    @overload
    def resv(self, id: str) -> _resv | None: ...
    def resv(self, id: str | None = None) -> _resv | None:
        if id is None:
            return _resv()
        id = str(id).removesuffix(f".{self._name}")
        return known_resv(id) if _exists(_resv, id) else None

    @overload
    def job(self) -> _job: ...
    @overload
    def job(self, id: str) -> _job | None: ...
    def job(self, id: str | None = None) -> _job | None:
        return _job() if id is None else find_job(id) if str(id) else None

    def vnodes(self) -> pbs_iter[_vnode]:
        return pbs_iter(map(known_vnode, session.objects("node")))

    def queues(self) -> pbs_iter[_queue]:
        return pbs_iter(map(known_queue, session.objects("queue")))

    def resvs(self) -> pbs_iter[_resv]:
        return pbs_iter(map(known_resv, session.objects("resv")))

    def jobs(
        self, qname: str | None = None, username: str | None = None, finished: bool = False
    ) -> pbs_iter[_job]:
        """With `finished`, also those that ended lately."""
        return pbs_iter(list_jobs(qname, username, finished))

    def create(self, new: _vnode | _queue) -> None:
        _wish("create", new, (_vnode, _queue), "a vnode or a queue")

    def submit(self, new: _job | _resv) -> None:
        _wish("submit", new, (_job, _resv), "a job or a reservation")

    def delete(self, old: _job | _vnode | _resv | _queue) -> None:
        kinds = (_job, _vnode, _resv, _queue)
        _wish("delete", old, kinds, "a job, a vnode, a reservation or a queue")

    def scheduler_restart_cycle(self) -> None:
        """The queue looks again at each change, so there is no cycle to restart."""


def _exists(kind: type[PbsObject], name: object) -> bool:
    text = typed(str(name))
    return bool(text) and text in session.objects(kind._kind, text)


def _wish(verb: Verb, target: PbsObject, kinds: tuple[type[PbsObject], ...], what: str) -> None:
    if not isinstance(target, kinds):
        raise TypeError(f"server().{verb} takes {what}, not {type(target).__name__}")
    if verb == "submit" and not target._blank:
        raise BadAttributeValueError("server().submit takes a new object, as from pbs.job()")
    session.require_undecided(verb)
    session.wish(verb, target._copy())


@session.cached
def server() -> _server:
    return _server(session.order.server, blank=False)
