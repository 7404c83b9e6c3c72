"""Unix sockets at paths of any length, and who is at the other end."""

from __future__ import annotations

import os
import socket
import struct
from collections.abc import Callable
from pathlib import Path


def connect(path: Path) -> socket.socket:
    return _open(path, socket.socket.connect)


def listen(path: Path, mode: int) -> socket.socket:
    """Replaces a socket that was left there, so the caller must hold a lock."""
    path.unlink(missing_ok=True)
    listener = _open(path, socket.socket.bind)
    path.chmod(mode)
    listener.listen(socket.SOMAXCONN)
    return listener


def peer(connection: socket.socket) -> tuple[int, int, int]:
    """The pid, uid and gid of the other end, from the kernel."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return struct.unpack("iII", credentials)


def _open(path: Path, attach: Callable[[socket.socket, str], None]) -> socket.socket:
    # An address holds 107 bytes, and a cluster folder may lie deeper than that.
    parent = os.open(path.parent, os.O_PATH)
    opened = socket.socket(socket.AF_UNIX)
    try:
        attach(opened, f"/proc/self/fd/{parent}/{path.name}")
    except OSError:
        opened.close()
        raise
    finally:
        os.close(parent)
    return opened
