"""A job script as it was saved, and the `#PBS` lines at its top."""

from __future__ import annotations

import codecs
import os
import re
import shlex
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from engine.model.base import Refusal

SCRIPT_LIMIT = 4 << 20
LINE_LIMIT = 1 << 16
TEXT_LIMIT, WORD_LIMIT = 2 * LINE_LIMIT, 2_000  # in all the directives


def read(file: BinaryIO, name: str) -> bytes:
    """One that was saved on Windows is given as a shell can run it."""
    script = file.read(SCRIPT_LIMIT + 1)
    if len(script) > SCRIPT_LIMIT:
        raise Refusal(f"{name} is larger than {SCRIPT_LIMIT >> 20} MB, the limit for a script")
    script = script.removeprefix(codecs.BOM_UTF8)
    if b"\0" in script[:100]:
        raise Refusal(f"{name} is not text; save a script as UTF-8, or use `qsub -- PROGRAM`")
    if b"\r" in script.partition(b"\n")[0]:
        script = re.sub(rb"\r\n?", b"\n", script)
    if not script.strip():
        raise Refusal(f"{name} is empty")
    # A blank line before `#!`, as a here-document often has, would hide it from the kernel.
    return script.lstrip() if script.lstrip().startswith(b"#!") else script


def directives(script: bytes, name: str, prefix: str) -> Iterator[tuple[str, list[str]]]:
    """The place and the words of each. As in PBS, they end at the first command."""
    lines = enumerate(map(os.fsdecode, BytesIO(script)), 1)
    length = count = 0
    for number, line in lines:
        text, place = line.strip(), f"{name}:{number}"
        if prefix and re.match(rf"{re.escape(prefix)}(?!\w)", text):
            while text.endswith("\\") and len(text) <= LINE_LIMIT:
                text = text[:-1] + next(lines, (0, ""))[1].strip()
            words = _words(text[len(prefix) :], place)
            length, count = length + len(text), count + 1 + len(words)
            if length > TEXT_LIMIT or count > WORD_LIMIT:
                limits = f"{TEXT_LIMIT:,} characters and {WORD_LIMIT:,} words"
                raise Refusal(f"{place}: the limits for all {prefix} lines are {limits}")
            yield place, words
        elif text and not text.startswith("#"):
            return


def _words(text: str, place: str) -> list[str]:
    if len(text) > LINE_LIMIT:
        raise Refusal(f"{place}: the line is longer than {LINE_LIMIT:,} characters")
    # A comment begins only at the start of a word, and outside quotes.
    code = re.sub(r"""("[^"]*"|'[^']*')|(?<!\S)#.*""", r"\1", text.replace("\xa0", " "))
    try:
        return shlex.split(code)
    except ValueError as error:
        raise Refusal(f"{place}: a quote is not closed") from error
