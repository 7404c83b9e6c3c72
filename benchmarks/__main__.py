"""Prints the results as a Markdown table. The exit status is 1 if a goal is missed."""

from __future__ import annotations

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.result import Result

VERDICTS = {True: "met", False: "**missed**", None: "no peer"}


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(result: Result) -> str:
    cells = (
        result.work,
        f"{figure(result.ours)} {result.unit}",
        f"{result.against}: {figure(result.theirs)}",
        figure(result.ratio),
        f"{'≥' if result.at_least else '≤'} {result.goal:g}",
        VERDICTS[result.met],
    )
    return f"| {' | '.join(cells)} |"


def main(names: list[str]) -> int:
    every = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name[0] != "_"]
    missed = False
    for name in names or every:
        if run := getattr(import_module(f"benchmarks.{name}"), "run", None):
            print(f"\n### {name}\n\n| Work | Ours | Against | Ratio | Goal | |\n{'|---' * 6}|")
            for result in run():
                print(line(result), flush=True)
                missed |= result.met is False
    return int(missed)


sys.exit(main(sys.argv[1:]))
