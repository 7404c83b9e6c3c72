"""Reads a hook's script or configuration on standard input, and prints what is wrong with it.

It is a process of its own because compiling holds the interpreter's lock from start to end.
"""

from __future__ import annotations

import sys

CHECKED_SUFFIXES = (".py", ".json", ".ini")


def check(suffix: str, content: bytes) -> None:
    if suffix == ".py":
        compile(content, "script", "exec", dont_inherit=True)
    elif suffix == ".json":
        import json

        json.loads(content)
    else:
        from configparser import RawConfigParser

        RawConfigParser().read_string(content.decode("utf-8-sig"), "configuration")


if __name__ == "__main__":
    try:
        check(sys.argv[1], sys.stdin.buffer.read())
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
        sys.exit(1)
