"""What people do to a job. Each is refused, with the reason, if the job's state rules it out."""

from __future__ import annotations

from engine.dpumanager import admission
from engine.dpumanager.effects import Signal
from engine.dpumanager.entry import Demand, Entry
from engine.dpumanager.scheduling import wake
from engine.dpumanager.state import Now, State
from engine.model.base import Refusal
from engine.model.jobs import ENDED


def cancel(state: State, entry: Entry, by: str, now: Now) -> None:
    if entry.state in ENDED:
        raise Refusal(f"job {entry.id} has already ended ({entry.state})")
    reason, host = f"cancelled by {by}", entry.host
    # A host that is both out of touch and out of the cluster is not coming back.
    if not host or (host not in state.world.ledgers and host not in state.world.hosts):
        state.finish(entry, "cancelled", reason, now.epoch)
        return
    entry.fate, entry.reason = "cancel", reason
    _end_processes(state, entry)


def requeue(state: State, entry: Entry, by: str) -> None:
    _require_running(entry)
    entry.fate, entry.reason = "requeue", f"requeued by {by}"
    resize(state, entry)
    _end_processes(state, entry)


def _end_processes(state: State, entry: Entry) -> None:
    entry.resuming = False
    state.returning.pop(entry, None)
    state.unsettled = True
    state.out.changed(entry)
    if entry.ledger is not None:
        state.out.effects.append(Signal(entry, "cancel"))


def hold(state: State, entry: Entry) -> None:
    require_waiting(entry)
    if not entry.held:
        state.withdraw(entry)
        entry.held = True
        _enter(state, entry)


def release(state: State, entry: Entry) -> None:
    if not entry.held or entry.state in ENDED:
        waits = f"; it {entry.reason}" if entry.state == "held" else ""
        raise Refusal(f"job {entry.id} is not on hold{waits}")
    entry.held = False
    _enter(state, entry)


def suspend(state: State, entry: Entry) -> None:
    _require_running(entry)
    if entry.ledger is None:
        raise Refusal(f"job {entry.id} is still starting; try again in a moment")
    if turns := state.slices.holding(entry):
        turns.leaving = True
    if entry.resuming and entry.dpu_use != "asking":
        del state.returning[entry]
    entry.state, entry.resuming, entry.reason = "suspended", False, ""
    state.unsettled = True
    state.out.changed(entry)
    state.out.effects.append(Signal(entry, "suspend"))


def resume(state: State, entry: Entry) -> None:
    _require_running(entry)
    if entry.state != "suspended":
        raise Refusal(f"job {entry.id} is not suspended")
    if entry.released:
        entry.resuming = state.unsettled = True
        state.returning[entry] = None
        state.out.changed(entry)
    else:
        wake(state, entry)


def reshape(state: State, entry: Entry, demand: Demand) -> None:
    """It enters the order anew, as if it had just been submitted that way."""
    require_waiting(entry)
    if demand != entry.demand:
        state.withdraw(entry)
        entry.demand = demand
        _enter(state, entry)


def resize(state: State, entry: Entry) -> None:
    size = admission.size(state.world, entry.demand)
    entry.priority, entry.slots = size.priority, size.slots
    if not entry.grant:
        entry.pmem = size.pmem


def _enter(state: State, entry: Entry) -> None:
    resize(state, entry)
    state.wait(entry)
    state.unsettled = True


def require_waiting(entry: Entry) -> None:
    if entry.standby:
        raise Refusal(f"job {entry.id} may have started on {entry.standby}, which does not answer")
    if entry.state not in ("queued", "held"):
        raise Refusal(f"job {entry.id} is {entry.state}, and that is only for waiting jobs")


def _require_running(entry: Entry) -> None:
    if entry.state in ENDED or not entry.grant:
        raise Refusal(f"job {entry.id} is {entry.state}, not running")
    if entry.fate:
        raise Refusal(f"job {entry.id} is ending: {entry.reason}")
