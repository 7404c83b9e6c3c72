"""Users' text, made safe to show."""

from __future__ import annotations

import os


def printable(text: str) -> str:
    """One line in which no character acts on a terminal: the others are written as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 stay visible, as `\\xff`."""
    return data.decode(errors="backslashreplace")


def typed(argument: str) -> str:
    """A command-line argument as text that can cross the wire."""
    return decode(os.fsencode(argument))
