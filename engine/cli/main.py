"""Picks the command, and turns what stops it into a message and an exit status."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from engine import __version__
from engine.model.base import Refusal
from engine.model.text import printable

# Only the chosen command's module is imported. The job actions share one.
COMMANDS = {
    "submit": ("submit", "queue a command as a job"),
    "qsub": ("qsub", "queue a PBS script as a job"),
    "mpq": ("mpq", "list the queue"),
    "why": ("why", "say what a job is waiting for"),
    "log": ("log", "print a job's output"),
    "wait": ("wait", "wait until jobs have ended"),
    "cancel": ("act", "end jobs"),
    "hold": ("act", "keep waiting jobs from starting"),
    "release": ("act", "let held jobs start"),
    "suspend": ("act", "stop running jobs for now"),
    "resume": ("act", "let suspended jobs go on"),
    "requeue": ("act", "end running jobs and queue them again"),
    "move": ("act", "move waiting jobs to another partition"),
    "pbsmpich": ("pbsmpich", "start an MPI program on a job's hosts"),
    "lspart": ("lspart", "list the partitions"),
    "access": ("access", "say whether a user may use a partition, and by which rule"),
    "hosts": ("hosts", "list the hosts and their load"),
    "drain": ("drain", "keep new jobs off hosts"),
    "undrain": ("drain", "let hosts take jobs again"),
    "resources": ("resources", "list the resources that sensors report"),
    "sensor-test": ("sensor_test", "run a sensor once and show what is understood"),
    "qmgr": ("qmgr", "manage hooks, nodes, queues, resources and the server, as in PBS"),
    "hook-run": ("hook_run", "run a periodic hook now"),
    "hook-runs": ("hook_runs", "list the hooks' runs"),
    "events": ("events", "list who did what and when"),
    "metrics": ("metrics", "print the cluster's figures for Prometheus"),
    "init": ("init", "make a cluster folder"),
    "check": ("check", "check cluster.db and site.yaml"),
    "up": ("up", "start this machine's daemons"),
    "down": ("down", "stop this machine's daemons; running jobs go on"),
    "status": ("status", "say which cluster this is, and list its daemons"),
    "host-key": ("host_key", "issue or revoke a host's certificate"),
    "backup": ("backup", "take a consistent copy of a cluster"),
    "export": ("export", "write a starting slurm.conf from a built-in cluster"),
    "completion": ("completion", "print a shell completion script"),
}
# With the one that people never type, which the help leaves out.
ALL_COMMANDS = COMMANDS | {"bridge": ("bridge", "the far end of --farm ssh://")}
GC_OBJECTS = 200_000  # a long listing makes many objects and no garbage
FARM_HELP = "a cluster folder, ssh://[user@]host[:port][/folder], slurm or pbs (default: $PSE_FARM)"
# Left to find the terminal's width, argparse imports shutil, which every command would wait for.
FORMATTER = partial(argparse.HelpFormatter, width=80)


def pse() -> NoReturn:
    _exit(sys.argv[1:], "pse ")


def mpq() -> NoReturn:
    _exit(["mpq", *sys.argv[1:]])


def lspart() -> NoReturn:
    _exit(["lspart", *sys.argv[1:]])


def pbsmpich() -> NoReturn:
    _exit(["pbsmpich", *sys.argv[1:]])


def module_of(name: str) -> ModuleType:
    return import_module(f"engine.cli.{ALL_COMMANDS[name][0]}")


def prepare(parser: argparse.ArgumentParser, name: str) -> None:
    """A module that serves several commands finds its name in `command`, as a default."""
    parser.description = ALL_COMMANDS[name][1]
    parser.add_argument("--farm", help=FARM_HELP)
    parser.set_defaults(command=name)
    module_of(name).configure(parser)


def main(argv: list[str], prefix: str = "pse ") -> int:
    farm, name, rest = _choose(argv)
    try:
        # qmgr keeps PBS's own usage errors, so it reads its arguments itself.
        if own_main := getattr(module_of(name), "main", None):
            status = own_main(rest, farm)
        else:
            parser = argparse.ArgumentParser(
                prefix + name, formatter_class=FORMATTER, allow_abbrev=False
            )
            prepare(parser, name)
            parser.set_defaults(farm=farm, argv=[name, *rest])
            status = module_of(name).run(parser.parse_args(rest))
        sys.stdout.flush()
        return int(status)
    except BrokenPipeError:
        raise
    except (Refusal, OSError) as error:
        lead = "" if hasattr(error, "findings") else f"{prefix}{name}: "
        print(lead + "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _choose(argv: list[str]) -> tuple[str | None, str, list[str]]:
    if argv and argv[0] in ALL_COMMANDS:
        return None, argv[0], argv[1:]
    listing = "\n".join(f"  {name:<12} {summary}" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "pse",
        usage="pse [--farm FARM] COMMAND ...",
        description=f"commands (each has --help):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--farm", help=FARM_HELP)
    parser.add_argument("--version", action="version", version=f"pse-console {__version__}")
    parser.add_argument("command", nargs=argparse.PARSER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv or ["--help"])
    name, *rest = args.command
    if name not in ALL_COMMANDS:
        from difflib import get_close_matches

        close = get_close_matches(name, COMMANDS, 1)
        parser.error(f"no command {name!r}; try `pse {close[0] if close else '--help'}`")
    return args.farm, name, rest


def _exit(argv: list[str], prefix: str = "") -> NoReturn:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(GC_OBJECTS)
    try:
        status = main(argv, prefix)
    except BrokenPipeError:  # as in `mpq | head`
        status = 0
    with suppress(OSError):
        sys.stdout.flush()  # what a command printed before it failed
    # Tearing the interpreter down would take as long as most commands do.
    os._exit(status)
