"""A plugin provider of ONNX Runtime's."""

import importlib
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime as ort

from . import MODEL, PLUGIN, PLUGIN_DEVICE, PLUGIN_OPTIONS, session_options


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
    options, device = session_options(), plugin_device()
    options.add_provider_for_devices([device], PLUGIN_OPTIONS)
    session = ort.InferenceSession(MODEL, options, enable_fallback=False)
    if device.ep_name not in session.get_providers():
        raise RuntimeError(f"{device.ep_name} did not start; ONNX Runtime has said why above")
    return session
