"""Hooks' runs, pieced together from the lines of a PBS server's log.

"Ran successfully" is logged after a rejection or an exception too, and "will run on" is wrong, so
both are passed over. `started`, `finished` and `accepted` need 0x400 in `log_events`; without it,
only the runs that went wrong leave a trace.
"""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field

from engine.model.hooks import Edit, HookRun, RunOutcome, RunReport

RUNS_KEPT, MESSAGES_KEPT = 10_000, 200
LINE = re.compile(
    r"(\d\d)/(\d\d)/(\d{4}) (\d\d):(\d\d):(\d\d)(\.\d+)?;([0-9a-f]{4});[^;]*;(\w+);([^;]*);(.*)"
)
# What each line says of the run: its outcome, and its message unless a better one is logged.
VERDICTS: dict[str, tuple[RunOutcome, str]] = {
    r"(\w+) hook accepted": ("accepted", ""),
    r"(\w+) request rejected by '.*'": ("rejected", ""),
    r"(\w+) hook '.*' encountered an exception, request rejected": ("error", "an exception"),
    r"alarm call while running (\w+) hook '.*', request rejected": ("timeout", "its alarm rang"),
    r"()Failed getting hook results": ("error", "it exited without leaving a result"),
}
PYTHON_ERROR = re.compile(r"PBS server internal error \(15011\) in [^,]*, (?:<class '(.*)'>|(.*))")
KILLED = re.compile(r"Server periodic hook encountered errors: (\d{1,10})")
ADMINISTERED = re.compile(r"(?:deleted|mgr_hook_set) at request of .*")
WITHDRAWN = "disabled or deleted while it ran, so nothing was committed"


@dataclass
class _Run:
    id: str
    hook: str
    started: float
    finished: float | None = None
    event: str = ""
    verdict: RunOutcome | None = None
    message: str = ""
    administered: bool = False
    closed: bool = False  # the server has had its last word on it
    messages: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    def takes(self, event: str, outcome: RunOutcome) -> bool:
        """After its verdict, a periodic run has only the server's own rejection to come."""
        follows = outcome == "rejected" and self.event in ("", event)
        return not self.closed and (follows or not self.verdict)

    def report(self) -> RunReport:
        """A request's hook that accepts has no line to say so."""
        withdrawn = self.administered and not self.verdict
        outcome = self.verdict or ("error" if withdrawn else "accepted")
        edits = tuple(self.edits) if self.verdict == "accepted" else ()
        seconds = round((self.finished or self.started) - self.started, 6)
        message = WITHDRAWN if withdrawn else self.message
        run = HookRun(
            self.id,
            self.hook,
            self.started,
            seconds,
            outcome,
            message,
            self.event,
            changes=len(edits),
        )
        traceback = ": ".join(self.errors) if outcome == "error" else ""
        return RunReport(run, tuple(self.messages), traceback=traceback, edits=edits)


class HookLog:
    """Takes the lines in order, also from one day's file into the next."""

    def __init__(self) -> None:
        self.reports: dict[str, RunReport] = {}  # by id, in the order of their ends
        self._last: dict[str, _Run] = {}  # by hook, in the order of their starts
        self._rejected: _Run | None = None  # by the line before, so that this may be its message
        self._latest: _Run | None = None
        self._errors: list[str] = []

    def running(self, hook: str) -> bool:
        return hook in self._last and self._last[hook].finished is None

    def take(self, line: str, place: str) -> None:
        """`place` says where the line is, and is the id of a run that begins there."""
        if not (match := LINE.fullmatch(line)):
            return
        month, day, year, hour, minute, second = map(int, match.groups()[:6])
        now = time.mktime((year, month, day, hour, minute, second, 0, 0, -1)) + float(match[7] or 0)
        mask, kind, name, text = match.groups()[7:]
        rejected, self._rejected = self._rejected, None
        if kind == "Svr":
            self._server_line(text, now)
        elif kind == "Node":
            self._node_line(name, text)
        elif kind == "Hook" and "@" in name:  # from `pbs.logmsg`
            if (run := self._unfinished()) and len(run.messages) < MESSAGES_KEPT:
                run.messages.append(text)
        elif kind == "Hook" and name == "run_periodic_hook":
            self._errors = [text]  # the rejection's message, at any level of logging
        elif kind == "Hook":
            known = self._hook_line(name, text, now, place, mask) or text.startswith("will run on")
            if not known and rejected and rejected.hook == name:
                rejected.message = rejected.message or text
                self._publish(rejected)

    def _hook_line(self, name: str, text: str, now: float, place: str, mask: str) -> bool:
        run = self._last.get(name)
        if text == "started":
            self._begin(name, now, place)
            self._errors = []
        elif text == "finished" and run:
            run.finished = now
            self._publish(run)
        elif ADMINISTERED.fullmatch(text):
            if run and run.finished is None:
                run.administered = True
        elif verdict := _verdict(text):
            # Without `started`, a verdict is all that shows a run.
            if not run or not run.takes(*verdict[:2]):
                run = self._begin(name, now, place)
            self._judge(run, *verdict, now)
            run.closed = verdict[1] == "accepted" or (verdict[1], mask) == ("rejected", "0100")
        else:
            return False
        return True

    def _judge(self, run: _Run, event: str, outcome: RunOutcome, message: str, now: float) -> None:
        """Every failure is followed by a rejection, so the first verdict stands."""
        run.finished, run.event = run.finished or now, run.event or event
        if not run.verdict:
            run.verdict, run.errors = outcome, self._errors
            explained = outcome in ("error", "rejected") and self._errors
            run.message = ": ".join(self._errors) if explained else message
            if _verdict(run.message):
                run.message = ""
        self._errors = []
        self._rejected = run if run.verdict == "rejected" else None
        self._publish(run)

    def _server_line(self, text: str, now: float) -> None:
        if error := PYTHON_ERROR.fullmatch(text):
            self._errors = [error[1]] if error[1] else [*self._errors[-1:], error[2]]
        elif (killed := KILLED.fullmatch(text)) and (run := self._unfinished()):
            self._judge(run, "periodic", "error", f"killed by signal {int(killed[1]) & 0x7F}", now)
            run.closed = True
        elif text.startswith("Server pid = "):  # a new server knows nothing of the last one's runs
            self._last.clear()

    def _node_line(self, name: str, text: str) -> None:
        run, edit = self._latest, re.fullmatch(r"attributes set: (\S+) = (.*)", text)
        if edit and run and not run.verdict and len(run.edits) < MESSAGES_KEPT:
            run.edits.append(Edit(f"node {name}", edit[1], "", edit[2]))

    def _begin(self, hook: str, now: float, place: str) -> _Run:
        self._last.pop(hook, None)
        self._last[hook] = _Run(place, hook, now)
        return self._last[hook]

    def _unfinished(self) -> _Run | None:
        """Lines that name no hook are taken for those of the run that started last."""
        return next((run for run in reversed(self._last.values()) if run.finished is None), None)

    def _publish(self, run: _Run) -> None:
        self._latest = run
        self.reports[run.id] = run.report()
        if len(self.reports) > RUNS_KEPT:
            del self.reports[next(iter(self.reports))]


def _verdict(text: str) -> tuple[str, RunOutcome, str] | None:
    for pattern, (outcome, message) in VERDICTS.items():
        if match := re.fullmatch(pattern, text):
            return match[1], outcome, message
    return None
