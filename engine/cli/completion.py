from __future__ import annotations

import argparse

import shtab

from engine.cli.main import COMMANDS, FARM_HELP, module_of, prepare


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'For bash, put this in ~/.bashrc: eval "$(pse completion bash)"'
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(args: argparse.Namespace) -> int:
    parser = argparse.ArgumentParser("pse")
    parser.add_argument("--farm", help=FARM_HELP)
    commands = parser.add_subparsers()
    for name, (_, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if hasattr(module_of(name), "configure"):
            prepare(command, name)
    print(shtab.complete(parser, args.shell))
    return 0
