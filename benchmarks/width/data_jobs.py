"""Reading data sets and scoring them. The models are tiny, so that they hide little of the work."""

import gzip
import io
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from PIL import Image

from harness import run

from .job import Call, Job
from .networks import Network

Make = Callable[[Path, int], Call]
# `eval` also times the model.
ONE_CALL = {"iterations": 1, "warmup": 0, "threads": 1}
IMAGENET = {"scale": "1/255", "mean": "0.485,0.456,0.406", "std": "0.229,0.224,0.225"}


def classifier(folder: Path, shape: tuple[int, ...], classes: int = 10, state: int = 0) -> Path:
    network = Network()
    x, width = "x", math.prod(shape)
    if len(shape) == 3:
        x, width = network.add("GlobalAveragePool", x), shape[0]
    x = network.add("Flatten", x)
    sizes = {"x": shape, "y": (classes,), "state": (state,), "next": (state,)}
    if state:
        joined = network.add("Concat", x, "state", axis=1)
        network.add("Tanh", network.linear(joined, width + state, state))
        x, width = "next", state
        network.nodes[-1].output[0] = x
    network.linear(x, width, classes)
    network.nodes[-1].output[0] = "y"
    inputs, outputs = (
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *sizes[name]])
            for name in names[: 2 if state else 1]
        ]
        for names in (("x", "state"), ("y", "next"))
    )
    graph = helper.make_graph(network.nodes, "classifier", inputs, outputs, network.weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), folder / "model.onnx")
    return folder / "model.onnx"


def scoring(model: Path, data: Path, batch: int, **options: Any) -> Call:
    options |= {"data": data, "batch": batch}
    return Call("eval", [model], options | ONE_CALL, [model, json.dumps(options, default=str)])


def labels_for(count: int, classes: int = 10) -> np.ndarray:
    return np.random.default_rng(1).integers(0, classes, count)


