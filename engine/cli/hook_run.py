from __future__ import annotations

import argparse

from engine.cli.common import add_json, connected, print_json
from engine.model.hooks import RunHook, RunReport
from engine.model.text import printable, typed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=typed, metavar="NAME", help="the hook; it may be disabled")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("--host", type=typed, default="", help="for an exechost hook: only here")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with connected(args) as client:
        report = client.call(RunHook(args.name, args.dry_run, args.host))
    print_report(args, report)
    return int(report.run.outcome != "accepted" or any(edit.error for edit in report.edits))


def print_report(args: argparse.Namespace, report: RunReport) -> None:
    if args.json:
        print_json([report])
        return
    run = report.run
    where = f" on {run.host}" if run.host else ""
    head = f"{run.hook}{where}: {run.outcome} in {run.seconds * 1000:,.0f} ms (run {run.id})"
    lines = [f"{head}: {run.message}" if run.message else head]
    changes = [
        f"{edit}: FAILED: {edit.error}" if edit.error else str(edit) for edit in report.edits
    ]
    for title, body in {
        "Messages": [line for message in report.messages for line in message.splitlines()],
        "Output": report.output.splitlines(),
        "Traceback": report.traceback.splitlines(),
        "Changes (a dry run: none was made)" if run.dry else "Changes": changes,
    }.items():
        if body:
            lines += ["", title, *(f"  {line.expandtabs()}" for line in body)]
    print("\n".join(map(printable, lines)))
