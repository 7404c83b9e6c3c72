from __future__ import annotations

import argparse
import os
import re
import sys
from typing import NoReturn

from msgspec.structs import replace

from engine.cli.qsub_options import OWN, Settings, add_options, merged
from engine.cli.submit import preferred_media, preferred_partition, priority
from engine.cli.waiting import Patient, complain, exit_status
from engine.client import Login
from engine.model.base import Refusal
from engine.model.job_requests import Submit, Wait
from engine.model.text import printable, typed
from engine.nodes import output_paths, pbs_leniency, pbs_request, pbs_script
from engine.nodes.pbs_request import SHAPE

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
    add_options(parser)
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
    settings, warnings = pbs_leniency.sift(merged(settings, *args.settings))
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
    return exit_status(failures)


def _script(path: str, prefix: str) -> tuple[bytes, Settings]:
    name = "STDIN" if path in ("", "-") else path
    try:
        with open(0 if path in ("", "-") else path, "rb") as file:
            script = pbs_script.read(file, name)
    except OSError as error:
        raise Refusal(f"cannot read {name}: {error.strerror}") from error
    parser = _DirectiveParser(add_help=False, allow_abbrev=False)
    add_options(parser)
    layers = [{"Job_Name": typed(os.path.basename(name))}]
    for place, words in pbs_script.directives(script, name, prefix):
        try:
            layers.append(merged(*parser.parse_args(words).settings))
            # Tried alone, so that a refusal names its line.
            pbs_request.apply(Submit((), b"", {}), _of_job(pbs_leniency.sift(layers[-1])[0]))
        except Refusal as refusal:
            raise Refusal(f"{place}: {' '.join(words)[:60]}: {refusal}") from refusal
    return script, merged(*layers)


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
        partition=preferred_partition(),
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
