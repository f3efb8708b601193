"""Runs the model on ONNX Runtime's CPU provider as settings.json says, and times it.

python run.py [SECONDS]
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_ort import bind_host_input, host_call, host_output, session_options
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs


def load() -> Any:
    return ort.InferenceSession(TUNED.model, session_options(TUNED), ["CPUExecutionProvider"])


load_once = cache(load)


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once on these inputs, of any shape that it takes.

    Each stream needs its own.
    """
    settings = TUNED.settings
    # Calls on one session share its thread pool, so only those with none run side by side.
    session = load_once() if 1 in (settings["streams"], settings["threads"]) else load()
    has_strings = any(np.asarray(array).dtype.kind in "OSU" for array in inputs.values())
    if TUNED.state or has_strings or not settings["fixed_outputs"]:
        return host_call(TUNED, session, inputs)
    binding = session.io_binding()
    # The binding points into these, so they must be dense and last as long as it does.
    bound = {name: np.asarray(array, order="C") for name, array in inputs.items()}
    for name, array in bound.items():
        bind_host_input(binding, name, array)
    for name in TUNED.outputs:
        binding.bind_output(name)

    def call() -> Any:
        session.run_with_iobinding(binding)
        return binding, bound  # binding.copy_outputs_to_cpu() gives the results

    return call


def read_output(results: Any, name: str) -> Any:
    is_bound = isinstance(results, tuple)
    return host_output(TUNED, results[0].copy_outputs_to_cpu() if is_bound else results, name)


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
