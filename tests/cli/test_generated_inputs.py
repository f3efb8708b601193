"""Generated inputs are valid for the graph, realistic, and shown."""

import numpy as np
import onnx
import pytest
from onnx import helper

from support import QUICK, build, document, fed, node, noise, refusal, row, rows, run, save, warned


def padded_convolution(shape):
    return save(
        [node("Conv", "x w", "y", pads=[1] * 4)], {"x": shape}, weights={"w": noise(2, 3, 3, 3)}
    )


def planned(*arguments):
    return fed(document("inspect", *arguments))


def test_the_batch_comes_from_the_tensors_fed():
    """An input with no batch axis must keep its shape, and must not enter the count of samples."""
    for batch in (1, "N"):
        model = save([node("Mul", "x scale", "y")], {"x": [batch, 16], "scale": [16]})
        result = row(model, "--batch", 8)
        assert [each["shape"] for each in result["inputs"]] == [[8, 16], [16]]
        assert result["samples_per_s"] == pytest.approx(8 * result["calls_per_s"])


@pytest.mark.parametrize(
    ("name", "declared", "shape", "batch_axis"),
    [
        ("x", ["num_samples", 4], [1, 4], 0),
        ("x", ["n_rows", 4], [1, 4], 0),
        ("x", ["steps", 1, 4], [128, 1, 4], 1),
        ("x", [3, 32, 32], [3, 32, 32], None),
        ("x", [28, 28, 1], [28, 28, 1], None),
        ("image", [None, None, 3], [224, 224, 3], None),
        ("waveform", [None], [16000], None),
        ("audio_signal", [None, 80, None], [1, 80, 128], 0),
    ],
)
def test_the_batch_axis_is_told_from_others(name, declared, shape, batch_axis):
    found = planned(save([node("Relu", name, "y")], {name: declared}))[name]
    assert (found["shape"], found["batch_axis"]) == (shape, batch_axis)


@pytest.mark.parametrize(
    ("declared", "shape"),
    [([5, 3, 4], [5, 2, 4]), ([None, 1, 4], [128, 2, 4]), (["s0", "s1", 4], [128, 2, 4])],
)
def test_a_recurrent_layer_has_its_steps_first(declared, shape):
    model = save(
        [node("RNN", "x w r", "y", hidden_size=2)],
        {"x": declared},
        weights={"w": noise(1, 2, 4), "r": noise(1, 2, 2)},
    )
    assert fed(row(model, "--batch", 2))["x"]["shape"] == shape


def test_batch_dimensions_with_different_names_are_linked():
    model = save([node("Add", "a b", "y")], {"a": ["batch_size", 4], "b": ["bs", 4]})
    assert [each["shape"] for each in row(model, "--batch", 3)["inputs"]] == [[3, 4]] * 2
    assert "both set the batch" in refusal("bench", model, "--dim", "bs=2", "--batch", 3)


def test_scales_that_are_inputs_leave_the_output_its_size():
    result = row(save([node("Resize", "x  scales", "y")], {"x": [1, 1, 4, 4], "scales": [4]}))
    assert fed(result)["scales"]["values"].startswith("all 1 (a guess")


def test_a_model_with_no_batch_axis_is_not_given_one():
    result = row(save([node("Relu", "x", "y")], {"x": [16]}), "--batch", 8, status=3)
    assert "--batch-axis" in result["reason"]


@pytest.mark.parametrize("open_size", [None, -1, "None", "?"])
def test_guessed_image_sizes_are_realistic_and_independent_of_the_batch(open_size):
    """With 1 or the batch in every open dimension, the time would be that of a tiny image."""
    model = padded_convolution([open_size, 3, open_size, open_size])
    assert fed(row(model, "--batch", 2))["x"]["shape"] == [2, 3, 224, 224]
    assert fed(row(model, "--shape", "x=4x3x10x20"))["x"]["shape"] == [4, 3, 10, 20]


@pytest.mark.parametrize("flags", [[], ["--json", "-"], ["--csv", "-"], ["--markdown", "-"]])
def test_a_guess_is_flagged_in_every_output(flags):
    """A time at a guessed size means little to a reader who does not know of the guess."""
    assert "guess" in run("bench", padded_convolution(["N", 3, "H", "W"]), *QUICK, *flags).stdout


