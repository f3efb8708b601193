"""What the benchmarks share: running infermeter and its peers, and printing tables."""

import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import helper


@dataclass(frozen=True)
class Timed:
    """A tool's figure, and how long the tool took to give it."""

    ms: float
    answer_s: float


def run(*command: object, allowed: Sequence[int] = (0,)) -> tuple[str, float]:
    """Return a command's standard output and its wall time in seconds."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode not in allowed:
        raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
    return done.stdout, time.perf_counter() - start


def infermeter(*arguments: object, allowed: Sequence[int] = (0,)) -> tuple[dict[str, Any], float]:
    output, seconds = run("infermeter", *arguments, "--json", "-", allowed=allowed)
    return json.loads(output), seconds


def bench(model: Path | str, *flags: object) -> Timed:
    result, seconds = infermeter("bench", model, *flags)
    return Timed(result["results"][0]["latency_ms"]["median"], seconds)


def export(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    run("infermeter", "convert", f"zoo:{name}", "-o", path)
    return path


def save_model(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[str],
    shape: Sequence[int],
    weights: Sequence[onnx.TensorProto] = (),
) -> Path:
    """Save a graph whose inputs and output, the last node's, are float32 of one shape."""
    names = [*inputs, nodes[-1].output[0]]
    values = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in names]
    graph = helper.make_graph(nodes, path.stem, values[:-1], values[-1:], weights)
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def alternate(ours: Callable[[], Timed], peer: Callable[[], Timed], pairs: int) -> list[str]:
    """Run two tools in turn, swapping which goes first, and return a table row's cells."""
    runs = []
    for pair in range(pairs):
        if pair % 2:
            theirs = peer()
            runs.append((ours(), theirs))
        else:
            runs.append((ours(), peer()))
    ratios = sorted(a.ms / b.ms for a, b in runs)
    # The sign test's 95% interval for a median lies between these two ranks.
    rank = max(0, math.floor((pairs - 1.96 * math.sqrt(pairs) - 1) / 2))
    sides = list(zip(*runs, strict=True))
    return [
        *(format_ms(statistics.median(each.ms for each in side)) for side in sides),
        f"{statistics.median(ratios):.3f}",
        f"{ratios[rank]:.2f} to {ratios[-1 - rank]:.2f}",
        f"{min(a.ms for a, _ in runs) / min(b.ms for _, b in runs):.3f}",
        *(f"{statistics.median(each.answer_s for each in side):.1f} s" for side in sides),
    ]


@contextmanager
def on_processors(count: int) -> Iterator[None]:
    """Keep the tools on the same processors, since a shared machine disturbs them one by one."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def format_ms(ms: float) -> str:
    value, unit = (ms * 1000, "us") if ms < 1 else (ms, "ms")
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f} {unit}"


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
