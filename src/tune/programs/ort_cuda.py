"""Runs the model on ONNX Runtime's NVIDIA providers as settings.json says, and times it.

python run.py [SECONDS]
"""

import contextlib
import ctypes
import importlib
import itertools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime as ort

sys.path.insert(0, str(Path(__file__).resolve().parent))
from run_cuda import Buffers, Stream
from run_ort import bind_host_input, count_in, options_after, session_options
from run_support import Array, Tuned

TUNED = Tuned(__file__)
sample_inputs = TUNED.sample_inputs
CPU_INPUTS: list[str] = TUNED.settings["cpu_inputs"]
# A graph goes on writing to the outputs that it was captured with.
FIXED_OUTPUTS: bool = TUNED.settings["fixed_outputs"] or TUNED.gpu["cuda_graph"]
TENSORRT_SWITCHES = (
    "_enable",
    "trt_detailed_build_log",
    "trt_dump_ep_context_model",
    "trt_dump_subgraphs",
    "trt_engine_hw_compatible",
    "trt_force_sequential_engine_build",
    "trt_int8_use_native_calibration_table",
    "trt_layer_norm_fp32_fallback",
)


def chosen_providers() -> dict[str, dict[str, str]]:
    """CUDA's, or TensorRT's with CUDA's as its fallback."""
    first, fallback = options_after("provider.", TUNED), options_after("fallback.", TUNED)
    # The provider must be on the GPU that has the stream and the buffers.
    on_gpu = {"device_id": str(TUNED.gpu["index"])}
    first |= on_gpu
    if not fallback:
        return {"CUDAExecutionProvider": first}
    for key, value in first.items():
        # The C interface takes 1 and 0 for these, but Python only words.
        if key.endswith(TENSORRT_SWITCHES):
            first[key] = str(count_in(value) != 0)
    if not TUNED.gpu["tf32"]:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # TensorRT's provider has no option for it
    return {"TensorrtExecutionProvider": first, "CUDAExecutionProvider": fallback | on_gpu}


PROVIDERS = chosen_providers()


def load_cudart() -> ctypes.CDLL:
    """Loads NVIDIA's libraries, and returns the CUDA runtime that the provider will use."""
    if missing := PROVIDERS.keys() - ort.get_available_providers():
        remedy = "install 'onnxruntime-gpu[cuda,cudnn]' in its place"
        raise RuntimeError(f"this onnxruntime has no {min(missing)}; {remedy}")
    if hasattr(ort, "preload_dlls"):  # since 1.21
        ort.preload_dlls()
    if "TensorrtExecutionProvider" in PROVIDERS:
        with contextlib.suppress(ImportError):  # the system may have it instead
            importlib.import_module("tensorrt_libs")
    major = (getattr(ort, "cuda_version", "") or "12").split(".")[0]
    return ctypes.CDLL(f"libcudart.so.{major}")


def load(stream: Stream) -> Any:
    lent = {"user_compute_stream": str(stream.handle)}
    providers = [(name, options | lent) for name, options in PROVIDERS.items()]
    session = ort.InferenceSession(
        TUNED.model, session_options(TUNED), providers, enable_fallback=False
    )
    session.disable_fallback()
    # ONNX Runtime goes on without a provider whose libraries do not load.
    if missing := PROVIDERS.keys() - session.get_providers():
        raise RuntimeError(f"{min(missing)} did not start; ONNX Runtime has said why above")
    return session


def place_of(value: Any) -> tuple[int, str, list[int]]:
    kind = value.data_type().removeprefix("tensor(").removesuffix(")")
    dtype = {"float": "float32", "bfloat16": "uint16"}.get(kind, kind)
    return value.data_ptr() if all(value.shape()) else 0, dtype, value.shape()


def make_call(inputs: dict[str, Array]) -> Callable[[], dict[str, Any]]:
    """Returns a function that runs the model once. Each stream needs its own, made on its thread.

    It replaces the arrays in `inputs`. With transfers, each call uploads what those then hold.
    They may have any shape that the model takes, and another shape needs another function.
    A call returns the outputs by name, and `.numpy()` gives the values of each.
    """
    stream = Stream(TUNED, load_cudart())
    session = load(stream)
    uploaded = {name: array for name, array in inputs.items() if name not in CPU_INPUTS}
    buffers = Buffers(stream, uploaded)
    inputs.update(uploaded)
    binding = session.io_binding()
    not_waiting = ort.RunOptions()
    not_waiting.add_run_config_entry("disable_synchronize_execution_providers", "1")
    # This is the default, but 1.32 raises and catches an exception in each run that lacks it.
    not_waiting.add_run_config_entry("gpu_graph_id", "0")
    # ONNX Runtime frees the pinned memory that kernels borrow only in a run that it waits for.
    options = itertools.cycle([not_waiting] * 255 + [ort.RunOptions()])
    kinds = {output.name: output.type for output in session.get_outputs()}
    on_gpu = {name for name in TUNED.outputs if kinds[name].startswith("tensor")}
    on_gpu -= {name for name in TUNED.outputs if kinds[name] == "tensor(string)"}
    results: dict[str, Any] = {}

    def bind_input(name: str) -> None:
        """State that a node on the CPU reads is copied now, so each call binds it again."""
        host, address = inputs[name], buffers.inputs[name].address
        binding.bind_input(name, "cuda", stream.gpu, host.dtype, host.shape, address)

    def run() -> None:
        session.run_with_iobinding(binding, next(options))

    def run_into_new_outputs() -> None:
        binding.clear_binding_outputs()
        for name in TUNED.outputs:
            binding.bind_output(name, *(("cuda", stream.gpu) if name in on_gpu else ("cpu", 0)))
        run()
        results.update(zip(TUNED.outputs, binding.get_outputs(), strict=True))
        buffers.set_outputs({name: place_of(results[name]) for name in on_gpu})
        results.update(buffers.outputs)

    for name in uploaded:
        bind_input(name)
    for name in inputs.keys() & CPU_INPUTS:
        bind_host_input(binding, name, inputs[name])
    # This finds the outputs' sizes, and captures the CUDA graph if there is one.
    run_into_new_outputs()
    stream.wait()
    launch = run if FIXED_OUTPUTS else run_into_new_outputs
    before, after, state = buffers.before, buffers.after, TUNED.state

    def call() -> dict[str, Any]:
        for step in before:
            step()
        launch()
        for step in after:
            step()
        for name in state:
            bind_input(name)
        return results

    return call


def read_output(outputs: Any, name: str) -> Any:
    return outputs[name].numpy()


if __name__ == "__main__":
    TUNED.main(make_call, read_output)
