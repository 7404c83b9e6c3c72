"""The real NVML bindings, with the calls into the driver replaced."""

from types import SimpleNamespace

import pynvml
import pytest

from engine.model.keeping import Gpu, Gpus, Holdings
from tests.keeper.bench import Bench
from tests.support.clock import ManualClock
from tests.support.waiting import eventually

GIB = 1 << 30


@pytest.fixture
def driver(monkeypatch):
    driver = SimpleNamespace(computing={0: {}, 1: {}}, drawing={0: {}}, lost=set())

    def handle(index):
        if index in driver.lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return index

    def listed(processes, device):
        if device not in processes:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return [SimpleNamespace(pid=pid, usedGpuMemory=n) for pid, n in processes[device].items()]

    for name, function in {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: 2,
        "nvmlDeviceGetHandleByIndex": handle,
        "nvmlDeviceGetUUID": lambda device: f"GPU-{device}",
        "nvmlDeviceGetName": lambda device: "Model",
        "nvmlDeviceGetMemoryInfo": lambda device: pynvml.c_nvmlMemory_t(total=8 * GIB),
        "nvmlDeviceGetComputeRunningProcesses": lambda device: listed(driver.computing, device),
        "nvmlDeviceGetGraphicsRunningProcesses": lambda device: listed(driver.drawing, device),
    }.items():
        monkeypatch.setattr(pynvml, name, function)
    return driver


async def test_gpus_their_strangers_and_their_faults_are_reported(cluster, driver):
    clock = ManualClock()
    bench = Bench(cluster.folder, clock)
    await bench.up()
    try:
        found = Gpus("n1", tuple(Gpu(n, f"GPU-{n}", "Model", 8 * GIB) for n in range(2)))
        assert bench.messages[-2] == found
        assert isinstance(bench.messages[-1], Holdings)

        job = await bench.start(("sleep", "600"))
        driver.computing[0] = {job: 4 * GIB, 1: GIB, 2: None}
        driver.drawing[0] = {1: GIB}
        driver.lost.add(1)
        await clock.advance(2)
        [later] = await eventually(
            lambda: [told for told in bench.messages if isinstance(told, Gpus) and told != found]
        )
        assert (later.gpus[0].foreign_pids, later.gpus[0].foreign_memory) == ((1, 2), GIB)
        assert (later.gpus[1].uuid, later.gpus[1].fault) == ("GPU-1", "NVML: GPU is lost")
    finally:
        await bench.down()
