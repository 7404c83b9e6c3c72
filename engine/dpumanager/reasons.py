"""Why a job is as it is."""

from __future__ import annotations

from itertools import islice

from engine.dpumanager.entry import Entry
from engine.dpumanager.scheduling import Pass, behind
from engine.dpumanager.slices import dpu_link
from engine.dpumanager.state import IN_LINE, Now, State
from engine.dpumanager.wording import job_links, jobs_named
from engine.model.base import Link
from engine.model.hosts import Host
from engine.model.job_requests import Explanation
from engine.model.jobs import ENDED, Job

# Rows further back only say that they are in line, so that a long queue costs no more.
KINDS_EXPLAINED = 100
HOSTS_LOOKED_AT = 4_000  # over all those kinds
JOBS_OF_A_KIND = 20


def write_reasons(state: State, written: set[Entry], now: Now) -> set[Entry]:
    """Gives the rows near the front their reasons, and returns them for the next call."""
    reasons = {entry: IN_LINE for entry in written if entry.state == "queued"}
    kinds = min(KINDS_EXPLAINED, 1 + HOSTS_LOOKED_AT // max(1, len(state.world.hosts)))
    for first, explanation in islice(Pass(state, now).explain(), kinds):
        alike = [first] if first.grant else state.kinds.lines[first.demand]
        reasons.update(dict.fromkeys(islice(alike, JOBS_OF_A_KIND), explanation.text))
    for entry, reason in reasons.items():
        if reason != entry.reason and entry not in state.deferred and not entry.fate:
            entry.reason = reason
            state.out.shown[entry.id] = entry
    return {entry for entry, reason in reasons.items() if reason != IN_LINE}


def why(state: State, entry: Entry, now: Now) -> Explanation:
    found = _why(state, entry, now)
    verb = "has" if entry.state == "failed" else "is"
    return Explanation(f"job {entry.id} {verb} {entry.state}: {found.text}", found.blockers)


def _why(state: State, entry: Entry, now: Now) -> Explanation:
    if entry.state in ENDED:
        status = "" if entry.exit_code is None else f"its exit status was {entry.exit_code}"
        return Explanation("; ".join(filter(None, (entry.reason, status))) or "it has ended")
    if entry.state == "held":
        texts = [f"it is on hold until `pse release {entry.id}`"] * entry.held
        texts += [f"it waits for job {', '.join(entry.after)} to succeed"] * bool(entry.after)
        return Explanation("; ".join(texts), tuple(Link(Job.table, id) for id in entry.after))
    if entry in state.deferred:
        return Explanation(entry.reason)
    if entry.host and entry not in state.returning:
        return _on_host(state, entry)
    first = entry if entry.grant else state.kinds.lines[entry.demand][0]
    found = next(found for other, found in Pass(state, now).explain(first) if other is first)
    return found if first is entry else behind(first, found)


def _on_host(state: State, entry: Entry) -> Explanation:
    host = entry.host
    link = (Link(Host.table, host),)
    if host not in state.world.ledgers:
        return Explanation(f"{host} is out of touch, so the job counts as it was last seen", link)
    if entry.fate:
        return Explanation(f"it was {entry.reason}, and its processes are ending", link)
    if entry.standby:
        return Explanation(f"it is among the next to start on {host}", link)
    if entry.ledger is None:
        return Explanation("hooks are preparing its start", link)
    if entry.state == "suspended":
        return Explanation(f"it is stopped until `pse resume {entry.id}`", link)
    if entry.state == "swapped" and entry.dpu:
        dpu, others = dpu_link(entry.dpu), [e for e in state.slices.loaded(entry.dpu) if e != entry]
        text = f"it takes turns on the DPU {dpu.key}"
        text += f" with {jobs_named(others)}" if others else ""
        return Explanation(text, (dpu, *job_links(others)))
    return Explanation(f"it is running on {host}", link)
