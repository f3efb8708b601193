"""Runs the model on TensorRT as settings.json says, and times it.

    python run.py [SECONDS]

infermeter's programs for TensorRT have never been run with its library.
"""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorrt as trt

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_cuda import Buffer, Buffers, Stream, load_cudart
from run_support import Array, Step, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
LOGGER = trt.Logger(trt.Logger.WARNING)
THREAD_LOCAL_CAPTURE = 1


def must(result: Any, action: str) -> Any:
    if not result:
        raise RuntimeError(f"TensorRT could not {action}")
    return result


def as_graph(stream: Stream, enqueue: Step) -> Step:
    handle, graph = ctypes.c_void_p(stream.handle), ctypes.c_void_p()
    stream.step("cudaStreamBeginCapture", handle, THREAD_LOCAL_CAPTURE)()
    enqueue()
    stream.step("cudaStreamEndCapture", handle, ctypes.byref(graph))()
    ready = stream.create("cudaGraphInstantiateWithFlags", graph, ctypes.c_ulonglong(0))
    return stream.step("cudaGraphLaunch", ctypes.c_void_p(ready), handle)


def make_call(inputs: dict[str, Array]) -> Callable[[], dict[str, Buffer]]:
    """Returns a function that runs the model once. Each stream needs its own, made on its thread.

    It replaces the arrays in `inputs`. With transfers, each call uploads what those then hold.
    A call returns the outputs by name, and `.numpy()` gives the values of each.
    """
    inputs.update(TUNED.checked(inputs))
    stream = Stream(TUNED, load_cudart(13, 12))
    runtime = trt.Runtime(LOGGER)
    plan = Path(TUNED.model).read_bytes()
    engine = must(runtime.deserialize_cuda_engine(plan), "load the engine")
    context = must(engine.create_execution_context(), "make room to run the engine")
    context.nvtx_verbosity = trt.ProfilingVerbosity.NONE
    names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
    buffers = Buffers(stream, inputs)
    for name in inputs.keys() & names:
        must(context.set_input_shape(name, inputs[name].shape), f"shape {name}")
        must(context.set_tensor_address(name, buffers.inputs[name].address), f"bind {name}")
    outputs = {}
    for name in names:
        if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT:
            kind, shape = engine.get_tensor_dtype(name), context.get_tensor_shape(name)
            address = stream.device_bytes(kind.itemsize * trt.volume(shape))
            must(context.set_tensor_address(name, address), f"bind {name}")
            outputs[name] = address, trt.nptype(kind), list(shape)
    buffers.set_outputs(outputs)

    def enqueue() -> None:
        must(context.execute_async_v3(stream.handle), "run the engine")

    # The first run does work on the host that a graph cannot hold.
    enqueue()
    stream.wait()
    launch = as_graph(stream, enqueue) if TUNED.gpu["cuda_graph"] else enqueue
    steps = [*buffers.before, launch, *buffers.after]

    def call(_kept: object = (runtime, engine, context)) -> dict[str, Buffer]:
        for step in steps:
            step()
        return buffers.outputs

    return call


def read_output(outputs: Any, name: str) -> Any:
    return outputs[name].numpy()


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
