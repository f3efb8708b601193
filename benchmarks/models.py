"""How many real models run with no help, and what size costs."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness import infermeter, print_header, print_row, run, save_model

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
NODE_TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
QUICK = ("--iterations", "1", "--warmup", "0", "--threads", "1")

# From a small process, since a child starts with its parent's peak memory on its account.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def real_models(_folder: Path) -> None:
    """The shared models, with no flags but those that shorten the timing."""
    models = sorted((SHARED / "models").rglob("*.onnx"))
    if not models:
        print("\nskipped: ../shared/data is absent")
        return
    print_header("back end", "ok", "the others")
    for backend in ("ort", "openvino"):
        rows = infermeter("bench", *models, "--backend", backend, *QUICK, allowed=(0, 3))[0][
            "results"
        ]
        others = [
            f"{Path(row['model']).stem} ({row['status']})" for row in rows if row["status"] != "ok"
        ]
        print_row(backend, f"{len(rows) - len(others)} of {len(rows)}", ", ".join(others))


def node_outcomes(test: Path) -> list[str]:
    """What `inspect`, `bench`, and after a failure `bench` on the test's own inputs, come to."""

    def bench(*flags: object) -> str:
        arguments = ("bench", test / "model.onnx", *QUICK, "--timeout", 20, *flags)
        return str(infermeter(*arguments, allowed=(0, 3))[0]["results"][0]["status"])

    inspect = subprocess.run(
        ["infermeter", "inspect", test / "model.onnx"], capture_output=True, check=False, timeout=60
    )
    generated = bench()
    given = bench("--inputs", test) if generated in ("failed", "crashed") else generated
    if inspect.returncode or {generated, given} & {"crashed", "timeout"}:
        print(
            f"{test.name}: inspect exited with {inspect.returncode}; {generated}, {given}",
            file=sys.stderr,
        )
    return ["crashed" if inspect.returncode else "ok", generated, given]


def node_tests(_folder: Path) -> None:
    """The one-operator models that the onnx package ships."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(node_outcomes, sorted(NODE_TESTS.iterdir())))
    statuses = ("ok", "unsupported", "failed", "crashed", "timeout")
    print_header("command", *statuses)
    titles = ("`inspect`", "`bench`", "`bench`, with `--inputs` where that failed")
    for title, column in zip(titles, zip(*outcomes, strict=True), strict=True):
        print_row(title, *(Counter(column)[status] for status in statuses))


def layers(count: int, width: int, folder: Path) -> Path:
    """A chain of matrix products, each behind a Reshape that holds the batch at 1."""
    nodes = []
    weights = [numpy_helper.from_array(np.array([1, width]), "shape")]
    for i in range(count):
        nodes.append(helper.make_node("Reshape", [f"x{i}", "shape"], [f"r{i}"]))
        nodes.append(helper.make_node("MatMul", [f"r{i}", f"w{i}"], [f"x{i + 1}"]))
        weights.append(numpy_helper.from_array(np.eye(width, dtype=np.float32), f"w{i}"))
    return save_model(folder / f"layers-{count}-{width}.onnx", nodes, ["x0"], [1, width], weights)


def size(folder: Path) -> None:
    """What `inspect` takes on large models, and a sweep of twelve batches on a small one."""
    print_header("`inspect` on", "time", "peak memory")
    for count, width in ((500, 512), (5000, 4), (50000, 4)):
        model = layers(count, width, folder)
        seconds = min(run("infermeter", "inspect", model)[1] for _ in range(3))
        memory = float(run(sys.executable, "-c", PEAK_MEMORY, "infermeter", "inspect", model)[0])
        print_row(
            f"{2 * count:,} nodes, {model.stat().st_size / 2**20:.0f} MB",
            f"{seconds:.2f} s",
            f"{memory:.0f} MB",
        )

    mnist = SHARED / "mnist" / "mnist-12.onnx"
    model = mnist if mnist.exists() else layers(4, 256, folder)
    table, seconds = run("infermeter", "bench", model, "--batch", "1..2048")
    print_header("`--batch 1..2048` on", "time", "its last line")
    print_row(model.name, f"{seconds:.0f} s", table.splitlines()[-1])
