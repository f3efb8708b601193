"""Data that Python is given in memory, beside the command on a file of the same samples."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from .job import Call, Job
from .networks import Network

FEATURES, CLASSES, LOADER_BATCH = 256, 10, 64
BRIEFLY = {"batch": 256, "threads": 1, "iterations": 3, "warmup": 0}

# Each is an expression on the arrays `x` and `labels`, which are mapped and so cost no time.
AS_ARRAYS = "{'x': x, 'labels': labels}"
AS_SAMPLES = "({'x': each, 'label': label} for each, label in zip(x, labels))"
AS_BATCHES = (
    f"((x[at : at + {LOADER_BATCH}], labels[at : at + {LOADER_BATCH}])"
    f" for at in range(0, len(x), {LOADER_BATCH}))"
)


def scoring(data: str) -> Callable[[Path, int], Call]:
    def call(folder: Path, count: int) -> Call:
        net = Network()
        net.linear("x", FEATURES, CLASSES)
        model = net.save(folder / "linear.onnx", [1, FEATURES], [1, CLASSES])
        x = net.random.standard_normal((count, FEATURES), np.float32)
        arrays: dict[str, np.ndarray] = {"x": x, "labels": net.random.integers(CLASSES, size=count)}
        np.savez(folder / "data.npz", x=x, labels=arrays["labels"])
        for name, array in arrays.items():
            np.save(folder / name, array)
        loaded = (f"numpy.asarray(numpy.load('{folder / name}.npy', 'r'))" for name in arrays)
        scored = f"infermeter.evaluate('{model}', {data}, **{BRIEFLY})"
        python = f"(lambda x, labels: {scored})({', '.join(loaded)})"
        return Call("eval", [model], {"data": folder / "data.npz", **BRIEFLY}, python=python)

    return call


JOBS = [
    Job("eval, Python's arrays", scoring(AS_ARRAYS), 100, 100_000, "samples"),
    Job("eval, Python's batches", scoring(AS_BATCHES), 100, 100_000, "samples"),
    Job("eval, Python's samples", scoring(AS_SAMPLES), 100, 100_000, "samples"),
]