def features(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def digits(count: int) -> np.ndarray:
    """Like MNIST, four fifths of it is runs of zeros, so it compresses about fivefold."""
    random = np.random.default_rng(0)
    strokes = (random.integers(0, 5, (count, 28, 7), np.uint8) == 0).repeat(4, axis=2)
    return np.where(strokes, random.integers(0, 256, (count, 28, 28), np.uint8), 0)


def archive(batch: int, width: int = 32, classes: int = 10, state: int = 0) -> Make:
    def make(folder: Path, count: int) -> Call:
        np.savez(folder / "data.npz", x=features(count, width), labels=labels_for(count, classes))
        model = classifier(folder, (width,), classes, state)
        options = {"state": "state=next"} if state else {}
        return scoring(model, folder / "data.npz", batch, **options)

    return make


def compressed_archive(folder: Path, count: int) -> Call:
    np.savez_compressed(folder / "data.npz", x=digits(count), labels=labels_for(count))
    return scoring(classifier(folder, (28, 28)), folder / "data.npz", 256, scale="1/255")


def lone_array(folder: Path, samples: np.ndarray, batch: int, **options: Any) -> Call:
    np.save(folder / "x.npy", samples)
    np.save(folder / "labels.npy", labels_for(len(samples)))
    model = classifier(folder, samples.shape[1:])
    return scoring(model, folder / "x.npy", batch, labels=folder / "labels.npy", **options)


def pixel_array(folder: Path, count: int) -> Call:
    return lone_array(folder, digits(count), 256, scale="1/255")


def large_samples(folder: Path, count: int) -> Call:
    return lone_array(folder, features(count, 3, 224, 224), 8)


def idx_files(folder: Path, count: int) -> Call:
    for name, array in ("x", digits(count)), ("labels", labels_for(count).astype(np.uint8)):
        head = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (folder / f"{name}.gz").write_bytes(gzip.compress(head + array.tobytes(), 4))
    model = classifier(folder, (28, 28))
    return scoring(model, folder / "x.gz", 256, labels=folder / "labels.gz", scale="1/255")


def photograph(seed: int, size: tuple[int, int], kind: str) -> bytes:
    """Smooth patches with grain, which take about as many bytes as a real one."""
    random = np.random.default_rng(seed)
    patches = Image.fromarray(random.integers(20, 236, (12, 12, 3), np.uint8))
    smooth = np.asarray(patches.resize(size, Image.Resampling.BICUBIC))
    grain = random.normal(0, 6, (*smooth.shape[:2], 1)) + random.normal(0, 1.5, smooth.shape)
    file = io.BytesIO()
    Image.fromarray((smooth + grain).clip(0, 255).astype(np.uint8)).save(file, kind, quality=92)
    return file.getvalue()


def images(kind: str, size: tuple[int, int], side: int, **options: Any) -> Make:
    def make(folder: Path, count: int) -> Call:
        upright = size[1], size[0]
        files = [photograph(seed, upright if seed % 3 else size, kind) for seed in range(23)]
        for index in range(count):
            path = folder / "images" / str(index % 10) / f"{index}.{kind}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[index % len(files)])
        model = classifier(folder, (3, side, side))
        return scoring(model, folder / "images", 16, **options, **IMAGENET)

    return make


def table(rows_of: Callable[[int], np.ndarray], spelling: str, **options: Any) -> Make:
    def make(folder: Path, count: int) -> Call:
        # Writing numbers is slow, so the same rows come again.
        rows = rows_of(min(count, 2000))
        block = io.BytesIO()
        spellings = [spelling] * rows.shape[1] + ["%d"]
        np.savetxt(block, np.column_stack([rows, labels_for(len(rows))]), spellings, ",")
        header = "".join(f"f{column}," for column in range(rows.shape[1])) + "label\n"
        (folder / "data.csv").write_bytes(header.encode() + block.getvalue() * (count // len(rows)))
        return scoring(classifier(folder, rows.shape[1:]), folder / "data.csv", 256, **options)

    return make


def given_inputs(suffix: str) -> Make:
    def make(folder: Path, count: int) -> Call:
        x, path = features(1, 4, count // 4000, 1000), folder / f"inputs.{suffix}"
        if suffix == "json":
            path.write_text(json.dumps({"x": x.tolist()}))
        else:
            np.savez(path, x=x)
        model = classifier(folder, x.shape[1:])
        return Call("bench", [model], {"inputs": path, **ONE_CALL}, [model, path])

    return make


def can_logs(folder: Path, rows: int) -> Call:
    run("can-dataset", "generate", "--rows", rows // 4, "-o", folder)
    logs = [folder / f"{attack}.csv" for attack in ("dos", "fuzzy", "rpm", "gear")]
    return Call("mix", logs, {"output": folder / "mixed.csv"}, logs, "", [folder / "mixed.csv"])


def same_scores(ours: Any, theirs: Any) -> bool:
    accuracy = ours["results"][0]["accuracy"]
    # NumPy prepares the values in float32, so a near tie can fall the other way.
    return all(math.isclose(accuracy[name], theirs[name], abs_tol=2e-5) for name in theirs)


def same_shape(ours: Any, theirs: Any) -> bool:
    return bool(ours["results"][0]["inputs"][0]["shape"] == theirs)


def scored(name: str, make: Make, small: int, large: int, unit: str = "samples") -> Job:
    return Job(f"eval, {name}", make, small, large, unit, "score", same_scores)


JOBS = [
    scored(".npz at batch 1", archive(1), 1000, 1_000_000),
    scored(".npz at batch 256", archive(256), 1000, 5_000_000),
    scored("compressed .npz", compressed_archive, 1000, 500_000),
    scored("1,000 classes", archive(64, classes=1000), 1000, 1_000_000),
    scored("carried state", archive(64, 8, state=32), 1280, 12_800_000),
    scored(".npy of bytes", pixel_array, 1000, 1_500_000),
    scored(".npy of large floats", large_samples, 16, 2000),
    scored("gzipped IDX", idx_files, 1000, 500_000),
    scored("JPEG", images("jpeg", (500, 375), 224, resize=256), 20, 1500, "images"),
    scored("PNG", images("png", (500, 375), 224, resize=256), 20, 600, "images"),
    scored("small PNG", images("png", (32, 32), 32), 100, 30_000, "images"),
    scored("long CSV", table(lambda count: features(count, 8), "%.7g"), 1000, 4_000_000, "rows"),
    scored(
        "wide CSV",
        table(lambda count: digits(count).reshape(count, -1), "%d", scale="1/255"),
        *(100, 100_000, "rows"),
    ),
    Job("--inputs, JSON", given_inputs("json"), 4000, 10_000_000, "values", "inputs", same_shape),
    Job("--inputs, .npz", given_inputs("npz"), 4000, 100_000_000, "values", "inputs", same_shape),
    Job("CAN mixer", can_logs, 4000, 4_000_000, "rows", "read_logs", program="can-dataset"),
]
