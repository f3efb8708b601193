"""Runs the model on TVM and an NVIDIA GPU as settings.json says, and times it.

python run.py [SECONDS]
"""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tvm

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_cuda import load_cudart
from run_support import Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
GPU, OUTPUTS, STATE = TUNED.gpu["index"], TUNED.outputs, TUNED.state
CUDA_HOST = 3  # DLPack's number for pinned memory


def open_gpu() -> Any:
    if not tvm.get_global_func("device_api.cuda", allow_missing=True):
        # TVM leaves this part out when the CUDA runtime is in a wheel, where it does not look.
        load_cudart(13)
        ctypes.CDLL(str(Path(tvm.__file__).parent / "lib" / "libtvm_runtime_cuda.so"))
    if not tvm.cuda(GPU).exist:
        raise RuntimeError(f"TVM finds no GPU {GPU}; check nvidia-smi")
    return tvm.cuda(GPU)


def make_call(inputs: dict[str, Any]) -> Callable[[], dict[str, Any]]:
    """Returns a function that runs the model once. Each stream needs its own, made on its thread.

    With transfers it replaces the arrays in `inputs` by tensors, which each call uploads.
    A call returns the outputs by name, and `.numpy()` gives the values of each.
    """
    checked = TUNED.checked(inputs)
    gpu = open_gpu()
    host = tvm.device(CUDA_HOST, 0) if TUNED.gpu["pinned"] else tvm.cpu()
    run = tvm.runtime.vm.VirtualMachine(tvm.runtime.load_module(TUNED.model), gpu)["main"]
    arguments = {name: tvm.runtime.tensor(array, gpu) for name, array in checked.items()}
    uploaded = [name for name in inputs if TUNED.transfers and name not in STATE]
    downloaded = [name for name in OUTPUTS if TUNED.transfers and name not in STATE.values()]
    inputs.update({name: tvm.runtime.tensor(checked[name], host) for name in uploaded})
    staged: dict[str, Any] = {}

    def call() -> dict[str, Any]:
        for name in uploaded:
            inputs[name].copyto(arguments[name])
        values = run(*arguments.values())
        outputs = dict(zip(OUTPUTS, values if len(OUTPUTS) > 1 else [values], strict=True))
        for name in downloaded:
            value = outputs[name]
            if name not in staged or staged[name].shape != value.shape:
                staged[name] = tvm.runtime.empty(value.shape, value.dtype, host)
            outputs[name] = value.copyto(staged[name])
        gpu.sync()
        for name, output in STATE.items():
            arguments[name] = outputs[output]
        return outputs

    return call


def read_output(outputs: Any, name: str) -> Any:
    return outputs[name].numpy()


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
