"""Whether `compare` and the intervals can be trusted."""

import multiprocessing
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from harness import export, infermeter, print_header, print_row, save_model

VERDICTS = ("faster", "tie", "undecided", "slower")
COLUMNS = ("comparison", *VERDICTS, "median ratio", "median half-width", "longest")
# What a gate's outcome makes `compare` exit with.
STATUSES = {"passed": 0, "failed": 1, "undecided": 3}


def burn_in_bursts() -> None:
    pace = random.Random(1)
    while True:
        end = time.perf_counter() + pace.uniform(0.05, 0.5)
        while time.perf_counter() < end:
            pass
        time.sleep(pace.uniform(0.05, 1.0))


@contextmanager
def bursty_load() -> Iterator[None]:
    burner = multiprocessing.Process(target=burn_in_bursts, daemon=True)
    burner.start()
    try:
        yield
    finally:
        burner.kill()


def half_width(estimate: dict[str, float], centre: str) -> float:
    return (estimate["ci_high"] - estimate["ci_low"]) / 2 / estimate[centre]


def tally(title: str, a: Path, b: Path, trials: int) -> None:
    """Compare two models many times, at one thread and at two in turn."""
    runs = [infermeter("compare", a, b, "--threads", 1 + trial % 2) for trial in range(trials)]
    comparisons = [result["comparison"] for result, _ in runs]
    verdicts = [each["verdict"] for each in comparisons]
    print_row(
        title,
        *(verdicts.count(verdict) for verdict in VERDICTS),
        f"{statistics.median(each['ratio'] for each in comparisons):.3f}",
        f"{statistics.median(half_width(each, 'ratio') for each in comparisons):.1%}",
        f"{max(seconds for _, seconds in runs):.1f} s",
    )


def convolution_chain(layers: int, folder: Path) -> Path:
    """Equal layers, so that one more on top of ten is 10% more work."""
    arrays = np.random.default_rng(0).normal(0, 1 / 24, (layers, 64, 64, 3, 3)).astype(np.float32)
    weights = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(arrays)]
    nodes = [
        helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"x{i + 1}"], pads=[1] * 4)
        for i in range(layers)
    ]
    return save_model(folder / f"chain{layers}.onnx", nodes, ["x0"], [1, 64, 56, 56], weights)


def false_alarms(folder: Path) -> None:
    """A model against its own copy, on a quiet machine and beside a bursty load."""
    model = export("mobilenet_v2", folder)
    copy = Path(shutil.copy(model, folder / "copy.onnx"))
    print_header(*COLUMNS)
    tally("a copy", model, copy, 40)
    with bursty_load():
        tally("a copy, beside a bursty load", model, copy, 40)


def slowdown(folder: Path) -> None:
    """A planted slowdown of 10%."""
    print_header(*COLUMNS)
    tally("11 layers against 10", convolution_chain(10, folder), convolution_chain(11, folder), 20)


def tally_gate(title: str, a: Path, b: Path, trials: int) -> None:
    """Run a 5% gate many times, at one thread and at two in turn."""
    statuses, waits = [], []
    for trial in range(trials):
        flags = ["--threads", str(1 + trial % 2), "--max-slowdown", "5%"]
        start = time.perf_counter()
        done = subprocess.run(
            ["infermeter", "compare", str(a), str(b), *flags],
            capture_output=True,
            text=True,
            check=False,
        )
        waits.append(time.perf_counter() - start)
        if not done.stdout.startswith("gate "):
            raise RuntimeError(f"compare exited with {done.returncode}: {done.stderr}")
        statuses.append(done.returncode)
    print_row(
        title,
        *(statuses.count(status) for status in STATUSES.values()),
        f"{statistics.median(waits):.1f} s",
        f"{max(waits):.1f} s",
    )


def gate(folder: Path, trials: int = 20) -> None:
    """A 5% gate on a model's own copy and on a planted slowdown of 10%, quiet and under load."""
    model = export("mobilenet_v2", folder)
    pairs = {
        "a copy": (model, Path(shutil.copy(model, folder / "copy.onnx"))),
        "11 layers against 10": (convolution_chain(10, folder), convolution_chain(11, folder)),
    }
    counts = (f"{outcome} (exit {status})" for outcome, status in STATUSES.items())
    print_header("comparison", *counts, "median wait", "longest wait")
    for title, (a, b) in pairs.items():
        tally_gate(title, a, b, trials)
    with bursty_load():
        for title, (a, b) in pairs.items():
            tally_gate(f"{title}, beside a bursty load", a, b, trials)


def repeats(_folder: Path) -> None:
    """Whether the intervals of back-to-back runs overlap."""
    runs = [infermeter("bench", "zoo:mobilenet_v2") for _ in range(40)]
    latencies = [result["results"][0]["latency_ms"] for result, _ in runs]
    overlaps = sum(
        a["ci_low"] <= b["ci_high"] and b["ci_low"] <= a["ci_high"]
        for a, b in zip(latencies[::2], latencies[1::2], strict=True)
    )
    widths = [half_width(latency, "median") for latency in latencies]
    print_header("pairs that overlap", "median half-width", "widest", "median wait", "longest wait")
    print_row(
        f"{overlaps} of 20",
        f"{statistics.median(widths):.1%}",
        f"{max(widths):.1%}",
        f"{statistics.median(seconds for _, seconds in runs):.1f} s",
        f"{max(seconds for _, seconds in runs):.1f} s",
    )
