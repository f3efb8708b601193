"""ONNX Runtime's WebGPU plugin on Mesa's software driver: a real device that finishes late."""

from pathlib import Path

import numpy as np
import pytest

from support import QUICK, RUNTIMES, document, node, noise, refusal, row, save, warned

WEBGPU = ("--device", "webgpu")

pytestmark = pytest.mark.skipif(
    not (RUNTIMES / "vulkan").is_dir(), reason="./dev test has not installed Mesa"
)


@pytest.fixture(autouse=True)
def software_adapter(monkeypatch):
    monkeypatch.setenv("INFERMETER_PYTHON_PATH", str(RUNTIMES / "webgpu"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(RUNTIMES / "vulkan/lib"))
    (driver,) = (RUNTIMES / "vulkan/share/vulkan/icd.d").glob("lvp_*.json")
    monkeypatch.setenv("VK_DRIVER_FILES", str(driver))
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")


def products(name, count, size):
    """A chain of matrix products."""
    weights = noise(size, size) / np.float32(size**0.5)
    names = ["x", *(f"v{i}" for i in range(1, count)), "y"]
    nodes = [node("MatMul", f"{names[i]} w", names[i + 1]) for i in range(count)]
    shape = ["n", size]
    return save(nodes, {"x": shape}, {"y": shape}, {"w": weights}, path=name), weights


def test_a_row_is_right_and_names_the_software_adapter():
    result = row(products("m.onnx", 2, 32)[0], *WEBGPU)
    assert result["error"]["rel_l2"] < 1e-3
    ran = result["effective"]
    assert (ran["device"], ran["transfers"], ran["software_adapter"]) == ("webgpu", "timed", True)
    assert "llvmpipe" in ran["gpu"]
    assert warned(result, "computes on the CPU")


def test_a_call_lasts_until_the_work_is_done():
    """Launching either takes as long, so only the wait can tell many rows from one."""
    model = products("m.onnx", 2, 512)[0]
    rows = document("bench", model, *WEBGPU, "--batch", "1,2048", "--iterations", 3)["results"]
    few, many = (each["latency_ms"]["min"] for each in rows)
    assert many > 5 * few


def test_eval_and_compare_run_there():
    model, weights = products("m.onnx", 1, 8)
    x = noise(20, 8)
    np.savez("data.npz", x=x, labels=(x @ weights).argmax(1))
    (scored,) = document("eval", model, "--data", "data.npz", *WEBGPU, *QUICK)["results"]
    assert scored["accuracy"]["top1"] == 1
    compared = document("compare", model, model, *WEBGPU, *QUICK)
    assert [each["error"]["rel_l2"] < 1e-3 for each in compared["results"]] == [True, True]
    assert compared["comparison"]["paired"]


def test_launch_times_are_not_given_as_a_profile():
    model = products("m.onnx", 1, 8)[0]
    (result,) = document("profile", model, *WEBGPU, *QUICK, status=3)["results"]
    assert "takes to launch" in result["reason"]


def test_a_software_adapter_is_not_used_unasked(monkeypatch):
    monkeypatch.delenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER")
    result = row("op:add:8:8", *WEBGPU, status=3)
    assert result["status"] == "unsupported"
    assert "software adapter" in result["reason"]


def test_a_plugin_is_found_by_its_path_or_its_absence_is_explained(monkeypatch):
    monkeypatch.delenv("INFERMETER_PYTHON_PATH")
    assert "pip install onnxruntime-ep-webgpu" in row("op:add:8:8", *WEBGPU, status=3)["reason"]
    (library,) = (RUNTIMES / "webgpu").glob("*/libonnxruntime_providers_*.so")
    assert row("op:add:8:8", *WEBGPU, "--option", f"ort:plugin={library}")["status"] == "ok"


def test_any_installed_plugin_is_a_device(monkeypatch):
    assert "is not known" in refusal("bench", "op:add:8:8", "--device", "abacus")
    Path("site/onnxruntime_ep_abacus").mkdir(parents=True)
    Path("site/onnxruntime_ep_abacus/libonnxruntime_providers_abacus.so").write_text("no library")
    monkeypatch.setenv("INFERMETER_PYTHON_PATH", str(Path("site").absolute()))
    assert "cannot load the plugin" in row("op:add:8:8", "--device", "abacus", status=3)["reason"]
