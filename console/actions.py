"""The one list of actions. The keys, the footer, the help and the palette all come from it."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any, NamedTuple

from console.cluster import Cluster
from console.dialogs.batch import Batch
from console.operations import hooks, hosts, jobs, partitions
from engine.model.hooks import Hook, HookRun
from engine.model.hosts import Host
from engine.model.jobs import RUNNING, WAITING, Job
from engine.model.partitions import Partition

if TYPE_CHECKING:
    from console.shell import Shell

Applies = Callable[[Cluster, Any], bool]

VIEWS = ("overview", "queue", "load", "partitions", "resources", "hooks", "events")


class Action(NamedTuple):
    """One about rows has `on` and `run`. Another is `do_ID` of a part, a page or `Anywhere`."""

    id: str
    keys: str  # separated by blanks
    label: str
    hint: str = ""  # its word in the footer
    needs: str = ""  # a request that the caller must be able to make
    on: tuple[type, ...] = ()
    run: Callable[[Shell, Any], Batch[Any] | None] | None = None
    applies: Applies = lambda cluster, row: True
    many: bool = False  # `run` is given the marked rows, not the row under the cursor
    danger: bool = False  # always confirmed, even for one row


def _own(states: Container[str] | None = None) -> Applies:
    return lambda cluster, job: cluster.owns(job) and (states is None or job.state in states)


def _job(id: str, keys: str, label: str, states: Container[str], danger: bool = False) -> Action:
    run = jobs.move if id == "move" else jobs.steer(id)
    return Action(id, keys, label, id, id.title(), (Job,), run, _own(states), True, danger)


# fmt: off
SECTIONS: dict[str, tuple[Action, ...]] = {
    "Moving": (
        Action("up", "up k", "Up"),
        Action("down", "down j", "Down"),
        Action("left", "left", "Left, in the host map"),
        Action("right", "right", "Right, in the host map"),
        Action("page_up", "pageup ctrl+b", "A page up"),
        Action("page_down", "pagedown ctrl+f", "A page down"),
        Action("first", "home g", "To the start"),
        Action("last", "end G", "To the end"),
        Action("next_pane", "tab", "Next pane", "pane"),
        Action("previous_pane", "shift+tab", "Previous pane"),
        Action("back", "escape backspace", "Drop marks or the filter, else go back", "back"),
    ),
    "Tables": (
        Action("filter", "/", "Filter as you type", "filter"),
        Action("open", "enter", "Open the detail, or follow the link", "details"),
        Action("mark", "space", "Mark or unmark"),
        Action("mark_range", "v", "Mark from the last mark to here"),
        Action("mark_all", "* ctrl+a", "Mark all that match"),
        Action("sort_next", ">", "Sort by the next column"),
        Action("sort_previous", "<", "Sort by the previous column"),
        Action("reverse", "I", "Invert the order"),
        Action("export", "x", "Export as CSV or JSON"),
    ),
    "Output": (
        Action("follow", "f", "Follow the output, or stop", "follow"),
        Action("search", "/", "Search the output", "search"),
        Action("next_match", "n", "Next match below", "next"),
        Action("previous_match", "N", "Next match above", "previous"),
    ),
    "Jobs": (
        _job("cancel", "c", "Cancel", WAITING | RUNNING, danger=True),
        _job("hold", "h", "Hold", {"queued"}),
        _job("release", "u", "Release from hold", {"held"}),
        Action("why", "w", "Why it waits", "why", "Why", (Job,), jobs.why,
               lambda cluster, job: job.state in WAITING or job.state == "swapped"),
        Action("output", "o", "Follow its output", "output", "ReadLog", (Job,), jobs.output,
               _own()),
        Action("fold", "z", "Fold or unfold an array", "fold"),
        _job("suspend", "p", "Suspend", {"active", "swapped"}),
        _job("resume", "r", "Resume", {"suspended"}),
        _job("requeue", "R", "Requeue, to run from the start", RUNNING, danger=True),
        _job("move", "m", "Move to another partition", WAITING),
        Action("resubmit", "S", "Submit a job like this one", "resubmit", "Submit", (Job,),
               jobs.resubmit, _own()),
        Action("history", "H", "Ended jobs or, in Events, earlier events"),
        Action("dpus", "D", "DPUs"),
        Action("reservations", "V", "Reservations"),
    ),
    "Hosts": (
        Action("drain", "d", "Drain", "drain", "Drain", (Host,), hosts.drain,
               lambda cluster, host: not host.drained, many=True),
        Action("undrain", "u", "Undrain", "undrain", "Undrain", (Host,), hosts.undrain,
               lambda cluster, host: host.drained or host.condition in ("down", "fail"), many=True),
        Action("host_jobs", "J", "Its jobs", "jobs", "", (Host,), hosts.jobs),
        Action("host_map", "M", "Map of all hosts"),
        Action("worst_host", "W", "Go to the worst host"),
    ),
    "Partitions": (
        Action("access", "a", "May a user run here?", "access", "Access", (Partition,),
               partitions.access),
        Action("partition_jobs", "J", "Its queue", "jobs", "", (Partition,), partitions.jobs),
        Action("partition_hosts", "L", "Its hosts", "hosts", "", (Partition,), partitions.hosts),
    ),
    "Hooks": (
        Action("switch", "e", "Enable or disable", "on/off", "ManageHook", (Hook,), hooks.switch,
               many=True),
        Action("traceback", "t", "Its last failed run", "traceback", "HookHistory", (Hook,),
               hooks.last_failure, lambda cluster, hook: hooks.has_failed(hook)),
        Action("run", "r", "Run now", "run", "RunHook", (Hook,), hooks.run),
        Action("dry_run", "d", "Dry-run: show what it would change", "dry-run", "RunHook", (Hook,),
               hooks.dry_run),
        Action("frequency", "f", "Change the frequency", "freq", "ManageHook", (Hook,),
               hooks.frequency),
        Action("edit", "E", "Edit in $EDITOR and import again", "edit", "ImportHook", (Hook,),
               hooks.edit),
        Action("script", "o", "Its script", "script", "ReadHook", (Hook, HookRun), hooks.script),
    ),
    "Everywhere": (
        *(Action(view, str(key), f"{view.title()} view") for key, view in enumerate(VIEWS, 1)),
        Action("submit", "s", "Submit a job", "submit", "Submit"),
        Action("attention", "!", "All that needs attention"),
        Action("theme", "T", "Choose a theme"),
        Action("redraw", "ctrl+l", "Draw the screen again"),
        Action("palette", ": ctrl+p", "Command palette", "commands"),
        Action("help", "?", "Help", "help"),
        Action("quit", "q ctrl+c", "Quit", "quit"),
    ),
}
# fmt: on
ACTIONS = {action.id: action for section in SECTIONS.values() for action in section}
