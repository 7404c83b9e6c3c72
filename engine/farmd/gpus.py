"""The machine's NVIDIA GPUs, through NVML, and the processes on them that belong to no job."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from engine.model.base import Refusal
from engine.model.keeping import Gpu
from engine.runtime.clock import Clock
from engine.runtime.service import log

PERIOD = 2.0
# A driver that hangs must not keep jobs without a GPU off the host.
FIRST_LOOK_SECONDS = 15.0

Reading = tuple[Gpu, dict[int, int]]  # with each process's memory


class Nvml:
    """Its calls may take seconds, so they are made in a thread."""

    def __init__(self) -> None:
        import pynvml

        self._api: Any = pynvml
        self._known: dict[int, Gpu] = {}
        self.count = 0
        try:
            pynvml.nvmlInit()
            self.count = pynvml.nvmlDeviceGetCount()
        except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded):
            pass
        except pynvml.NVMLError as error:
            log.error("no GPU is used, since NVML does not start: %s", error)

    def read(self) -> list[Reading]:
        return [self._read(index) for index in range(self.count)]

    def _read(self, index: int) -> Reading:
        api = self._api
        try:
            device = api.nvmlDeviceGetHandleByIndex(index)
            if index not in self._known:
                uuid, model = api.nvmlDeviceGetUUID(device), api.nvmlDeviceGetName(device)
                memory = api.nvmlDeviceGetMemoryInfo(device).total
                self._known[index] = Gpu(index, uuid, model, memory)
            return self._known[index], self._processes(device)
        except api.NVMLError as error:
            return replace(
                self._known.get(index, Gpu(index, "", "", 0)), fault=f"NVML: {error}"
            ), {}

    def _processes(self, device: object) -> dict[int, int]:
        """One that both computes and draws is listed twice, each time with all of its memory."""
        api = self._api
        memory: dict[int, int] = {}
        for list_processes in (
            api.nvmlDeviceGetGraphicsRunningProcesses,
            api.nvmlDeviceGetComputeRunningProcesses,
        ):
            with suppress(api.NVMLError_NotSupported):
                memory |= {found.pid: found.usedGpuMemory or 0 for found in list_processes(device)}
        return memory


class GpuWatch:
    def __init__(
        self,
        clock: Clock,
        find_strangers: Callable[[tuple[int, ...]], Awaitable[list[int]]],
        changed: Callable[[], None],
    ) -> None:
        self.gpus: tuple[Gpu, ...] = ()
        self._clock = clock
        self._find_strangers = find_strangers
        self._changed = changed
        self._looked = asyncio.Event()

    async def first_look(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_LOOK_SECONDS):
                await self._looked.wait()

    async def watch(self) -> None:
        nvml = await asyncio.to_thread(Nvml)
        while nvml.count:
            try:
                gpus = await self._look(nvml)
            except Refusal:  # no keeper yet, to say which processes are jobs
                await asyncio.sleep(0.1)
                continue
            if gpus != self.gpus:
                self.gpus = gpus
                self._changed()
            self._looked.set()
            await self._clock.sleep(PERIOD)
        self._looked.set()

    async def _look(self, nvml: Nvml) -> tuple[Gpu, ...]:
        readings = await asyncio.to_thread(nvml.read)
        pids = tuple({pid for _, memory in readings for pid in memory})
        strangers = set(await self._find_strangers(pids)) if pids else set()
        if strangers:  # one may have been a job's, and have ended since
            readings = await asyncio.to_thread(nvml.read)
        return tuple(
            replace(
                gpu,
                foreign_memory=sum(memory[pid] for pid in strangers & memory.keys()),
                foreign_pids=tuple(sorted(strangers & memory.keys())),
            )
            for gpu, memory in readings
        )
