import shutil
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from engine.sensors import document
from engine.sensors.ready.__main__ import report


def understood(capsys, *words):
    report(list(words))
    printed = capsys.readouterr()
    reading = document.read(printed.out.encode(), "n1")
    assert reading.problems == ()
    return {resource.name: resource for resource in reading.resources}, printed.err


def test_installed_together_they_run_and_never_replace_a_file(cluster, tmp_path):
    cluster.pse("resources", "--install", f"scratch={tmp_path}", "temperatures", "gpus")
    path = cluster.folder.sensors / "ress.host"
    values = {row["name"]: row["value"] for row in cluster.json("sensor-test", path)}
    assert values["scratch"] == pytest.approx(shutil.disk_usage(tmp_path).free / 2**30, abs=2)
    again = cluster.run("resources", "--install", "gpus")
    assert again.returncode == 1 and "--once gpus" in again.stderr
    assert "scratch" in path.read_text()


def test_temperatures_are_reported_though_another_reading_fails(capsys, monkeypatch):
    chips = {"coretemp": [41, 63.25], "nvme-0": [38]}
    readings = {chip: [SimpleNamespace(current=c) for c in heats] for chip, heats in chips.items()}
    monkeypatch.setattr(psutil, "sensors_temperatures", lambda: readings)
    found, errors = understood(capsys, "scratch=/no/such/folder", "temperatures")
    values = {name: resource.value for name, resource in found.items()}
    assert values == {"temperature": 63.2, "temp_coretemp": 63.2, "temp_nvme_0": 38}
    assert "/no/such/folder" in errors


def test_gpus_as_nvml_describes_them(capsys, monkeypatch):
    def unsupported(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    for name, answer in {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        "DeviceGetCount": lambda: 2,
        "DeviceGetHandleByIndex": lambda index: index,
        "DeviceGetName": lambda card: "NVIDIA A100",
        "DeviceGetMemoryInfo": lambda card: SimpleNamespace(free=(card + 1) << 30),
        "DeviceGetUtilizationRates": unsupported,
        "DeviceGetTemperature": lambda card, _: 50 + card,
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    found, _ = understood(capsys, "gpus")
    values = {name: resource.value for name, resource in found.items()}
    assert values == {"gpu": 2, "gpu_model": "A100", "gpu_free": 2, "gpu_temp": 51}
    assert found["gpu"].assign
