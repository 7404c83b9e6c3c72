"""qsub's options, on the command line or in a script's directives, as PBS's attributes."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from engine.cli.common import argument
from engine.model.base import Refusal
from engine.model.text import typed
from engine.nodes import pbs_leniency
from engine.nodes.pbs_request import RESOURCE, split_list

Settings = dict[str, str]

# Each option's attribute, and its help. Without help, it draws a warning or is refused by name.
ATTRIBUTES = {
    "-N": ("Job_Name", "the job's name (default: the script's)"),
    "-q": ("queue", "the partition"),
    "-o": ("Output_Path", "the file or folder for its output (default: kept for `pse log`)"),
    "-e": ("Error_Path", "the same for its standard error (default: with the output)"),
    "-j": ("Join_Path", "oe or eo: both in one file"),
    "-J": ("array_indices_submitted", "an array, as 1-100:2"),
    "-t": ("array_indices_submitted", "the same as -J"),
    "-S": ("shell", "for a script without #! (default: $SHELL)"),
    "-d": ("folder", "where it starts (default: here)"),
    "-A": ("Account_Name", "recorded with the job"),
    "-P": ("project", "recorded with the job"),
    "-r": ("Rerunable", "y or n; no job runs again unless it is requeued"),
    "-a": ("Execution_Time", ""),
    "-c": ("Checkpoint", ""),
    "-k": ("Keep_Files", ""),
    "-m": ("Mail_Points", ""),
    "-M": ("Mail_Users", ""),
    "-p": ("Priority", ""),
    "-R": ("Remove_Files", ""),
    "-u": ("User_List", ""),
}
SWITCHES = {
    "-h": ({"Hold_Types": "u"}, "wait for `pse release`"),
    "-V": ({}, "pass the whole environment, as is always done"),
    "-z": ({"quiet": "true"}, "do not print the id"),
    "-I": ({"interactive": "true"}, ""),
    "-X": ({"forward_x11": "true"}, ""),
}
OWN = ("shell", "folder", "quiet", "block")  # settings that are for this command, not the job


def add_options(parser: argparse.ArgumentParser) -> None:
    """Each option adds its settings to one list, so that the later of two wins."""

    def add(flag: str, text: str, **how: Any) -> None:
        parser.add_argument(
            flag, dest="settings", default=[], help=text or argparse.SUPPRESS, **how
        )

    def valued(flag: str, text: str, read: Callable[[str], Settings]) -> None:
        add(flag, text, action="append", type=argument(read), metavar="VALUE")

    valued("-l", "as nodes=2:ppn=4,walltime=1:00:00 or select=2:ncpus=4", _resources)
    valued("-v", "variables, as A=1,B=2", lambda text: {"Variable_List": text})
    valued("-W", "depend=afterok:ID[:ID], block=true or umask=027", _others)
    for flag, (name, text) in ATTRIBUTES.items():
        valued(flag, text, _setter(name))
    for flag, (settings, text) in SWITCHES.items():
        add(flag, text, action="append_const", const=settings)


def _setter(name: str) -> Callable[[str], Settings]:
    is_path = name.endswith("_Path") or name in OWN
    return lambda text: {name: text if is_path else typed(text)}


def _resources(text: str) -> Settings:
    settings = {}
    for name, value in split_list(typed(text)):
        if not value:
            raise Refusal(f"{name!r} has no value; write it like nodes=2,walltime=1:00:00")
        settings[RESOURCE + pbs_leniency.resource_name(name)] = value.strip()
    return settings


def _others(text: str) -> Settings:
    settings: Settings = {}
    for name, value in split_list(typed(text)):
        if value is not None:
            settings[name] = value
        elif "depend" in settings:
            settings["depend"] += f",{name}"
        else:
            raise Refusal(f"{name!r} has no value; write it like depend=afterok:12")
    return settings


def merged(*layers: Settings) -> Settings:
    settings: Settings = {}
    for layer in layers:
        if not isinstance(layer, dict):  # argparse gives an empty list for `-N--`
            raise Refusal("`--` cannot be an option's value")
        for name, value in layer.items():
            adds = name in ("Variable_List", "depend") and name in settings
            settings[name] = f"{settings[name]},{value}" if adds else value
    return settings
