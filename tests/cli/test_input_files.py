"""Users' own inputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support import document, fed, identity, node, refusal, row, rows, save, warned

BIG = 2**63 - 25
VALUES = np.array([[BIG, BIG - 1, BIG - 2], [BIG - 3, BIG - 4, BIG - 5]])


def checker(batch=2, path="model.onnx"):
    """A model whose output is NaN unless it is fed exactly VALUES."""
    nodes = [
        node("Sub", "ids wanted", "gap"),
        node("Abs", "gap", "size"),
        node("Cast", "size", "real", to=onnx.TensorProto.FLOAT),
        node("Neg", "real", "negated"),
        node("Sqrt", "negated", "y"),
    ]
    return save(nodes, {"ids": (np.int64, [batch, 3])}, weights={"wanted": VALUES}, path=path)


def write_pb(path, name=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(VALUES, name), path)


WRITERS = {
    "a.npy": lambda path: np.save(path, VALUES),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(VALUES)),
    "big_endian.npy": lambda path: np.save(path, VALUES.astype(">u8")),
    "a.npz": lambda path: np.savez(path, ids=VALUES, labels=[0, 1]),
    "unnamed.npz": lambda path: np.savez_compressed(path, VALUES),
    "a.json": lambda path: Path(path).write_text(json.dumps({"ids": VALUES.tolist()})),
    "utf16.json": lambda path: Path(path).write_text(
        json.dumps({"IDS": VALUES.tolist()}), "utf-16"
    ),
    "flat.json": lambda path: Path(path).write_text(json.dumps({"ids": VALUES.ravel().tolist()})),
    "a.pb": lambda path: write_pb(path, "ids"),
    "test_data_set_0": lambda path: write_pb(f"{path}/input_0.pb"),
    "sets": lambda path: write_pb(f"{path}/test_data_set_0/input_0.pb"),
}


@pytest.mark.parametrize("path", WRITERS)
def test_every_format_delivers_64_bit_integers_exactly(path):
    WRITERS[path](path)
    assert not warned(row(checker(), "--inputs", path), "NaN")


def test_the_checker_notices_a_difference_of_one():
    np.save("a.npy", VALUES - 1)
    assert warned(row(checker(), "--inputs", "a.npy"), "NaN")


@pytest.mark.parametrize("declared", [1, "N"])
def test_samples_are_tiled_or_cut_and_the_row_says_so(declared):
    np.save("a.npy", np.ones((3, 4)))
    cut, whole, tiled = rows(identity(shape=[declared, 4]), "--inputs", "a.npy", "--batch", "2,3,8")
    assert warned(cut, "3 samples of --inputs were cut")
    assert not warned(whole, "--inputs")
    assert warned(tiled, "were tiled")
    assert fed(tiled)["x"]["shape"] == [8, 4]


def test_files_set_open_sizes_and_other_inputs_are_generated():
    model = save([node("Add", "a=1 b", "y")], {"a=1": ["N", "width"], "b": ["N", "width"]})
    np.save("one=.npy", np.ones((2, 7)))
    result = row(model, "--inputs", "a=1=one=.npy")
    assert [(each["shape"], each["shape_guessed"]) for each in result["inputs"]] == [
        ([2, 7], False)
    ] * 2
    assert "NAME=FILE" in refusal("bench", model, "--inputs", "one=.npy")


def test_batch_in_a_path_picks_one_file_for_each_size():
    for batch in (1, 2, 4):
        identity(f"model-{batch}.onnx", [batch, 39])
        Path(f"in_{batch}.json").write_text(json.dumps({"x": [[0.5] * 39] * batch}))
    Path("spec.csv").write_text(',name,shape,dtype\n0,x,"[1,39]",float32\n')
    command = ["model-{batch}.onnx", "--inputs", "in_{batch}.json", "--input-spec", "spec.csv"]
    for batch, result in zip((1, 2, 4), rows(*command, "--batch", "1..4"), strict=True):
        assert result["effective"]["model"] == f"model-{batch}.onnx"
        assert (result["effective"]["batch"], result["effective"]["changes"]) == (batch, [])
        assert fed(result)["x"]["values"] == f"from 'in_{batch}.json'"
    assert "model-8.onnx" in refusal("bench", *command, "--batch", "1..8")
    assert "needs --batch" in refusal("bench", *command)


def test_a_spec_sets_shapes_and_must_agree_with_the_model():
    model = identity(shape=["N", "width"])
    Path("spec.csv").write_text("index;name;shape;type\r\n0;x;[1,39];Float32\r\n", "utf-8-sig")
    assert fed(document("inspect", model, "--input-spec", "spec.csv"))["x"]["shape"] == [1, 39]
    Path("spec.csv").write_text("index,name,shape,type\n\n0,x,[1,39],int8\n")
    assert "line 3 of 'spec.csv' gives 'x' the type int8" in refusal(
        "bench", model, "--input-spec", "spec.csv"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"z": [[1, 2]]}', "'z', which is no input; the inputs are 'x'"),
        ('{"x": [[1, 2], [3]]}', "ragged"),
        ('{"x": [[1, 300]]}', "300 at [0][1]"),
        ('{"x": [[1, 1.5]]}', "1.5 at [0][1]"),
        ('{"x": [[1, 2, 3]]}', "the model takes N x 2"),
        ('{"x": [[1, 2]', "line 1"),
        ('{"x": ' + "[" * 100000, "deeper than the limit"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_values_are_named(text, words):
    model = save([node("Identity", "x", "y")], {"x": (np.uint8, ["N", 2])}, {"y": (np.uint8, None)})
    Path("a.json").write_text(text)
    assert words in refusal("bench", model, "--inputs", "a.json")


def test_several_test_data_sets_are_several_samples():
    for number in range(3):
        write_pb(f"sets/test_data_set_{number}/input_0.pb")
    assert warned(row(checker(), "--inputs", "sets"), "6 samples of --inputs were cut")


def test_an_index_past_its_table_is_named():
    model = save(
        [node("Gather", "table ids", "y")],
        {"ids": (np.int64, [1, 2])},
        weights={"table": np.ones(10, np.float32)},
    )
    np.save("a.npy", [[3, 10]])
    assert (
        "'ids' holds indices into 'table', which run from 0 to 9"
        in row(model, "--inputs", "a.npy", status=3)["reason"]
    )


def test_pickled_objects_are_refused():
    np.save("a.npy", np.array([{}], object))
    np.savez("a.npz", x=np.array([{}], object))
    assert "pickled" in refusal("bench", identity(), "--inputs", "a.npy")
    assert "pickled" in refusal("bench", identity(), "--inputs", "a.npz")


def test_strings_are_read_from_numpy():
    nodes = [node("Cast", "x", "number", to=onnx.TensorProto.FLOAT), node("Sqrt", "number", "y")]
    model = save(nodes, {"x": (object, [2])})
    for words, has_nan in ((["4", "16.5"], False), (["4", "-1"], True)):
        np.save("a.npy", np.array(words))
        assert warned(row(model, "--inputs", "a.npy"), "NaN") == has_nan
