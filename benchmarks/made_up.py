"""Result files with made-up figures, for the tests and the benchmark of the HTML report."""

import itertools
import json
import math
import random
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def case(model: str = "m.onnx", **fields: object) -> Json:
    axes = {"backend": "ort", "device": "cpu", "precision": "fp32", "threads": 1, "batch": 1}
    return {"model": model, **axes, "streams": 1, "status": "ok", **fields}


def timed(ms: float, width: float = 0.02, key: str = "ms") -> Json:
    return {key: ms, "ci_low": ms / (1 + width), "ci_high": ms * (1 + width)}


def measured(ms: float, model: str = "m.onnx", width: float = 0.02, **fields: object) -> Json:
    tails = {"mean": 1.02 * ms, "min": 0.9 * ms, "max": 2 * ms, "p90": 1.1 * ms, "p99": 1.3 * ms}
    middle = round(math.log(ms, 1.005))
    offsets = range(-15, 60)
    histogram = {
        "bins": [middle + offset for offset in offsets],
        "counts": [int(90 * math.exp(-(offset**2) / 60)) + 1 for offset in offsets],
    }
    return case(
        model,
        latency_ms=timed(ms, width, "median") | tails,
        measurement={"observations": [], "histogram": histogram},
        **fields,
    )


def predicted(ms: float, model: str = "m.onnx", check: float = 0, **fields: object) -> Json:
    prediction = timed(ms, 0.2) | {"profile": "some", "target": "ort on Some CPU"}
    if check:
        prediction["check"] = timed(check)
    return case(model, prediction=prediction, **fields)


def scored(correct: int, samples: int = 1000) -> Json:
    return {"samples": samples, "correct": correct, "classes": []}


def kernel(op: str, ms: float, flops: float = 1e6, size: float = 1e5, **fields: object) -> Json:
    return {"op": op, "nodes": [f"/{op}"], **timed(ms), "flops": flops, "bytes": size, **fields}


PEAKS = {"gflop_per_s": 90, "gb_per_s": 20, "instruction_set": "avx2"}


def save_result(path: Path | str, rows: list[Json], host: str = "one", **fields: object) -> Path:
    environment = {"host": host, "cpu": "Some CPU", "usable_cpus": 2}
    result = {"schema": 1, "environment": environment, "results": rows} | fields
    Path(path).write_text(json.dumps(result))
    return Path(path)


def thousand_rows() -> list[Json]:
    """A sweep of 900 rows with failures and warnings, 50 profiles and 50 predictions."""
    chance = random.Random(1)
    models = [f"model{number}.onnx" for number in range(25)]
    rows = []
    for model, backend, precision, batch in itertools.product(
        models, ("ort", "openvino"), ("fp32", "fp16", "int8"), (1, 2, 4, 8, 16, 32)
    ):
        axes = {"backend": backend, "precision": precision, "batch": batch}
        if chance.random() < 0.02:
            rows.append(case(model, **axes, status="crashed", reason="it ran out of memory"))
            continue
        ms = (1 + models.index(model)) * (1 + batch) * chance.uniform(0.4, 0.6)
        error = {"fp32": 3e-7, "fp16": 1e-3, "int8": chance.uniform(0.004, 0.012)}[precision]
        row = measured(ms, model, chance.uniform(0.01, 0.08), **axes)
        row["error"] = {"rel_l2": error, "max_abs": error}
        row["warnings"] = [f"noisy: the interval is ±{chance.randrange(5, 30)}%"] * (batch == 32)
        rows.append(row)
    for model, batch in itertools.product(models, (1, 8)):
        ms = (1 + models.index(model)) * (1 + batch) / 2
        operators = chance.choices(("Conv", "Gemm", "Add", "Relu", "MaxPool"), k=200)
        kernels = [
            kernel(op, time, time * chance.uniform(1e6, 2e7), time * chance.uniform(2e5, 2e7))
            for op in operators
            for time in [ms * chance.expovariate(200)]
        ]
        rows.append(measured(ms, model, batch=batch, kernels=kernels, peaks=PEAKS))
        guesses = [each | {"source": chance.choice(("measured", "fitted"))} for each in kernels]
        rows.append(predicted(ms, model, batch=batch, kernels=guesses))
    return rows
