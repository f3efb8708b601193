"""Whether infermeter reports the time that TVM's own timer does, and what tuning gains."""

import sys
from functools import partial
from pathlib import Path

import onnx
from onnx import helper

from harness import (
    Timed,
    alternate,
    bench,
    format_ms,
    infermeter,
    on_processors,
    print_header,
    print_row,
    run,
)
from peers import COLUMNS

TRIALS = 16
INPUTS = {"x": [2, 64, 56, 56], "w": [64, 64, 3, 3]}

# It runs in a fresh process each time, as infermeter's workers do.
TIME_EVALUATOR = f"""
import os, sys
os.environ["TVM_NUM_THREADS"] = "1"
import numpy, tvm
from tvm import relax
machine = relax.VirtualMachine(tvm.runtime.load_module(sys.argv[1]), tvm.cpu())
random = numpy.random.default_rng(0)
inputs = [tvm.runtime.tensor(random.random(shape, "float32")) for shape in {list(INPUTS.values())}]
timer = machine.time_evaluator("main", tvm.cpu(), number=1, repeat=9, min_repeat_ms=100)
print(timer(*inputs).median * 1000)
"""


def save_convolution(folder: Path) -> Path:
    """The 3x3 convolution of ResNet's first stage, with its weights as an input."""
    shapes = {**INPUTS, "y": INPUTS["x"]}
    values = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    ]
    node = helper.make_node("Conv", list(INPUTS), ["y"], pads=[1, 1, 1, 1])
    graph = helper.make_graph([node], "convolution", values[:-1], values[-1:])
    path = folder / "convolution.onnx"
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def compile_model(model: Path, trials: int) -> tuple[Path, float]:
    """Return the artifact and the seconds that it took."""
    artifact = model.with_name(f"{trials}-trials.so")
    flags = ["--backend", "tvm", "--threads", "1", "--timeout", "3600", "-o", artifact]
    if trials:
        flags += ["--tune-trials", str(trials), "--tune-database", model.with_name("database")]
    return artifact, run("infermeter", "compile", model, *flags)[1]


def time_evaluator(artifact: Path) -> Timed:
    output, wall = run(sys.executable, "-c", TIME_EVALUATOR, artifact)
    return Timed(float(output), wall)


def tvm(folder: Path) -> None:
    """One convolution on one thread, untuned and tuned, beside `time_evaluator` and ORT."""
    model = save_convolution(folder)
    subjects = [compile_model(model, trials) for trials in (0, TRIALS)]
    print_header("artifact", *COLUMNS)
    for artifact, _ in subjects:
        ours = partial(bench, artifact, "--threads", 1, "--time", 1)
        with on_processors(1):
            print_row(artifact.stem, *alternate(ours, partial(time_evaluator, artifact), pairs=9))

    print_header("back end", "pipeline", "compile", "median", "95% interval")
    subjects.append((model, 0.0))
    rows = infermeter("bench", *(path for path, _ in subjects), "--threads", 1)[0]["results"]
    for row, (_, seconds) in zip(rows, subjects, strict=True):
        latency = row["latency_ms"]
        print_row(
            row["backend"],
            row["effective"].get("pipeline") or "",
            f"{seconds:.0f} s" if seconds else "",
            format_ms(latency["median"]),
            f"{format_ms(latency['ci_low'])} to {format_ms(latency['ci_high'])}",
        )
