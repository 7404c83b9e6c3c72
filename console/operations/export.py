"""A table as a CSV or JSON file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import msgspec

from console.dialogs.form import Field, Form, Values
from console.widgets.gauges import counted
from engine.model.base import Refusal
from engine.model.text import printable

if TYPE_CHECKING:
    from console.shell import Shell

Records = Iterable[dict[str, Any]]


def write_json(file: TextIO, records: Records) -> None:
    file.write("[")
    for number, record in enumerate(records):
        file.write(f"{',' if number else ''}\n{msgspec.json.encode(record).decode()}")
    file.write("\n]\n")


def write_csv(file: TextIO, records: Records) -> None:
    import csv

    writer = csv.writer(file)
    for number, record in enumerate(records):
        if not number:
            writer.writerow(record)
        writer.writerow(map(_cell, record.values()))


def _cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula; an apostrophe keeps it text."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, tuple) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    text = printable(value if isinstance(value, str) else msgspec.json.encode(value).decode())
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


WRITERS = {".csv": write_csv, ".json": write_json}


def ask_to_export(
    shell: Shell, name: str, rows: Sequence[Any], record: Callable[[Any], dict[str, Any]]
) -> None:
    def accept(values: Values) -> None:
        path = Path(values["File"])
        if path.suffix.lower() not in WRITERS:
            raise Refusal("end the name in .csv or .json")
        try:
            path = path.expanduser().absolute()
            file = path.open("x", encoding="utf-8", newline="")
        except FileExistsError:
            raise Refusal(f"{path} exists already; choose another name") from None
        except (OSError, RuntimeError, ValueError) as error:
            raise Refusal(f"cannot write {path}: {getattr(error, 'strerror', error)}") from error
        form.close()
        threading.Thread(target=write, args=(path, file)).start()

    def write(path: Path, file: TextIO) -> None:
        try:
            with file:
                WRITERS[path.suffix.lower()](file, map(record, rows))
        except OSError as error:
            path.unlink(missing_ok=True)
            shell.feed.post(shell.say, f"cannot write {path}: {error.strerror}", "bad")
        else:
            shell.feed.post(shell.say, f"wrote {counted(len(rows), 'row')} to {path}")

    shell.dialog = form = Form(
        shell,
        f"Export {counted(len(rows), 'row')}",
        [Field("File", f"{name}.csv")],
        "export",
        accept,
        lambda values: [("The name's ending, .csv or .json, chooses the format.", "dim")],
    )
