"""A hook's script or configuration as a file. The command reads and writes it, never the head."""

from __future__ import annotations

import os
import re
import stat
import sys
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator
from typing import BinaryIO

from engine.model.base import Refusal
from engine.qmgr.errors import hook_error

SCRIPT, CONFIG = "application/x-python", "application/x-config"
BLOCK = 512  # bytes that are encoded, and padded, as one line
FILE_LIMIT = 8 << 20  # room for the largest content in base64


class FileFault(Exception):
    pass


def check_form(verb: str, content_type: str, encoding: str) -> None:
    if encoding not in ("default", "base64"):
        raise hook_error("<content-encoding> must be 'default' or 'base64'")
    if content_type not in (SCRIPT, CONFIG):
        choices = f"{SCRIPT} or {CONFIG}" if verb == "import" else SCRIPT
        raise hook_error(f"<content-type> must be {choices}")


def encoded(content: bytes, encoding: str) -> bytes:
    if encoding != "base64":
        return content
    return b"".join(b2a_base64(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK))


def decoded(data: bytes, encoding: str) -> bytes:
    """Lines may be of any length, and each may be padded."""
    if encoding != "base64":
        return data
    blocks = re.findall(rb"[^=]+=*|=+", b"".join(data.removeprefix(b"\xef\xbb\xbf").split()))
    try:
        return b"".join(a2b_base64(block, strict_mode=True) for block in blocks)
    except ValueError as error:
        digits = re.findall(rb"[A-Za-z0-9+/]", data)
        fault = "Incorrect padding" if len(digits) % 4 else "Unable to decode...bad input"
        raise hook_error(f"{fault}\nthe content is not base64: {error}") from error


def read(path: str, encoding: str) -> bytes:
    """From standard input: base64 up to an empty line, anything else up to the end."""
    if not path:
        raise FileFault("hook import command has no <input-file> argument")
    if path == "-":
        return b"".join(_pieces(sys.stdin.buffer, until_empty_line=encoding == "base64"))
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileFault(f"{path} - Permission denied")
        with open(path, "rb") as file:
            return b"".join(_pieces(file, until_empty_line=False))
    except OSError as error:
        raise FileFault(f"{path} - {error.strerror}") from error


def _pieces(file: BinaryIO, until_empty_line: bool) -> Iterator[bytes]:
    size = 0
    while (line := file.readline(FILE_LIMIT + 1)) and not (until_empty_line and line.isspace()):
        size += len(line)
        if size > FILE_LIMIT:
            # Not a FileFault, after which the rest of a script's content would be run.
            raise Refusal(f"the file is larger than {FILE_LIMIT >> 20} MB")
        yield line


def write(path: str, data: bytes) -> None:
    if path in ("", "-"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        with open(path, "wb") as file:
            file.write(data)
    except OSError as error:
        raise FileFault(f"{path} - {error.strerror}") from error
