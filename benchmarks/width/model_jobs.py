"""Reading, converting and compiling models."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .job import Call, Job
from .networks import encoder, residual

Make = Callable[[Path, int], Path]


def width_for(megabytes: int) -> int:
    return 256 if megabytes < 27 else 768


def heavy(folder: Path, megabytes: int) -> Path:
    width = width_for(megabytes)
    return encoder(folder, round(megabytes * 2**20 / (48 * width**2)), width)


def deep(folder: Path, nodes: int) -> Path:
    return encoder(folder, nodes // 50, 16)


def inspecting(make: Make) -> Callable[[Path, int], Call]:
    def call(folder: Path, size: int) -> Call:
        model = make(folder, size)
        return Call("inspect", [model], peer_arguments=[model])

    return call


def writing(command: str, make: Make, **options: Any) -> Callable[[Path, int], Call]:
    def call(folder: Path, size: int) -> Call:
        model, output = make(folder, size), folder / "written.onnx"
        return Call(command, [model], {"output": output, **options}, [model, output], "", [output])

    return call


def quantising(model: Path, shape: tuple[int, ...], method: str) -> Call:
    samples, output = model.with_name("samples.npz"), model.with_name("written.onnx")
    np.savez(samples, x=np.random.default_rng(0).standard_normal(shape, np.float32))
    options = {"precision": "int8", "calibration": method, "calibration_data": samples}
    # The peer has no error limit, and converts all that it can.
    options |= {"max_error": "1000%", "strict_precision": True, "output": output}
    return Call("convert", [model], options, [model, samples, output, "u8", method], "", [output])


def calibrating(method: str) -> Callable[[Path, int], Call]:
    return lambda folder, count: quantising(residual(folder, 6, 48, 96), (count, 3, 96, 96), method)


def quantising_weights(folder: Path, megabytes: int) -> Call:
    return quantising(heavy(folder, megabytes), (8, 16, width_for(megabytes)), "minmax")


def same_nodes(ours: Any, theirs: Any) -> bool:
    return bool(ours["nodes"] == theirs)


JOBS = [
    Job("inspect, many weights", inspecting(heavy), 3, 270, "MB", "infer_shapes", same_nodes),
    Job("inspect, many nodes", inspecting(deep), 100, 50_000, "nodes", "infer_shapes", same_nodes),
    Job("fp16, many weights", writing("convert", heavy, precision="fp16"), 3, 270, "MB", "fp16"),
    Job("fp16, many nodes", writing("convert", deep, precision="fp16"), 100, 5000, "nodes", "fp16"),
    Job("int8, many weights", quantising_weights, 3, 270, "MB", "int8"),
    Job("int8 by min-max", calibrating("minmax"), 8, 1000, "samples", "int8"),
    Job("int8 by percentile", calibrating("percentile"), 8, 200, "samples", "int8"),
    Job("a new batch", writing("convert", deep, batch=4), 100, 5000, "nodes"),
    Job("an open batch", writing("convert", heavy, batch="dynamic"), 3, 270, "MB"),
    Job("compile", writing("compile", heavy, backend="ort"), 3, 270, "MB"),
]
