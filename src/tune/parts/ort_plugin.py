"""A plugin provider of ONNX Runtime's."""

import importlib
import os
from functools import cache
from typing import Any

import onnxruntime as ort

from . import GPU, MODEL, PLUGIN, PLUGIN_OPTIONS, session_options


@cache
def plugin_device() -> Any:
    """The plugin is the library that $ORT_PLUGIN names, or else the one in its wheel."""
    library = os.environ.get("ORT_PLUGIN")
    library = library or importlib.import_module(f"onnxruntime_ep_{PLUGIN}").get_library_path()
    built_in = {device.ep_name for device in ort.get_ep_devices()}
    ort.register_execution_provider_library(PLUGIN, library)
    devices = [device for device in ort.get_ep_devices() if device.ep_name not in built_in]
    if len(devices) <= GPU:
        raise RuntimeError(f"the {PLUGIN} plugin has no device {GPU}; check its driver")
    return devices[GPU]


def load() -> Any:
    options, device = session_options(), plugin_device()
    options.add_provider_for_devices([device], PLUGIN_OPTIONS)
    session = ort.InferenceSession(MODEL, options, enable_fallback=False)
    if device.ep_name not in session.get_providers():
        raise RuntimeError(f"{device.ep_name} did not start; ONNX Runtime has said why above")
    return session
