"""Labels find their samples by name, whatever the name's column is called."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import QUICK, document, node, refusal, save

CLASSES = np.arange(12) % 3
SAMPLES = np.eye(3, dtype=np.float32)[CLASSES]
SHUFFLED = np.random.default_rng(1).permutation(12)


def arguments(data, labels):
    model = save([node("Relu", "x", "y")], {"x": ["N", 3]})
    return "eval", model, "--data", data, "--labels", labels, *QUICK


def as_csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path("l.csv").write_text("".join(",".join(map(str, each)) + "\n" for each in rows))
    return "l.csv"


def as_json(columns):
    rows = [dict(zip(columns, each, strict=True)) for each in zip(*columns.values(), strict=True)]
    Path("l.json").write_text(json.dumps(rows))
    return "l.json"


def as_npz(columns):
    np.savez("l.npz", **columns)
    return "l.npz"


@pytest.mark.parametrize("write", [as_csv, as_json, as_npz])
@pytest.mark.parametrize("name", ["s{}x".format, lambda index: 100 + 7 * index])
def test_keys_are_told_by_what_they_hold(write, name):
    np.savez("x.npz", x=SAMPLES, names=[name(index) for index in range(12)], classes=[0, 1, 2])
    keys = [name(int(index)) for index in SHUFFLED]
    labels = write({"fold": [0] * 12, "label": CLASSES[SHUFFLED].tolist(), "clip": keys})
    assert document(*arguments("x.npz", labels))["results"][0]["accuracy"]["top1"] == 1


def test_a_test_set_of_another_size_is_not_dropped():
    for index, size in enumerate([3, 3, 4]):
        Path(f"sets/test_data_set_{index}").mkdir(parents=True)
        tensor = onnx.numpy_helper.from_array(np.ones((1, size), np.float32), "x")
        onnx.save_tensor(tensor, f"sets/test_data_set_{index}/input_0.pb")
    for count in (2, 3):
        labels = as_csv({"label": [0] * count})
        assert "1 test data set cannot be used" in refusal(*arguments("sets", labels))
