"""Runs the model on OpenVINO as settings.json says, and times it.

python run.py [SECONDS]
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import openvino as ov

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
Shapes = tuple[tuple[int, ...], ...]
INPUTS = TUNED.settings["inputs"]
TIMED: Shapes = tuple(tuple(each["shape"]) for each in INPUTS)


@cache
def load(shapes: Shapes = TIMED) -> Any:
    """Compiles the model for one shape of each input, in which an open size is -1."""
    core = ov.Core()
    for library in TUNED.op_libraries:
        core.add_extension(library)
    model = core.read_model(TUNED.model)
    used = {name for port in model.inputs for name in port.names}
    named = {each["name"]: list(shape) for each, shape in zip(INPUTS, shapes, strict=True)}
    model.reshape({name: shape for name, shape in named.items() if shape and name in used})
    return core.compile_model(model, "CPU", TUNED.settings["options"])


def compiled_for(inputs: dict[str, Array]) -> Any:
    """Fixed shapes get faster kernels, so those that were timed have a compilation of their own."""
    if tuple(array.shape for array in inputs.values()) == TIMED:
        return load(TIMED)
    return load(tuple(tuple(each["takes"] or [-1] * inputs[each["name"]].ndim) for each in INPUTS))


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once on these inputs, of any shape that it takes.

    Each stream needs its own.
    """
    inputs = TUNED.checked(inputs)
    compiled = compiled_for(inputs)
    request = compiled.create_infer_request()
    for port in compiled.inputs:
        for name in port.names & inputs.keys():
            tensor = request.get_tensor(port)
            tensor.shape = inputs[name].shape
            tensor.data[...] = inputs[name]
    is_alone, state = TUNED.settings["streams"] == 1, TUNED.state.items()

    def call() -> Any:
        if is_alone:
            request.infer(share_outputs=True)
        else:
            request.start_async()
            request.wait()
        for name, output in state:
            request.get_tensor(output).copy_to(request.get_tensor(name))
        return request  # request.results holds the results

    return call


def read_output(request: Any, name: str) -> Any:
    return request.get_tensor(name).data


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
