"""How a command learns which hook's run started it: from the name of that run's process.

A variable would be lost to `env -i`, `su` and `subprocess.run(env=...)`. A run adopts its orphans,
so it is an ancestor of all that it starts.
"""

from __future__ import annotations

import os
from contextlib import suppress

PREFIX = b"hook#"  # the kernel keeps 15 bytes of a name
READ_ONLY_VARIABLE = "PSE_READ_ONLY"  # for clusters that do not know a dry run by its id


def process_name(run: str) -> bytes:
    return PREFIX + run.encode()


def enclosing_run() -> str:
    pid = os.getppid()
    with suppress(OSError, IndexError):  # an ancestor is hidden, or has just ended
        while pid > 1:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                name, _, rest = stat.read(256).partition(b"(")[2].rpartition(b")")
            if name.startswith(PREFIX) and (run := name.removeprefix(PREFIX)).isdigit():
                return run.decode()
            pid = int(rest.split()[1])
    return ""
