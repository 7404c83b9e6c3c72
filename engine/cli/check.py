from __future__ import annotations

import argparse
import sys
from contextlib import closing, suppress

from engine import config, farm
from engine.cli.common import add_json, folder_farm, print_json
from engine.model.base import Refusal
from engine.model.hooks import Hook
from engine.model.session import Finding
from engine.model.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with closing(folder_farm(args)) as found:
        try:
            findings = list(config.load(found.folder).warnings)
        except config.BrokenConfig as broken:
            findings = broken.findings
        findings += _hook_warnings(found)
    if args.json:
        print_json(findings)
    elif findings:
        print("\n".join(printable(str(finding)) for finding in findings))
    elif sys.stdout.isatty():
        print(f"nothing to mend in {printable(found.label)}")
    return int(any(finding.severity == "error" for finding in findings))


def _hook_warnings(found: farm.FolderFarm) -> list[Finding]:
    """Only running daemons know the hooks, and they tell only a manager."""
    with suppress(Refusal), found.knock(read_only=True) as client:
        return [
            Finding("hooks", 0, "warning", f"hook {hook.name}: {hook.warning}")
            for hook in client.read(Hook)
            if hook.warning
        ]
    return []
