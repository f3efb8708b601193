"""Runs the model on OpenVINO as settings.json says, and times it.

python run.py [SECONDS]
"""

import sys
from pathlib import Path
from typing import Any

import openvino as ov

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs


def load() -> Any:
    core = ov.Core()
    for library in TUNED.settings["op_libraries"]:
        core.add_extension(library)
    model = core.read_model(TUNED.model)
    used = {name for port in model.inputs for name in port.names}
    shapes = {each["name"]: each["shape"] for each in TUNED.settings["inputs"]}
    model.reshape({name: shape for name, shape in shapes.items() if shape and name in used})
    return core.compile_model(model, "CPU", TUNED.settings["options"])


COMPILED = load()


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once. Each stream needs its own."""
    request = COMPILED.create_infer_request()
    for port in COMPILED.inputs:
        for name in port.names & inputs.keys():
            request.get_tensor(port).data[...] = inputs[name]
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


if __name__ == "__main__":
    TUNED.main(make_call)
