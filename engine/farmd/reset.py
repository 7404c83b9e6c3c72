"""The site's command that cleans a DPU between jobs."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
from contextlib import suppress

from engine.model.keeping import ResetDpu
from engine.model.text import decode, printable
from engine.runtime.agent import Agent

RESET_SECONDS = 120
TAIL = 300


async def reset_dpu(question: ResetDpu, agent: Agent) -> str:
    """Why it failed, or nothing."""
    variables = {
        "PSE_HOST": question.host,
        "PSE_DPU": str(question.dpu),
        "CUDA_VISIBLE_DEVICES": question.device,
    }
    # Not a pipe, which a daemon that the command starts would hold open.
    with open(os.memfd_create("reset"), "rb") as printed:
        try:
            process = await asyncio.create_subprocess_shell(
                question.command,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                cwd=agent.folder.root,
                env=os.environ | variables,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return f"reset could not start: {error}"
        if not await _ends_in_time(process, agent):
            return f"reset did not end within {RESET_SECONDS} s"
        printed.seek(max(0, printed.seek(0, os.SEEK_END) - TAIL))
        last = printable(decode(printed.read()).strip().rpartition("\n")[2])
    return f"reset exited {process.returncode}{last and f': {last}'}" if process.returncode else ""


async def _ends_in_time(process: asyncio.subprocess.Process, agent: Agent) -> bool:
    ending = asyncio.ensure_future(process.wait())
    timer = agent.clock.call_later(RESET_SECONDS, ending.cancel)
    try:
        await asyncio.wait([ending])
        return not ending.cancelled()
    finally:
        timer.cancel()
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
