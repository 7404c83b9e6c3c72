from __future__ import annotations

import argparse
import os
import sys
from contextlib import closing, suppress
from getopt import GetoptError, gnu_getopt
from itertools import pairwise
from typing import NoReturn

from engine import __version__
from engine.client import Client, Disconnected
from engine.farm import Farm, locate
from engine.model.base import Refusal
from engine.qmgr.language.session import Options, Session

USAGE = """\
Usage: qmgr [-a] [-c command] [-e] [-n] [-z] [server...]
       qmgr --version"""
SWITCHES = {
    "-a": "stop at the first error",
    "-e": "echo each directive",
    "-n": "check the syntax only",
    "-z": "write no error messages",
}
COMMAND_HELP = "run this directive; without it, read a script or prompt for directives"


def configure(parser: argparse.ArgumentParser) -> None:
    """For `--help` and shell completion; `main` reads the arguments as PBS does."""
    parser.add_argument("-c", dest="directive", help=COMMAND_HELP)
    for switch, meaning in SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=meaning)


def main(argv: list[str], farm: str | None) -> int:
    try:
        pairs, servers = gnu_getopt(argv, "ac:enz", ["farm=", "help", "version"])
    except GetoptError as error:
        fault = "option requires an argument" if error.opt in ("c", "farm") else "invalid option"
        print(f"qmgr: {fault} -- '{error.opt}'\n{USAGE}", file=sys.stderr)
        return 1
    given = dict(pairs)
    if "--help" in given:
        return _help()
    if "--version" in given:
        print(f"pbs_version = {__version__} (pse-console)")
        return 0
    with closing(locate(given.get("--farm", farm))) as found:
        if not (client := _client(found)):
            _become_sites_qmgr(found, _without_farm(argv))
        with client:
            switches = ("-a" in given, "-e" in given, "-n" in given, "-z" in given)
            return Session(client, Options(given.get("-c"), tuple(servers), *switches)).run()


def _client(farm: Farm) -> Client | None:
    """None where this machine runs PBS, whose qmgr needs none of our daemons."""
    if farm.scheduler == "pbs":
        return None
    try:
        client = farm.connect()
    except Disconnected:
        from engine import config

        with suppress(config.BrokenConfig):
            if farm.folder and config.load(farm.folder).site.scheduler == "pbs":
                return None
        raise
    if client.welcome.scheduler != "pbs":
        return client
    client.close()
    if not farm.folder:
        raise Refusal("that cluster runs PBS: log in there, and use its own qmgr")
    return None


def _without_farm(argv: list[str]) -> list[str]:
    pairs = pairwise(["", *argv])
    return [w for before, w in pairs if "--farm" not in (before, w.partition("=")[0])]


def _help() -> int:
    parser = argparse.ArgumentParser("pse qmgr", epilog="`pse qmgr -c help` lists the directives.")
    parser.add_argument("--farm", help="the cluster (default: $PSE_FARM)")
    configure(parser)
    parser.print_help()
    return 0


def _become_sites_qmgr(farm: Farm, arguments: list[str]) -> NoReturn:
    """Inside a hook or a job, the first `qmgr` on the PATH may be this one."""
    ours = str(farm.folder.bin) if farm.folder else None
    for place in os.get_exec_path():
        if place != ours and os.access(program := os.path.join(place, "qmgr"), os.X_OK):
            os.execv(program, ["qmgr", *arguments])
    raise Refusal("this cluster runs PBS, but its qmgr is not on the PATH")
