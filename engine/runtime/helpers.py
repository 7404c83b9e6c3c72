"""Starting our own modules as processes."""

from __future__ import annotations

import sys


def python_module(module: str, *arguments: str) -> list[str]:
    """Like `-I`, so that a user's `engine.py` cannot shadow ours, but `pip --user` still works."""
    return [sys.executable, "-EP", "-m", module, *arguments]
