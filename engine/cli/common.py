"""What the commands share: reaching the cluster, typed values and listings."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import msgspec

from engine import farm
from engine.client import Client
from engine.model.base import Refusal
from engine.model.text import printable, typed

T = TypeVar("T")


@contextmanager
def connected(args: argparse.Namespace) -> Iterator[Client]:
    with closing(farm.locate(args.farm)) as found, found.connect() as client:
        yield client


def folder_farm(args: argparse.Namespace, default: str | None = None) -> farm.FolderFarm:
    """For a command that needs the cluster's folder. Over SSH, the command is run there."""
    found = farm.locate(args.farm or os.environ.get("PSE_FARM") or default)
    if not isinstance(found, farm.FolderFarm):
        found.become(args.argv)
    return found


def argument(parse: Callable[[str], T]) -> Callable[[str], T]:
    """As an argparse `type`: a value that `parse` refuses is wrong usage."""

    def checked(text: str) -> T:
        try:
            return parse(text)
        except Refusal as refusal:
            raise argparse.ArgumentTypeError(str(refusal)) from refusal

    return checked


def word_list(text: str) -> list[str]:
    """An argument with commas or blanks between its words."""
    return typed(text).replace(",", " ").split()


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of objects")


def print_json(rows: Sequence[object]) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(rows) + b"\n")


def print_listing(
    args: argparse.Namespace,
    rows: Sequence[T],
    columns: Mapping[str, Callable[[T], object]],
    as_json: Callable[[T], Any] = lambda row: row,
) -> None:
    """A heading that begins with `>` is for a column that is aligned to the right."""
    if args.json:
        print_json([as_json(row) for row in rows])
    else:
        print_table({heading: map(cell, rows) for heading, cell in columns.items()})


def print_table(columns: Mapping[str, Iterable[object]]) -> None:
    texts, fields = [], []
    for heading, cells in columns.items():
        text = [heading.lstrip(">"), *("" if cell is None else str(cell) for cell in cells)]
        # Column by column, so that a long listing of plain text is checked in one call.
        texts.append(text if "".join(text).isprintable() else list(map(printable, text)))
        fields.append(f"%{'' if heading[0] == '>' else '-'}{max(map(len, texts[-1]))}s")
    line = "  ".join(fields)
    print("\n".join([(line % cells).rstrip() for cells in zip(*texts, strict=True)]))
