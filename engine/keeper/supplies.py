"""What the keeper gives a job: its variables, script, node file and default output."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from stat import S_IFREG

from engine.keeper.home import Home
from engine.keeper.slate import Order

DEFAULT_PATH = b"/usr/local/bin:/usr/bin:/bin"
OUTPUT_FLAGS = os.O_CREAT | os.O_RDWR | os.O_APPEND


class Supplies:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._uid = os.getuid()
        self._bin = os.fsencode(home.folder.bin)
        self._farm = os.fsencode(home.folder.root)
        # By owner and content, so that the tasks of an array share their files.
        self._inputs: dict[tuple[int, bytes], bytes] = {}

    def furnish(self, order: Order) -> None:
        program, task, uid = order.program, order.task, order.program.account.uid
        path = task.variables.get(b"PATH", program.environment.get(b"PATH", DEFAULT_PATH))
        nodes = "\n".join(task.nodes or (order.host,)) + "\n"
        order.variables = {
            b"PATH": self._bin + b":" + path if path else self._bin,
            b"PSE_FARM": self._farm,
            b"PSE_HOST": order.host.encode(),
            b"PSE_JOB_ID": task.id.encode(),
            b"PBS_NODEFILE": self._input(uid, nodes.encode()),
        }
        if task.dpu is not None:
            order.variables[b"PSE_DPU"] = b"%d" % task.dpu
            order.variables[b"PSE_DPU_CHANNEL"] = os.fsencode(self._home.channel)
        if program.script:
            order.script = self._input(uid, program.script)

    def open_output(self, order: Order) -> int | None:
        """A requeued job adds to its output. A part's has no name, and goes with the part."""
        if order.task.output:
            return None
        path = self._home.output(os.urandom(8).hex() if order.part else order.task.id)
        descriptor = self._create(path, OUTPUT_FLAGS, 0o600, order.program.account.uid)
        if order.part:
            os.unlink(path)
        return descriptor

    def pass_output_on(self, ended: Order, successor: Order) -> None:
        """Making a file is the dearest part of a start, so an empty one is used again."""
        task = successor.task
        if task.attempt or task.output or successor.program.account != ended.program.account:
            return
        path = self._home.output(ended.task.id)
        with suppress(OSError):
            stat = os.lstat(path)
            if (stat.st_size, stat.st_mode, stat.st_nlink) == (0, S_IFREG | 0o600, 1):
                os.rename(path, self._home.output(task.id))

    def date_output(self, id: str) -> None:
        """Output expires by its date, which for a quiet job is long before its end."""
        with suppress(OSError):
            os.utime(self._home.output(id))

    def sweep(self, orders: Iterable[Order]) -> None:
        """Deletes the scripts and node files that none of these use."""
        used = {path for o in orders for path in (o.script, o.variables.get(b"PBS_NODEFILE"))}
        self._inputs = {key: path for key, path in self._inputs.items() if path in used}
        with suppress(OSError):
            for entry in list(os.scandir(os.fsencode(self._home.inputs))):
                if entry.path not in used:
                    os.unlink(entry.path)

    def _input(self, uid: int, content: bytes) -> bytes:
        path = self._inputs.get((uid, content))
        # An earlier job of this user may have changed or deleted it.
        if path is None or not _intact(path, content):
            name = f"{self._home.inputs}/{os.urandom(8).hex()}"
            with open(self._create(name, os.O_CREAT | os.O_WRONLY, 0o500, uid), "wb") as file:
                file.write(content)
            path = self._inputs[uid, content] = os.fsencode(name)
            os.utime(path, (0, 0))
        return path

    def _create(self, path: str, flags: int, mode: int, uid: int) -> int:
        descriptor = os.open(path, flags, mode)
        if self._uid == 0 and uid != 0:
            try:
                os.fchown(descriptor, uid, -1)
            except OSError:
                os.close(descriptor)
                raise
        return descriptor


def _intact(path: bytes, content: bytes) -> bool:
    try:
        stat = os.lstat(path)
    except OSError:
        return False
    return stat.st_mtime_ns == 0 and stat.st_size == len(content)
