"""Says what is wrong with a hook's script or configuration.

Compiling holds the interpreter's lock from start to end, so a long one is checked by this module
as a process, on standard input.
"""

from __future__ import annotations

import sys
import warnings

CHECKED_SUFFIXES = (".py", ".json", ".ini")
SHORT = 8 << 10  # compiles in a few milliseconds


def _check(suffix: str, content: bytes) -> None:
    if suffix == ".py":
        compile(content, "script", "exec", dont_inherit=True)
    elif suffix == ".json":
        import json

        json.loads(content)
    else:
        from configparser import RawConfigParser

        RawConfigParser().read_string(content.decode("utf-8-sig"), "configuration")


def fault(suffix: str, content: bytes) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            _check(suffix, content)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""


if __name__ == "__main__":
    print(fault(sys.argv[1], sys.stdin.buffer.read()))
