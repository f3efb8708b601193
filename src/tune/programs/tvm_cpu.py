"""Runs the model on TVM as settings.json says, and times it.

python run.py [SECONDS]
"""

import os
import sys
from pathlib import Path
from typing import Any

import tvm

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
os.environ.update(TVM_NUM_THREADS=str(TUNED.settings["threads"]), TVM_BIND_THREADS="0")


def make_call(inputs: dict[str, Array]) -> Step:
    """Returns a function that runs the model once on these inputs, of the shapes that were tuned.

    Each stream needs its own.
    """
    run = tvm.runtime.vm.VirtualMachine(tvm.runtime.load_module(TUNED.model), tvm.cpu())["main"]
    arguments = {name: tvm.runtime.tensor(array) for name, array in TUNED.checked(inputs).items()}
    state = [(name, TUNED.outputs.index(output)) for name, output in TUNED.state.items()]

    def call() -> Any:
        outputs = run(*arguments.values())
        for name, index in state:
            arguments[name] = outputs[index] if len(TUNED.outputs) > 1 else outputs
        return outputs

    return call


def read_output(outputs: Any, name: str) -> Any:
    return (outputs[TUNED.outputs.index(name)] if len(TUNED.outputs) > 1 else outputs).numpy()


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
