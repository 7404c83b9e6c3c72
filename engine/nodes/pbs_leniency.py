"""What scripts from other PBS sites ask for, and a job here can do without."""

from __future__ import annotations

from collections.abc import Mapping

from engine.nodes.pbs_request import IDLE, PLACE, RESOURCE

IGNORED = {
    "Mail_Points": "-m and -M are ignored: pse sends no mail",
    "Mail_Users": "-m and -M are ignored: pse sends no mail",
    "Keep_Files": "-k is ignored: output is written straight to its file",
    "Remove_Files": "-R is ignored: pse removes no output file",
    "Checkpoint": "-c is ignored: pse makes no checkpoints",
    "Priority": "-p is ignored: the queue decides the order",
    "group_list": "group_list is ignored: the job runs with your own groups",
}
EXCLUSIVE = ("excl", "exclhost")
KNOWN = ("nodes", "select", "ncpus", "ngpus", "mpiprocs", "place", "walltime", "mem")
TORQUE = {"procs": "ncpus", "gpus": "ngpus"}
USUAL = ("pmem", "vmem", "pvmem", "cput", "file")  # recorded, and no slip of the pen


def resource_name(written: str) -> str:
    name = TORQUE.get(written.lower(), written.lower())
    return name if name in KNOWN else written


def sift(settings: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The settings to keep, and the warnings."""
    kept = {name: value for name, value in settings.items() if name not in IGNORED}
    warnings = [
        warning
        for name, warning in IGNORED.items()
        if name in settings and settings[name] not in IDLE.get(name, ())
    ]
    words = kept.get(PLACE, "").lower().split(":")
    if any(word in EXCLUSIVE for word in words):
        kept[PLACE] = ":".join(word for word in words if word not in EXCLUSIVE)
        warnings.append("place=excl is ignored: to have a host alone, ask for all its slots")
    resources = (name.removeprefix(RESOURCE) for name in kept if name.startswith(RESOURCE))
    warnings += filter(None, map(_misspelling, resources))
    return kept, list(dict.fromkeys(warnings))


def _misspelling(name: str) -> str:
    if name in KNOWN or name in USUAL:
        return ""
    from difflib import get_close_matches

    meant = get_close_matches(name[:40].lower(), KNOWN, 1, 0.85)
    return f"-l {name} is only recorded; did you mean {meant[0]}?" if meant else ""
