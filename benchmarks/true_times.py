"""A model's time by a clock that shares nothing with infermeter."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

SECONDS = 0.8
LEAST_CALLS = 3


def made_up(shape: list[int], is_float: bool) -> Any:
    chance = np.random.default_rng(0)
    return chance.random(shape, np.float32) if is_float else chance.integers(0, 999, shape)


def on_onnxruntime(model: Path, threads: int) -> Callable[[], object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    inputs = {each.name: made_up(each.shape, "float" in each.type) for each in session.get_inputs()}
    return lambda: session.run(None, inputs)


def on_cuda(model: Path, _: int) -> Callable[[], object]:
    """In fp32, with the inputs and outputs on the GPU."""
    onnxruntime.preload_dlls()
    provider = ("CUDAExecutionProvider", {"use_tf32": "0"})
    session = onnxruntime.InferenceSession(model, providers=[provider])
    session.disable_fallback()
    binding = session.io_binding()
    inputs = {
        each.name: onnxruntime.OrtValue.ortvalue_from_numpy(
            made_up(each.shape, "float" in each.type), "cuda", 0
        )
        for each in session.get_inputs()
    }
    for name, value in inputs.items():
        binding.bind_ortvalue_input(name, value)
    for output in session.get_outputs():
        binding.bind_output(output.name, "cuda")
    binding.inputs = inputs  # which keeps them alive
    return lambda: session.run_with_iobinding(binding)


def on_openvino(model: Path, threads: int) -> Callable[[], object]:
    import openvino

    options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.Core().compile_model(model, "CPU", options)
    request = compiled.create_infer_request()
    request.infer(
        [made_up(list(each.shape), each.element_type.is_real()) for each in compiled.inputs]
    )
    return lambda: request.infer(share_outputs=True)


def true_ms(model: Path, runtime: str, threads: int) -> float:
    """The median call, after two that warm up."""
    loaders = {"ort": on_onnxruntime, "openvino": on_openvino, "cuda": on_cuda}
    call = loaders[runtime](model, threads)
    call()
    call()
    times: list[float] = []
    while len(times) < LEAST_CALLS or sum(times) < SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
