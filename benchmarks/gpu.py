"""ResNet-50 on an NVIDIA GPU. It needs the installed product, beside onnxruntime-gpu."""

import itertools
import re
import sys
from functools import partial
from pathlib import Path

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
from true_times import true_ms

MODEL = "zoo:resnet50"
ON_GPU = ("--backend", "ort", "--device", "cuda")


def peer(model: Path) -> Timed:
    output, seconds = run(sys.executable, __file__, model)
    return Timed(float(output.split()[-1]), seconds)


def times(folder: Path) -> None:
    """`bench` beside a loop in ONNX Runtime's Python API, and `profile` beside the call."""
    model = folder / "resnet50.onnx"
    run("infermeter", "convert", MODEL, "--batch", "dynamic", "-o", model)
    print_header("batch", "ours", "Python", "ratio", "range", "fastest", "ours took", "Python took")
    for batch in (1, 64):
        fixed = folder / f"resnet50-{batch}.onnx"
        run("infermeter", "convert", MODEL, "--batch", batch, "-o", fixed)
        ours = partial(bench, fixed, *ON_GPU, "--time", 2)
        print_row(batch, *alternate(ours, partial(peer, fixed), 3))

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
    print(true_ms(Path(sys.argv[1]), "cuda", 1))
