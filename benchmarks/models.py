"""How many real models run with no help."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx

from harness import infermeter, print_header, print_row

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
NODE_TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
QUICK = ("--iterations", "1", "--warmup", "0", "--threads", "1")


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
