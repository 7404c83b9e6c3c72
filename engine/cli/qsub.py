from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from msgspec.structs import replace

from engine.cli.common import argument
from engine.cli.submit import preferred_media, priority
from engine.cli.wait import Patient, complain
from engine.client import Login
from engine.model.base import Refusal
from engine.model.job_requests import Submit, Wait
from engine.model.text import printable, typed
from engine.nodes import output_paths, pbs_leniency, pbs_request, pbs_script
from engine.nodes.pbs_request import RESOURCE, SHAPE, split_list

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
ORIGINS = ("HOME", "LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ")
# Of the job that this may be run in; they are not the new job's.
OUTER_JOB = (b"PBS_ARRAY", b"PBS_JOB", b"PBS_NODE", b"PBS_O_", b"PBS_QUEUE")


class _DirectiveParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [SCRIPT | - | -- COMMAND [ARGUMENT ...]]"
    # In PBS, -h holds the job.
    parser.conflict_handler = "resolve"
    for group in parser._action_groups:
        group.conflict_handler = "resolve"
    _add_options(parser)
    parser.add_argument("-C", dest="prefix", default="#PBS", help="what marks a directive (#PBS)")
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(misuse=parser.error)


def run(args: argparse.Namespace) -> int:
    command = args.words[1:] if args.words[:1] == ["--"] else []
    if args.words == ["--"] or (not command and args.words[1:]):
        args.misuse("give the options, then one script, or `--` and a command")
    script, settings = (b"", {}) if command else _script("".join(args.words), args.prefix)
    if any(name in SHAPE[:3] for given in args.settings for name in given):
        settings = {name: value for name, value in settings.items() if name not in SHAPE[:3]}
    settings, warnings = pbs_leniency.sift(_merged(settings, *args.settings))
    with Patient(args.farm) as head:
        submit = _submission(head.client.login(), command, script, settings)
        submit = _with_paths(submit, head.client.welcome.scheduler)
        id = head.client.call(submit)  # never asked twice: that might make two jobs
        for warning in warnings:
            print(f"qsub: warning: {printable(warning)}", file=sys.stderr)
        if not settings.get("quiet"):
            print(id, flush=True)
        block = settings.get("block", "").lower() in ("true", "t", "y", "1")
        failures = complain(head.call(Wait((id,)))) if block else []
    return (failures[0].exit_code or 1) if failures else 0


def _add_options(parser: argparse.ArgumentParser) -> None:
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


def _merged(*layers: Settings) -> Settings:
    merged: Settings = {}
    for layer in layers:
        if not isinstance(layer, dict):  # argparse gives an empty list for `-N--`
            raise Refusal("`--` cannot be an option's value")
        for name, value in layer.items():
            adds = name in ("Variable_List", "depend") and name in merged
            merged[name] = f"{merged[name]},{value}" if adds else value
    return merged


def _script(path: str, prefix: str) -> tuple[bytes, Settings]:
    name = "STDIN" if path in ("", "-") else path
    try:
        with open(0 if path in ("", "-") else path, "rb") as file:
            script = pbs_script.read(file, name)
    except OSError as error:
        raise Refusal(f"cannot read {name}: {error.strerror}") from error
    parser = _DirectiveParser(add_help=False, allow_abbrev=False)
    _add_options(parser)
    layers = [{"Job_Name": typed(os.path.basename(name))}]
    for place, words in pbs_script.directives(script, name, prefix):
        try:
            layers.append(_merged(*parser.parse_args(words).settings))
            # Tried alone, so that a refusal names its line.
            pbs_request.apply(Submit((), b"", {}), _of_job(pbs_leniency.sift(layers[-1])[0]))
        except Refusal as refusal:
            raise Refusal(f"{place}: {' '.join(words)[:60]}: {refusal}") from refusal
    return script, _merged(*layers)


def _of_job(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if name not in OWN}


def _submission(login: Login, command: list[str], script: bytes, settings: Settings) -> Submit:
    environment = {k: v for k, v in login.environment.items() if not k.startswith(OUTER_JOB)}
    if script and not script.startswith(b"#!"):
        script = b"#!%s\n%s" % (_shell(settings, environment), script)
    submit = Submit(
        tuple(map(os.fsencode, command)),
        os.path.normpath(os.path.join(login.folder, os.fsencode(settings.get("folder", "")))),
        environment | _origins(login),
        script,
        login.umask,
        partition=typed(os.environ.get("PSE_PARTITION", "")).strip(),
        priority=priority(None),
        pref_comm=tuple(preferred_media()),
    )
    return pbs_request.apply(submit, _of_job(settings))


def _with_paths(submit: Submit, scheduler: str) -> Submit:
    """The built-in engine fills in the job's id itself, and Slurm has patterns of its own."""

    def filled(path: bytes, stream: bytes) -> bytes:
        path = output_paths.at_submission(path, submit.environment)
        if path and os.path.isdir(os.path.join(submit.folder, path)):
            path = os.path.join(path, b"")
        if scheduler == "slurm":
            return output_paths.of_job(path, stream, "%x", "%j", "%a" if submit.array else "")
        if scheduler == "pbs" and output_paths.job_fields(path) and b"$" in path:
            raise Refusal("PBS puts no $PBS_JOBID or the like in a path; name a folder instead")
        return path

    return replace(submit, output=filled(submit.output, b"o"), error=filled(submit.error, b"e"))


def _shell(settings: Settings, environment: dict[bytes, bytes]) -> bytes:
    own = environment.get(b"SHELL", b"")
    chosen = os.fsencode(re.split("[@,]", settings.get("shell", ""))[0])
    return chosen or (own if own.endswith(b"sh") else b"/bin/sh")


def _origins(login: Login) -> dict[bytes, bytes]:
    copied = {name: login.environment.get(name) for name in map(str.encode, ORIGINS)}
    system = os.uname()
    origins = copied | {
        b"WORKDIR": login.folder,
        b"HOST": os.fsencode(system.nodename),
        b"SYSTEM": os.fsencode(system.sysname),
    }
    return {b"PBS_O_" + name: value for name, value in origins.items() if value}
