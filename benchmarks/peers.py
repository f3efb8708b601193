"""Whether infermeter reports the time that a bare loop and benchmark_app report."""

import re
from functools import partial
from pathlib import Path

from onnx import helper

from harness import (
    Timed,
    alternate,
    bench,
    export,
    infermeter,
    on_processors,
    print_header,
    print_row,
    run,
    save_model,
)

COLUMNS = (
    "infermeter",
    "peer",
    "ratio",
    "95% interval",
    "ratio of bests",
    "our wait",
    "peer's wait",
)


def bare_loop(model: Path, threads: int, seconds: float, calls_per_block: int) -> Timed:
    backends = infermeter("backends")[0]["backends"]
    library = next(entry["library"] for entry in backends if entry["name"] == "ort")
    output, wall = run("bare-loop", library, model, threads, seconds, calls_per_block)
    return Timed(float(output), wall)


def benchmark_app(model: Path, threads: int) -> Timed:
    settings = f"-hint none -api sync -nstreams 1 -nthreads {threads} -infer_precision f32 -t 1"
    output, wall = run("benchmark_app", "-m", model, "-shape", "[1,3,224,224]", *settings.split())
    median = re.search(r"Median:\s+([\d.]+) ms", output)
    if median is None:
        raise RuntimeError(f"benchmark_app printed no median:\n{output}")
    return Timed(float(median[1]), wall)


def overhead(folder: Path) -> None:
    """A 64x64 multiply, where any cost of the harness would show."""
    multiply = helper.make_node("Mul", ["a", "b"], ["c"])
    model = save_model(folder / "multiply.onnx", [multiply], ["a", "b"], [64, 64])
    ours = partial(bench, model, "--threads", 1, "--time", 0.5)
    print_header("model", *COLUMNS)
    peer = partial(bare_loop, model, 1, 0.5, 100)
    with on_processors(1):
        print_row("64x64 multiply", *alternate(ours, peer, pairs=31))


def agreement_rows(model: Path, threads: int, budget_s: int) -> None:
    # Two threads meet the disturbances of two processors, so they need more pairs.
    pairs = 10 * threads + 1
    for backend, title, peer in (
        ("ort", "bare loop", partial(bare_loop, model, threads, 1, 1)),
        ("openvino", "benchmark_app", partial(benchmark_app, model, threads)),
    ):
        ours = partial(bench, model, "--backend", backend, "--threads", threads, "--time", budget_s)
        with on_processors(threads):
            print_row(model.stem, threads, budget_s, title, *alternate(ours, peer, pairs))


def agreement(folder: Path) -> None:
    """Real networks, beside each runtime's own way of timing."""
    print_header("model", "threads", "`--time`", "peer", *COLUMNS)
    for name in ("mobilenet_v2", "resnet50"):
        model = export(name, folder)
        for threads in (1, 2):
            agreement_rows(model, threads, budget_s=1)
    # One second leaves ResNet-50 three timed calls, so take its noisier case at the default too.
    agreement_rows(model, threads=2, budget_s=5)