def test_a_wrong_name_lists_the_real_ones():
    """If a misspelt name were ignored, a guessed size would be measured in its place."""
    model = padded_convolution(["N", 3, "H", "W"])
    assert "the inputs are 'x'" in refusal("bench", model, "--shape", "input=1x3x8x8")
    assert "'H', 'N', 'W'" in refusal("bench", model, "--dim", "height=8")


def test_a_list_sweeps_a_named_dimension():
    results = rows(padded_convolution(["N", 3, "H", "W"]), "--dim", "H=8,16", "--dim", "W=4")
    assert [each["inputs"][0]["shape"] for each in results] == [[1, 3, 8, 4], [1, 3, 16, 4]]
    assert not any(warned(each, "guess") for each in results)


def test_indices_stay_inside_the_smallest_table_that_they_reach():
    """An index past a table fails the run, and all zeros would keep one row in the cache."""
    nodes = [
        node("Cast", "ids", "wide", to=onnx.TensorProto.INT64),
        node("Gather", "words wide", "a"),
        node("Gather", "large wide", "b"),
        node("Reshape", "types same", "reshaped"),
        node("Gather", "kinds reshaped", "c"),
        node("Add", "places two", "shifted"),
        node("Gather", "words shifted", "d"),
        node("Sum", "a b c d", "y"),
    ]
    inputs = {"ids": ["N", 64], "types": (np.int32, ["N", 64]), "places": (np.int64, ["N", 64])}
    weights = {
        "words": noise(10, 4),
        "large": noise(99, 4),
        "kinds": noise(2, 4),
        "same": [0, 0],
        "two": 2,
    }
    assert [each["values"] for each in row(save(nodes, inputs, weights=weights))["inputs"]] == [
        "random, 0 to 9 (indices into 'words')",
        "random, 0 to 1 (indices into 'kinds')",
        "random, 0 to 7 (indices into 'words')",
    ]


def test_names_are_matched_whatever_they_hold():
    """Exporters put characters in names that mean something to flags, HTML and spreadsheets."""
    names = ["x:0", "x_0", "gpu_0/data_0", "a,b=c", "<script>", "=1+1"]
    model = save(
        [helper.make_node("Concat", names, ["y"], axis=1)], {name: [1, None] for name in names}
    )
    shapes = [f"--shape={name}=1x{size + 1}" for size, name in enumerate(names)]
    result = row(model, *shapes, "--batch", 2, "--markdown", "r.md")
    assert [(each["name"], each["shape"]) for each in result["inputs"]] == [
        (name, [2, size + 1]) for size, name in enumerate(names)
    ]
    assert "<script>" not in run("bench", model, *shapes, *QUICK, "--markdown", "-").stdout


def test_a_size_that_a_layer_needs_is_found():
    nodes = [node("Conv", "x w", "c"), node("Flatten", "c", "flat"), node("MatMul", "flat m", "y")]
    model = save(
        nodes,
        {"x": ["N", "C", "H", "W"]},
        weights={"w": noise(2, 5, 3, 3), "m": noise(2 * 30 * 30, 3)},
    )
    assert fed(row(model))["x"]["shape"] == [1, 5, 32, 32]


def test_a_sequence_stays_inside_its_position_table():
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "length"),
        node("Range", "zero length one", "places"),
        node("Gather", "table places", "rows"),
        node("Add", "x rows", "y"),
    ]
    model = save(
        nodes, {"x": ["batch", "sequence", 4]}, weights={"table": noise(40, 4), "zero": 0, "one": 1}
    )
    assert fed(row(model))["x"]["shape"] == [1, 32, 4]


def test_linked_dimensions_agree():
    inputs = {
        "ids": (np.int64, ["batch", "sequence_length"]),
        "past": ["batch", 2, "past_sequence_length", 4],
        "attention_mask": (np.int64, ["batch", "past_sequence_length + 1"]),
        "pairs": ["batch", "2*sequence_length"],
        "unlinked": (np.int64, ["unk__1", "unk__2"]),
    }
    model = save([node("Identity", "past", "y")], inputs)
    found = planned(model, "--dim", "sequence_length=5", "--shape", "past=3x2x10x4")
    assert [each["shape"] for each in found.values()] == [
        [3, 5],
        [3, 2, 10, 4],
        [3, 15],
        [3, 10],
        [3, 5],
    ]
    assert found["attention_mask"]["values"].startswith("all 1")
    assert "--dim makes" in refusal(
        "inspect", model, "--dim", "sequence_length=5", "--shape", "ids=1x6"
    )


