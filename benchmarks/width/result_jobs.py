"""Measuring and profiling, and the commands that read saved results."""

import json
import math
import random
from pathlib import Path
from typing import Any

from harness import infermeter

from .job import Call, Job
from .networks import encoder, residual

SAMPLE = Path(__file__).parents[2] / "tests" / "samples" / "result_schema_1.json"
BRIEFLY = {"iterations": 10, "threads": 1}
PROFILED_CALLS = 50


def scaled(fields: dict[str, Any], factor: float) -> dict[str, Any]:
    return {
        name: value * factor if isinstance(value, float) else value
        for name, value in fields.items()
    }


def saved_result(path: Path, rows: int) -> Path:
    """A sweep of many models over four thread counts and five batches."""
    chance = random.Random(path.name)
    result = json.loads(SAMPLE.read_text())
    first = result["results"][0]
    result["results"] = []
    for index in range(rows):
        axes = {"threads": 2 ** (index // 5 % 4), "batch": 2 ** (index % 5)}
        named = {"model": f"model{index // 20}.onnx", **axes}
        factor = chance.uniform(0.8, 1.25) * axes["batch"] / math.sqrt(axes["threads"])
        row = first | named | {"effective": first["effective"] | named}
        row["latency_ms"] = scaled(first["latency_ms"], factor)
        row["warnings"] = first["warnings"] * (chance.random() < 0.1)
        result["results"].append(row)
    path.write_text(json.dumps(result, indent=2))
    return path


def reporting(folder: Path, rows: int) -> Call:
    saved, page = saved_result(folder / "a.json", rows), folder / "page.html"
    return Call("report", [saved], {"output": page}, [saved, page], outputs=[page])


def comparing_saved(folder: Path, rows: int) -> Call:
    pair = [saved_result(folder / name, rows) for name in ("a.json", "b.json")]
    table = folder / "table.csv"
    return Call("compare", pair, {"csv": table}, [*pair, table], outputs=[table])


def resuming(folder: Path, rows: int) -> Call:
    """All rows are done, so all that remains is to read, check and save them."""
    model, saved = residual(folder, 1, 4, 8), folder / "result.json"
    result = infermeter("bench", model, "--iterations", 10, "--threads", 1)[0]
    batches = range(1, rows + 1)
    result["results"] = [result["results"][0] | {"batch": batch} for batch in batches]
    saved.write_text(json.dumps(result))
    options = {"batch": ",".join(map(str, batches)), "json": saved, "resume": True}
    return Call("bench", [model], BRIEFLY | options)


def profiling(folder: Path, nodes: int) -> Call:
    model = encoder(folder, nodes // 50, 16)
    options = BRIEFLY | {"iterations": PROFILED_CALLS}
    return Call("profile", [model], options, [model, PROFILED_CALLS, folder / "trace"])


def sweeping(folder: Path, rows: int) -> Call:
    batches = ",".join(str(batch + 1) for batch in range(rows))
    return Call("bench", [residual(folder, 1, 4, 8)], BRIEFLY | {"batch": batches, "time": 0.01})


def comparing(folder: Path, nodes: int) -> Call:
    model = encoder(folder, nodes // 50, 16)
    return Call("compare", [model, model], BRIEFLY)


def tuning(folder: Path, seconds: int) -> Call:
    output = folder / "tuned"
    options = {"output": output, "time": seconds, "backend": "ort"}
    return Call("tune", [residual(folder, 2, 16, 32)], options, outputs=[output])


JOBS = [
    Job("bench", sweeping, 1, 10, "rows"),
    Job("compare", comparing, 100, 100, "nodes"),
    Job("profile", profiling, 100, 1000, "nodes", "profiler"),
    Job("tune", tuning, 1, 1, "s of budget"),
    Job("backends", lambda _folder, _size: Call("backends"), 1, 1, "machine"),
    Job("resume", resuming, 10, 2000, "rows"),
    Job("report", reporting, 20, 5000, "rows", "result_page"),
    Job("compare saved results", comparing_saved, 20, 5000, "rows", "result_ratios"),
]
