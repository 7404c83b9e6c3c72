"""`python -m engine.keeper FOLDER MACHINE`, with the agent's connection as standard input."""

from __future__ import annotations

import gc
import os
import signal
import socket
import sys

from engine.keeper import processes
from engine.keeper.home import Home
from engine.keeper.keeper import Keeper
from engine.model.folder import Folder
from engine.runtime.locks import try_lock


def main() -> None:
    home = Home(Folder(sys.argv[1]), sys.argv[2])
    agent = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    os.umask(0o077)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    lock = try_lock(home.lock)
    if lock is None:
        return  # another is starting or leaving, and the agent tries again
    keeper = Keeper(home, lock)
    if os.fork():
        os._exit(0)  # says that it is ready, and takes it out of the daemon's children
    processes.adopt_orphans(b"pse-keeper")
    gc.freeze()
    keeper.serve(agent)


main()
