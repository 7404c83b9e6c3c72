"""Handing a mapping to MPICH's `mpiexec`, whose process manager is called hydra."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import stat
import subprocess
from itertools import groupby
from typing import NoReturn

from engine.model.base import Refusal
from engine.model.machine import this_host
from engine.runtime.helpers import python_module

# What each host says for itself; the rest of the environment is the job script's.
PER_HOST = ("PSE_HOST", "PSE_DPU", "PSE_ASSIGNED_", "CUDA_VISIBLE_DEVICES", "SLURMD_NODENAME")


def become_mpiexec(ranks: list[str], program: list[str], fast: dict[str, str]) -> NoReturn:
    """`ranks` is the host of each process. With `fast` addresses, by host, messages use those."""
    mpiexec = shutil.which("mpiexec.hydra")
    if not mpiexec:
        raise Refusal("MPICH's mpiexec.hydra is not on PATH; install MPICH (on Debian, mpich)")
    machines = "".join(f"{host}:{len(list(run))}\n" for host, run in groupby(ranks))
    command = [mpiexec, "-f", _in_memory(machines), "-n", str(len(ranks))]
    if launcher := _launcher():
        command += ["-launcher", "rsh", "-launcher-exec", _in_memory(f"#!/bin/sh\n{launcher}\n")]
        shared = (name for name in os.environ if not name.startswith(PER_HOST) and "," not in name)
        command += ["-genvlist", ",".join(shared)]
    if fast:
        addresses = ",".join(f"{host}={address}" for host, address in fast.items())
        program = python_module("engine.nodes.fast_network", addresses, *program)
    # In one word, since mpiexec takes an argument `:` for its own.
    command += ["/bin/sh", "-c", f"{_standard_input(ranks[0])}; exec {shlex.join(program)}"]
    become(command)


def become(command: list[str]) -> NoReturn:
    """Replace this process, without the signals that Python ignores staying ignored."""
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execvp(command[0], command)


def _launcher() -> str:
    """Shell lines that work like `rsh HOST COMMAND...`, within the job. None leaves it to SSH."""
    if "PSE_JOB_ID" in os.environ:
        return f'exec {shlex.join(python_module("engine.farmd.launcher"))} "$@"'
    if "SLURM_JOB_ID" in os.environ:
        # hydra's own use of srun cannot come back to a host, as both orders do.
        step = 'srun --overlap --whole --mpi=none --input=none -N1 -n1 -w "$host"'
        return f'host=$1; shift; exec {step} /bin/sh -c "$*"'
    if "PBS_JOBID" in os.environ and shutil.which("pbs_tmrsh"):
        return 'exec pbs_tmrsh "$@"'
    return ""


def _in_memory(text: str) -> str:
    """The path of a file that children can open, and that needs no removing."""
    file = os.memfd_create("pbsmpich", 0)
    os.write(file, text.encode())
    os.fchmod(file, 0o500)
    return f"/proc/self/fd/{file}"


def _standard_input(first_host: str) -> str:
    """A shell line that gives rank 0 our input, and the others none.

    hydra fails when it has to forward more than a pipe holds, so where rank 0 is on this machine
    it opens the input itself.
    """
    others = 'if [ "$PMI_RANK" != 0 ]; then exec </dev/null;'
    here = first_host.partition(".")[0] == this_host() or first_host in (
        os.environ.get("PSE_HOST"),
        os.environ.get("SLURMD_NODENAME"),
    )
    if not here or (source := _openable_input()) is None:
        return f"{others} fi"
    os.set_inheritable(source, True)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return f"{others} else exec </proc/{os.getpid()}/fd/{source}; fi"


def _openable_input() -> int | None:
    mode, readable = os.fstat(0).st_mode, os.access("/proc/self/fd/0", os.R_OK)
    if not stat.S_ISREG(mode):
        return os.dup(0) if stat.S_ISFIFO(mode) and readable else None
    if readable and not os.lseek(0, 0, os.SEEK_CUR):
        return os.dup(0)
    # Opened anew, a file that is partly read would begin again.
    source, sink = os.pipe()
    subprocess.Popen(["cat"], stdout=sink)
    return source
