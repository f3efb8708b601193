"""ResNet-50 on an NVIDIA GPU. It needs the installed product, beside onnxruntime-gpu."""

import itertools
import re
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from harness import (
    Timed,
    alternate,
    bench,
    format_ms,
    infermeter,
    print_header,
    print_row,
    run,
)

MODEL = "zoo:resnet50"
ON_GPU = ("--backend", "ort", "--device", "cuda")


def python_loop(model: str, batch: int) -> None:
    """Print the median call of ONNX Runtime's own API, with inputs and outputs on the GPU."""
    import onnxruntime as ort

    ort.preload_dlls()
    session = ort.InferenceSession(model, providers=[("CUDAExecutionProvider", {"use_tf32": "0"})])
    session.disable_fallback()
    images = np.random.default_rng(0).random((batch, 3, 224, 224), np.float32)
    on_gpu = ort.OrtValue.ortvalue_from_numpy(images, "cuda", 0)
    binding = session.io_binding()
    binding.bind_ortvalue_input(session.get_inputs()[0].name, on_gpu)
    binding.bind_output(session.get_outputs()[0].name, "cuda")
    session.run_with_iobinding(binding)
    for seconds in (0.3, 1.0):  # the first pass warms up
        times: list[float] = []
        while sum(times) < seconds:
            start = time.perf_counter()
            session.run_with_iobinding(binding)
            times.append(time.perf_counter() - start)
    print(1000 * statistics.median(times))


def peer(model: Path, batch: int) -> Timed:
    output, seconds = run(sys.executable, __file__, model, batch)
    return Timed(float(output.split()[-1]), seconds)


def times(folder: Path) -> None:
    """`bench` beside a loop in ONNX Runtime's Python API, and `profile` beside the call."""
    model = folder / "resnet50.onnx"
    run("infermeter", "convert", MODEL, "--batch", "dynamic", "-o", model)
    print_header("batch", "ours", "Python", "ratio", "range", "fastest", "ours took", "Python took")
    for batch in (1, 64):
        ours = partial(bench, model, *ON_GPU, "--batch", batch, "--time", 2)
        print_row(batch, *alternate(ours, partial(peer, model, batch), 3))

    print_header("batch", "call", "device's clock", "kernels", "idle")
    for row in infermeter("profile", model, *ON_GPU, "--batch", "1,64")[0]["results"]:
        call, kernels = row["latency_ms"]["median"], row["kernel_sum"]["ms"]
        print_row(
            row["batch"],
            *(f"{ms:.3f} ms" for ms in (call, row["device_ms"], kernels, row["idle_ms"])),
        )


def tune(folder: Path) -> None:
    """The pick of `tune` with no flags, beside its run.py and a sweep of every GPU setting."""
    result, seconds = infermeter("tune", MODEL, "-o", folder)
    pick = result["results"][result["tuning"]["pick"]]
    print(f"\nIn {seconds:.0f} s: {result['tuning']['finding']}")
    printed = re.findall(r"median (\S+) ms", run(sys.executable, folder / "run.py")[0])
    print(f"Its run.py gave {format_ms(float(printed[0]))}.")

    # Converted once, since that takes longer than a row does.
    half = folder / "half.onnx"
    run("infermeter", "convert", MODEL, "--precision", "fp16", "-o", half)
    shared = (*ON_GPU, "--transfers", pick["effective"]["transfers"], "--time", 2)
    forms = {"fp32": (MODEL,), "TF32": (MODEL, "--tf32"), "fp16": (str(half),)}
    print_header("precision", "flags", "call", "over the pick")
    for name, graph, layout in itertools.product(
        forms, ("", "--cuda-graph"), ("", "--channels-last")
    ):
        flags = f"{graph} {layout}".split()
        ms = bench(*forms[name], *shared, *flags).ms
        print_row(name, " ".join(flags), format_ms(ms), f"{ms / pick['latency_ms']['median']:.2f}")


if __name__ == "__main__":
    python_loop(sys.argv[1], int(sys.argv[2]))
