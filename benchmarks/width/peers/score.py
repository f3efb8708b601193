"""MODEL OPTIONS: a NumPy loop over ONNX Runtime that finds what `eval` does. OPTIONS is JSON."""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime

from stopwatch import timed, watch_onnxruntime

OPTIONS = json.loads(sys.argv[2])
DATA, BATCH = Path(OPTIONS["data"]), OPTIONS["batch"]
# Each is imported only where it is used, so that it counts in no other job's memory.
if DATA.suffix == ".csv":
    import pandas
if DATA.is_dir():
    from PIL import Image


def read_array(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        return np.asarray(np.load(path))
    raw = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(raw, ">u4", raw[3], 4)
    return np.frombuffer(raw, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def read_arrays() -> tuple[np.ndarray, np.ndarray]:
    if DATA.suffix == ".npz":
        arrays = np.load(DATA)
        return arrays["x"], arrays["labels"]
    if DATA.suffix == ".csv":
        frame = pandas.read_csv(DATA)
        labels = frame.pop("label").to_numpy()
        return frame.to_numpy(np.float32), labels
    return read_array(DATA), read_array(Path(OPTIONS["labels"]))


def array_batches(x: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(x), BATCH):
        batch = x[start : start + BATCH]
        yield batch * np.float32(1 / 255) if "scale" in OPTIONS else batch


def read_image(path: Path, side: int) -> np.ndarray:
    image = Image.open(path).convert("RGB")
    if shorter := OPTIONS.get("resize"):
        width, height = (size * shorter // min(image.size) for size in image.size)
        left, top = round((width - side) / 2), round((height - side) / 2)
        image = image.resize((width, height), Image.Resampling.BILINEAR)
        image = image.crop((left, top, left + side, top + side))
    return np.asarray(image).transpose(2, 0, 1)


def image_batches(paths: list[Path], side: int) -> Iterator[np.ndarray]:
    mean, deviation = (
        255 * np.array(OPTIONS[name].split(","), np.float32).reshape(3, 1, 1)
        for name in ("mean", "std")
    )
    for start in range(0, len(paths), BATCH):
        pixels = np.stack([read_image(path, side) for path in paths[start : start + BATCH]])
        yield (pixels.astype(np.float32, order="C") - mean) / deviation


def run_streams(session: onnxruntime.InferenceSession, x: np.ndarray) -> Iterator[np.ndarray]:
    state = np.zeros((BATCH, session.get_inputs()[1].shape[1]), np.float32)
    for step in x.reshape(BATCH, -1, x.shape[1]).swapaxes(0, 1).copy():
        scores, state = session.run(None, {"x": step, "state": state})
        yield scores


def blocks_of(outputs: Iterator[np.ndarray], classes: int) -> Iterator[np.ndarray]:
    """Enough rows to spread NumPy's overhead, and few enough to stay in the cache."""
    calls = max(100_000 // (BATCH * classes), 1)
    held = []
    for scores in outputs:
        held.append(scores)
        if len(held) == calls:
            yield np.concatenate(held)
            held = []
    if held:
        yield np.concatenate(held)


def figures(outputs: Iterator[np.ndarray], labels: np.ndarray, classes: int) -> dict[str, float]:
    done, top5, loss = 0, 0, 0.0
    # For each class's precision and recall.
    predicted, correct = np.zeros((2, classes), np.int64)
    for scores in blocks_of(outputs, classes):
        rows, truth = np.arange(len(scores)), labels[done : done + len(scores)]
        chosen = scores.argmax(1)
        own, most = scores[rows, truth], scores[rows, chosen]
        top5 += int(((scores > own[:, None]).sum(1) < 5).sum())
        loss += float((np.log(np.exp(scores - most[:, None]).sum(1)) + most - own).sum())
        predicted += np.bincount(chosen, minlength=classes)
        correct += np.bincount(chosen[chosen == truth], minlength=classes)
        done += len(scores)
    return {"top1": int(correct.sum()) / done, "top5": top5 / done, "loss": loss / done}


def score() -> dict[str, float]:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(sys.argv[1], settings)
    classes = session.get_outputs()[0].shape[1]
    if DATA.is_dir():
        paths = sorted(DATA.glob("*/*"))
        labels = np.array([int(path.parent.name) for path in paths])
        batches = image_batches(paths, session.get_inputs()[0].shape[2])
    else:
        x, labels = read_arrays()
        if "state" in OPTIONS:
            return figures(run_streams(session, x), labels.reshape(BATCH, -1).T.ravel(), classes)
        batches = array_batches(x)
    return figures((session.run(None, {"x": batch})[0] for batch in batches), labels, classes)


watch_onnxruntime()
timed(score)