def test_when_no_guess_runs_the_message_names_the_input_and_the_flag():
    nodes = [node("Concat", "x x x", "long", axis=1), node("MatMul", "long w", "y")]
    model = save(nodes, {"x": ["N", "width"]}, weights={"w": noise(3 * 1009, 2)})
    reason = row(model, status=3)["reason"]
    assert "'x'" in reason
    assert "--shape" in reason
    assert row(model, "--dim", "width=1009")["status"] == "ok"


def test_values_and_ranges_reach_the_model():
    nodes = [node("Reshape", "x target", "square"), node("Log", "square", "y")]
    model = save(nodes, {"x": [1, 6], "target": (np.int64, [2])})
    assert "--value" in row(model, status=3)["reason"]
    assert not warned(row(model, "--value", "target=2,3", "--range", "x=1..2"), "NaN")
    assert warned(row(model, "--value", "target=2,3", "--range", "x=-2..-1"), "NaN")
    assert "does not fit" in refusal("bench", model, "--value", "target=1.5")


def test_denormals_and_data_dependent_work_are_warned_of():
    """With either, the time depends on the values and not only on the shapes."""
    tiny = save(
        [node("MatMul", "x w", "y")],
        {"x": [1, 64]},
        weights={"w": np.full((64, 64), 1e-40, np.float32)},
    )
    assert warned(row(tiny), "denormal numbers ('w')")
    nodes = [
        node("Greater", "x half", "high"),
        node("NonZero", "high", "at"),
        node("Gather", "x at", "y"),
    ]
    assert warned(
        row(save(nodes, {"x": [8]}, weights={"half": np.float32(0.5)})),
        "depends on the data ('NonZero')",
    )


@pytest.mark.parametrize("batch", [1, "N"])
def test_scalars_booleans_strings_and_halves(batch):
    """Not every input is a float32 tensor with a batch axis."""
    nodes = [
        node("Where", "mask x gain", "y"),
        node("Identity", "words", "same"),
        node("Neg", "half", "negated"),
    ]
    inputs = {
        "x": [batch, 3],
        "gain": [],
        "mask": (bool, [batch, 3]),
        "words": (object, [2]),
        "half": (np.float16, [batch, 2]),
    }
    outputs = {"y": None, "same": (object, None), "negated": (np.float16, None)}
    result = row(save(nodes, inputs, outputs), "--batch", 4)
    assert [each["shape"] for each in result["inputs"]] == [[4, 3], [], [4, 3], [2], [4, 2]]
    assert result["error"]["rel_l2"] == 0


def test_a_map_output_runs_and_a_sequence_input_is_refused_by_name():
    """Not every value is a tensor: scikit-learn's classifiers end in a ZipMap."""
    model = build(
        [node("ZipMap", "x", "y", domain="ai.onnx.ml", classlabels_int64s=[5, 6])], {"x": ["N", 2]}
    )
    model.graph.output[0].ClearField("type")
    onnx.save(model, "map.onnx")
    assert row("map.onnx", "--batch", 3)["error"]["rel_l2"] == 0

    model = build([node("SequenceLength", "items", "y")], {}, {"y": (np.int64, [])})
    model.graph.input.append(
        helper.make_tensor_sequence_value_info("items", onnx.TensorProto.FLOAT, [2])
    )
    onnx.save(model, "sequence.onnx")
    result = row("sequence.onnx", status=3)
    assert result["status"] == "unsupported"
    assert "'items' is a sequence" in result["reason"]


@pytest.mark.parametrize("ir_version", [3, 7])
def test_weights_listed_as_inputs_are_never_fed_or_batched(ir_version):
    """IR version 3 lists every weight as an input. Later, that stops constants being folded."""
    weights = {"w": noise(1, 1, 3, 3), **{name: np.ones(1, np.float32) for name in "sbmv"}}
    inputs = {name: list(array.shape) for name, array in weights.items()} | {"x": [1, 1, 8, 8]}
    nodes = [node("Conv", "x w", "c"), node("BatchNormalization", "c s b m v", "y")]
    model = save(nodes, inputs, weights=weights, opset=8, ir_version=ir_version)
    for result in rows(model, "--batch", "1,4", "--backend", "ort,openvino"):
        assert list(fed(result)) == ["x"]
        assert result["error"]["rel_l2"] < 1e-5
        assert warned(result, "among its inputs") == (ir_version == 7)
