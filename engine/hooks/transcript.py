"""What a run says and how it ends: for its record, and in PBS's words for the server log."""

from __future__ import annotations

from engine.model.hook_messages import Line, Order
from engine.model.hooks import HookRun, RunReport
from engine.runtime.server_log import DEBUG2, DEBUG3, ERROR, ServerLog

KEPT_CHARACTERS = 128 << 10
LINE_OVERHEAD = 20  # so that short lines, too, use the allowance up
LOGGED_FAILURES = 100


def refusal_text(run: HookRun) -> str:
    """What is told to the user whose request or job it was. Only managers learn of a fault."""
    if run.outcome == "rejected":
        return run.message or _rejected(run)
    fault = "got an alarm call" if run.outcome == "timeout" else "encountered an exception"
    return f"request rejected as filter hook '{run.hook}' {fault}. Please inform Admin"


def _rejected(run: HookRun) -> str:
    return f"{run.event} request rejected by '{run.hook}'"


class Transcript:
    def __init__(self, log: ServerLog, order: Order) -> None:
        self._log = log
        self._hook = order.hook.name
        self._speaker = f"pbs_mom@{host}" if (host := order.occasion.host) else log.server
        self._dry = order.dry
        self._messages: list[str] = []
        self._room = KEPT_CHARACTERS
        self._left_out = 0
        self._write(DEBUG3, "started")

    def say(self, line: Line) -> None:
        if line.job:
            self._write(line.mask, line.text, line.job, "Job")
        else:
            self._write(line.mask, line.text, self._speaker)
        self._room -= len(line.text) + LINE_OVERHEAD
        if self._room < 0:
            self._left_out += 1
        else:
            self._messages.append(f"job {line.job}: {line.text}" if line.job else line.text)

    def messages(self) -> tuple[str, ...]:
        more = [f"[{self._left_out:,} more messages left out]"] if self._left_out else []
        return (*self._messages, *more)

    def disappeared(self) -> None:
        self._write(ERROR, "A periodic hook disappeared", "post_server_periodic_hook", "Svr")

    def ended(self, report: RunReport) -> None:
        run, write = report.run, self._write
        write(DEBUG3, "finished")
        for edit in [edit for edit in report.edits if edit.error][:LOGGED_FAILURES]:
            write(ERROR, f"failed to commit {edit}: {edit.error}")
        if run.outcome == "accepted":
            write(DEBUG3, f"{run.event} hook accepted")
        elif run.outcome == "rejected":
            where = "run_periodic_hook" if run.event == "periodic" else self._hook
            write(DEBUG2, _rejected(run), where)
            if run.message:
                write(DEBUG2, run.message, where)
        else:
            write(ERROR, run.message)
            hook = f"{run.event} hook '{run.hook}'"
            late = run.outcome == "timeout"
            fault = (
                f"alarm call while running {hook}" if late else f"{hook} encountered an exception"
            )
            write(DEBUG2, f"{fault}, request rejected")
        if run.event == "periodic":
            well = run.outcome in ("accepted", "rejected")
            text = f"Server periodic hook {'ran successfully' if well else 'encountered errors'}"
            write(DEBUG3, text, "post_server_periodic_hook", "Svr")

    def _write(self, mask: int, text: str, name: str = "", kind: str = "Hook") -> None:
        """A dry run leaves its record, and nothing in the log that could be taken for real."""
        if not self._dry:
            self._log.write(mask, kind, name or self._hook, text)
