"""Cuts lines into directives: `;` parts them, `#` begins a comment, `\\` continues a line."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator

from engine.model.base import Refusal
from engine.model.text import decode

PROMPT, CONTINUED = "Qmgr: ", "Qmgr< "
LINE_LIMIT = 1 << 20
DIRECTIVE = re.compile(r"""(?:[^;#"']+|"[^"]*"?|'[^']*'?|(?<=[^\s;])#)*+""")

# Given a prompt, gives a line without its end, or None once there are no more.
ReadLine = Callable[[str], str | None]


def standard_input(prompt: str) -> str | None:
    """By bytes, since `import` may take the lines that follow as they are."""
    line = sys.stdin.buffer.readline(LINE_LIMIT + 1)
    if b"\0" in line:
        raise Refusal("the input is not text in UTF-8; save it so and try again")
    if b"\r" in line.rstrip():
        raise Refusal("the input has lines that end in CR alone; save it with LF or CRLF")
    return decode(line).removeprefix("\ufeff").rstrip("\r\n") if line else None


def directives(read: ReadLine) -> Iterator[str]:
    while (line := _whole_line(read)) is not None:
        at = 0
        while at < len(line) and (match := DIRECTIVE.match(line, at)):
            if match[0].strip():
                yield match[0].lstrip() if at else match[0]
            if not line.startswith(";", match.end()):
                break
            at = match.end() + 1


def _whole_line(read: ReadLine) -> str | None:
    pieces, length = list[str](), 0
    while (line := read(CONTINUED if pieces else PROMPT)) is not None:
        if length + len(line) > LINE_LIMIT:
            raise Refusal(f"a line of the input is longer than {LINE_LIMIT >> 20} MB")
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not line.rstrip().endswith("\\"):
            return "".join([*pieces, line])
        pieces.append(f"{line.rstrip()[:-1]} ")
        length += len(pieces[-1])
    return "".join(pieces) or None
