"""Runs the model on ONNX Runtime's CPU provider as settings.json says, and times it.

python run.py [SECONDS]
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime as ort

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_ort import host_call, session_options
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs


def load() -> Any:
    return ort.InferenceSession(TUNED.model, session_options(TUNED), ["CPUExecutionProvider"])


load_once = cache(load)


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once. Each stream needs its own."""
    settings = TUNED.settings
    # Calls on one session share its thread pool, so only those with none run side by side.
    session = load_once() if 1 in (settings["streams"], settings["threads"]) else load()
    has_strings = any(each["type"] == "string" for each in settings["inputs"])
    if TUNED.state or has_strings or not settings["fixed_outputs"]:
        return host_call(TUNED, session, inputs)
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for name in TUNED.outputs:
        binding.bind_output(name)

    def call() -> Any:
        session.run_with_iobinding(binding)
        return binding, inputs  # binding.copy_outputs_to_cpu() gives the results

    return call


if __name__ == "__main__":
    TUNED.main(make_call)
