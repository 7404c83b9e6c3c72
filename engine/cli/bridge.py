"""Carries frames between standard input and output and the head, as whoever logged in."""

from __future__ import annotations

import argparse
import os
import sys
import threading
from contextlib import closing, suppress

from engine import farm
from engine.client import Disconnected, Login, Transport
from engine.wire import frames
from engine.wire.frames import BrokenFrame, Frame, Unpacker


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", help="where jobs start, if it exists here")


def run(args: argparse.Namespace) -> int:
    with closing(farm.locate(args.farm)) as found:
        with suppress(OSError):
            os.chdir(args.folder)
        transport = found.open()
        login = found.login or Login.here()
        _write(frames.BRIDGE_MARK + frames.pack(Frame(0, frames.DONE, login)))
        threading.Thread(target=_forward_calls, args=[transport], daemon=True).start()
        with suppress(Disconnected):
            while True:
                _write(b"".join(map(frames.pack, transport.receive())))
    return 0


def _forward_calls(transport: Transport) -> None:
    unpacker = Unpacker(frames.REQUEST_LIMIT)
    with closing(transport), suppress(Disconnected, BrokenFrame):
        while data := os.read(0, 1 << 16):
            for frame in unpacker.feed(data):
                transport.send(frame)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
