"""What each run.py for ONNX Runtime needs."""

from collections.abc import Callable
from typing import Any

import onnxruntime as ort

from run_support import Array, Step, Tuned

LEVELS = {
    "none": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
# The options that are attributes, with their types. Any other is an entry of the configuration.
ATTRIBUTES: dict[str, Callable[[int], object]] = {
    "enable_cpu_mem_arena": bool,
    "enable_mem_pattern": bool,
    "execution_mode": lambda count: ort.ExecutionMode(min(count, 1)),
    "inter_op_num_threads": int,
}


def count_in(value: str) -> int:
    return int({"true": 1, "parallel": 1, "false": 0, "sequential": 0}.get(value.lower(), value))


def options_after(prefix: str, tuned: Tuned) -> dict[str, str]:
    options = tuned.settings["options"].items()
    return {key.removeprefix(prefix): value for key, value in options if key.startswith(prefix)}


def session_options(tuned: Tuned) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = tuned.settings["threads"]
    options.graph_optimization_level = LEVELS[tuned.settings["optimization"]]
    for key, value in tuned.settings["options"].items():
        if key in ATTRIBUTES:
            setattr(options, key, ATTRIBUTES[key](count_in(value)))
        elif not key.startswith(("provider.", "fallback.")):
            options.add_session_config_entry(key, value)
    for library in tuned.op_libraries:
        options.register_custom_ops_library(library)
    return options


def bind_host_input(binding: Any, name: str, array: Array) -> None:
    """The binding points into the array. `bind_cpu_input` would not know an optional input."""
    binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array))


def host_output(tuned: Tuned, results: Any, name: str) -> Any:
    return results[tuned.outputs.index(name)]


def host_call(tuned: Tuned, session: Any, inputs: dict[str, Array]) -> Step:
    """A call whose inputs and outputs are on the host. It returns a list of the outputs."""
    names = tuned.outputs
    state = [(name, names.index(output)) for name, output in tuned.state.items()]

    def call() -> Any:
        outputs = session.run(names, inputs)
        for name, index in state:
            inputs[name] = outputs[index]
        return outputs

    return call
