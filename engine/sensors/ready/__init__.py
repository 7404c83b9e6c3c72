"""The sensors that come with the product. One process runs any choice of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

GIB = 1 << 30
CHIPS = 16

Entry = dict[str, object]


def _number(name: str, value: float, description: str, direction: str, **more: str) -> Entry:
    return {
        "resource": name,
        "description": description[:255],
        "type": "number",
        "direction": direction,
        "value": round(value, 1),
        **more,
    }


def scratch(folder: str = "") -> Iterator[Entry]:
    folder = folder or ("/scratch" if os.path.isdir("/scratch") else "/tmp")
    disk = os.statvfs(folder)
    free, used = disk.f_bavail, disk.f_blocks - disk.f_bfree
    yield _number("scratch", free * disk.f_frsize / GIB, f"GiB free in {folder}", "decrease")
    share = 100 * used / max(1, used + free)
    yield _number("scratch_used", share, f"per cent used of {folder}", "increase")


def temperatures() -> Iterator[Entry]:
    import psutil

    hottest: dict[str, float] = {}
    for chip, readings in sorted(psutil.sensors_temperatures().items())[:CHIPS]:
        name = "temp_" + "".join(c if c.isalnum() else "_" for c in chip)[:27]
        for reading in readings:
            hottest[name] = max(reading.current, hottest.get(name, reading.current))
    if hottest:
        yield _number("temperature", max(hottest.values()), "°C, the hottest of all", "increase")
    for name, degrees in hottest.items():
        yield _number(name, degrees, "°C, the hottest on this chip", "increase")


def gpus() -> Iterator[Entry]:
    """Nothing on a host without NVIDIA's driver, so that one file serves a mixed cluster."""
    import pynvml as nvml

    try:
        nvml.nvmlInit()
    except (nvml.NVMLError_LibraryNotFound, nvml.NVMLError_DriverNotLoaded):
        return
    try:
        cards = [nvml.nvmlDeviceGetHandleByIndex(i) for i in range(nvml.nvmlDeviceGetCount())]
        if not cards:
            return
        yield _number("gpu", len(cards), "NVIDIA GPUs", "decrease", assign="yes")
        model = nvml.nvmlDeviceGetName(cards[0]).removeprefix("NVIDIA ")[:31]
        yield {"resource": "gpu_model", "description": "of GPU 0", "type": "text", "value": model}
        with suppress(nvml.NVMLError_NotSupported):
            free = max(nvml.nvmlDeviceGetMemoryInfo(card).free for card in cards) / GIB
            yield _number("gpu_free", free, "GiB free on the emptiest GPU", "decrease")
        with suppress(nvml.NVMLError_NotSupported):
            busy = sum(nvml.nvmlDeviceGetUtilizationRates(card).gpu for card in cards) / len(cards)
            yield _number("gpu_util", busy, "per cent busy, the mean of the GPUs", "increase")
        with suppress(nvml.NVMLError_NotSupported):
            heat = max(nvml.nvmlDeviceGetTemperature(c, nvml.NVML_TEMPERATURE_GPU) for c in cards)
            yield _number("gpu_temp", heat, "°C, the hottest GPU", "increase")
    finally:
        nvml.nvmlShutdown()


def choose(word: str) -> Callable[[], Iterator[Entry]] | None:
    """`scratch`, `scratch=FOLDER`, `temperatures` or `gpus`."""
    name, _, folder = word.partition("=")
    if name == "scratch":
        return lambda: scratch(folder)
    return {"temperatures": temperatures, "gpus": gpus}.get(word)
