"""Runs the model on a plugin provider of ONNX Runtime's as settings.json says, and times it.

    python run.py [SECONDS]

Each call here copies its inputs to the device and its outputs back. settings.json says whether that
was measured too. Where WebGPU finds no device, set ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1. A
container may need that for a real GPU, but it also allows the CPU.
"""

import importlib
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime as ort

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_ort import host_call, host_output, options_after, session_options
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
PLUGIN = TUNED.settings["device"]
# WebGPU goes by its option `adapterIndex` instead.
PLUGIN_DEVICE = 0 if PLUGIN == "webgpu" else TUNED.gpu["index"]


def plugin_library() -> str:
    """The one that $ORT_PLUGIN names, or else the one in the plugin's wheel."""
    if named := os.environ.get("ORT_PLUGIN"):
        return named
    for folder in sys.path:
        for path in Path(folder).glob(f"onnxruntime_ep_*/libonnxruntime_providers_{PLUGIN}.so*"):
            importlib.import_module(path.parent.name)  # it loads what the library needs
            return str(path)
    raise RuntimeError(f"install the {PLUGIN} plugin's wheel, or set ORT_PLUGIN to its library")


@cache
def plugin_device() -> Any:
    built_in = {device.ep_name for device in ort.get_ep_devices()}
    ort.register_execution_provider_library(PLUGIN, plugin_library())
    devices = [device for device in ort.get_ep_devices() if device.ep_name not in built_in]
    if len(devices) <= PLUGIN_DEVICE:
        raise RuntimeError(f"the {PLUGIN} plugin does not find its device; check the driver")
    return devices[PLUGIN_DEVICE]


def load() -> Any:
    options, device = session_options(TUNED), plugin_device()
    options.add_provider_for_devices([device], options_after("provider.", TUNED))
    session = ort.InferenceSession(TUNED.model, options, enable_fallback=False)
    if device.ep_name not in session.get_providers():
        raise RuntimeError(f"{device.ep_name} did not start; ONNX Runtime has said why above")
    return session


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once on these inputs, of any shape that it takes.

    Each stream needs its own.
    """
    # Nothing is bound, since a provider with memory of its own would copy a bound input only once.
    return host_call(TUNED, load(), inputs)


def read_output(results: Any, name: str) -> Any:
    return host_output(TUNED, results, name)


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
