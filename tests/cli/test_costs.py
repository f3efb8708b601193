"""`inspect` and `predict` name and count what a file really holds."""

import resource
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import (
    build,
    convert,
    document,
    graph,
    node,
    noise,
    refusal,
    row,
    run,
    save,
    session,
    warned,
)

PHONE = "pixel4-1large-fp32"


def predicted(model, *flags, **options):
    return document("predict", model, "--profile", PHONE, *flags, **options)["results"][0]


def ms(model, *flags, **options):
    return predicted(model, *flags, **options)["prediction"]["ms"]


def product(weights=None):
    return build([node("MatMul", "x w", "y")], {"x": [1, 64]}, weights=weights)


def saved(model, path="model.onnx"):
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("form", ["flat", "coordinates", "constant"])
def test_a_sparse_weight_counts_as_the_dense_one(form):
    dense = np.diag(noise(64))
    places = np.argwhere(dense) if form == "coordinates" else np.flatnonzero(dense)
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(noise(64), "w"), numpy_helper.from_array(places), [64, 64]
    )
    model = product()
    if form == "constant":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    found = document("inspect", saved(model))
    assert (found["parameters"], found["flops"]) == (4096, 8192)
    assert ms("model.onnx") == ms(saved(product({"w": dense}), "dense.onnx"))
    if form != "constant":
        convert("model.onnx", "--batch", 2)
        (y,) = session("out.onnx").run(None, {"x": noise(2, 64)})
        assert y == pytest.approx(noise(2, 64) @ dense)
        assert len(onnx.load("out.onnx").graph.sparse_initializer) == 1


def quantised(weights, activations=None):
    nodes = [node("DequantizeLinear", "q scale", "w"), node("MatMul", "x w", "y")]
    if activations:
        nodes[1:] = [
            node("QuantizeLinear", "x scale zero", "levels"),
            node("DequantizeLinear", "levels scale zero", "near"),
            node("MatMul", "near w", "y"),
        ]
    model = build(nodes, {"x": [64, 64]}, weights={"scale": np.float32(1)}, opset=21, ir_version=10)
    model.graph.initializer.append(helper.make_tensor("q", weights, [64, 64], [1] * 4096))
    if activations:
        model.graph.initializer.append(helper.make_tensor("zero", activations, [], [0]))
    return saved(model)


@pytest.mark.parametrize(
    ("weights", "activations", "name"),
    [
        (TensorProto.INT8, None, "int8-weights"),
        (TensorProto.INT4, None, "int4"),
        (TensorProto.INT8, TensorProto.UINT16, "int16"),
        (TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E4M3FN, "fp8"),
    ],
)
def test_a_file_that_computes_in_floats_is_named_by_its_width_and_priced_as_floats(
    weights, activations, name
):
    found = document("inspect", quantised(weights, activations))
    assert (found["precision"], found["arithmetic"], found["parameters"]) == (name, "fp32", 4096)
    plain = save(
        [node("MatMul", "x w", "y")], {"x": [64, 64]}, None, {"w": noise(64, 64)}, path="f"
    )
    (only,) = document("predict", "model.onnx", "--profile", "pixel4-1large-*")["results"]
    assert only["precision"] == "fp32"
    assert only["prediction"]["ms"] >= ms(plain)
    assert row("model.onnx")["precision"] == name


def test_packed_weights_among_halves_are_priced_by_a_profile_that_has_no_fp16():
    nodes = [node("DequantizeLinear", "q scale", "w"), node("MatMul", "x w", "y")]
    weights = {"q": np.ones((64, 64), np.int8), "scale": np.float16(1)}
    model = save(nodes, {"x": (np.float16, [8, 64])}, {"y": (np.float16, None)}, weights, opset=19)
    assert document("inspect", model)["arithmetic"] == "fp16"
    (only,) = document("predict", model, "--profile", "pixel4-1large-*")["results"]
    assert (only["precision"], only["status"]) == ("fp32", "ok")


def test_only_quantised_products_make_a_file_quantised():
    assert (
        document("inspect", quantised(TensorProto.INT8, TensorProto.UINT8))["precision"] == "int8"
    )
    nodes = [node("DequantizeLinear", "x scale", "a"), node("MatMul", "a w", "y")]
    weights = {"scale": np.float32(1), "w": noise(4, 4)}
    model = save(nodes, {"x": (np.uint8, [1, 4])}, weights=weights)
    assert document("inspect", model)["precision"] == "fp32"


@pytest.mark.parametrize(("bits", "name"), [(4, "int4"), (8, "int8-weights")])
def test_packed_weights_are_counted_one_by_one(bits, name):
    sizes = {"K": 64, "N": 48, "bits": bits, "block_size": 32}
    nodes = [node("MatMulNBits", "x w s", "h", domain="com.microsoft", **sizes)]
    weights = {"w": np.ones((48, 2, 4 * bits), np.uint8), "s": np.ones(96, np.float32)}
    found = document(
        "inspect", save([*nodes, node("Relu", "h", "y")], {"x": [5, 64]}, None, weights)
    )
    assert (found["precision"], found["parameters"]) == (name, 64 * 48 + 96)
    assert found["flops"] == 2 * 5 * 64 * 48 + 5 * 48


@pytest.mark.parametrize("loss", ["emptied", "missing", "cut"])
def test_only_running_a_model_needs_its_weights(loss):
    model = product({"w": noise(64, 64)})
    whole = ms(saved(model))
    if loss == "emptied":
        model.graph.initializer[0].ClearField("raw_data")
    onnx.save(model, "model.onnx", save_as_external_data=loss != "emptied", location="w.data")
    if loss != "emptied":
        Path("w.data").unlink() if loss == "missing" else Path("w.data").write_text("x")
    assert ms("model.onnx") == whole
    found = document("inspect", "model.onnx")
    assert found["parameters"] == 4096
    assert "weights_absent" in [hazard["kind"] for hazard in found["hazards"]]
    assert "'w" in refusal("bench", "model.onnx")
    assert "'w" in refusal("convert", "model.onnx", "--batch", 2, "-o", "out.onnx")


def test_an_absent_shape_is_not_read_as_zeros():
    nodes = [node("Reshape", "x shape", "r"), node("MatMul", "r r", "y")]
    model = build(nodes, {"x": [8, 8]}, weights={"shape": [16, 2, 2]})
    model.graph.initializer[0].ClearField("raw_data")
    assert "cannot be worked out" in predicted(saved(model), status=3)["reason"]


@pytest.mark.parametrize("equation", ["bi,ij,jk->bk", "...i,ij,jk", "b i, i j, j k -> b k"])
def test_an_einsum_costs_what_its_pairs_do(equation):
    weights = {"a": noise(32, 48), "b": noise(48, 16)}
    chain = save([node("Einsum", "x a b", "y", equation=equation)], {"x": [8, 32]}, None, weights)
    nodes = [node("MatMul", "x a", "h"), node("MatMul", "h b", "y")]
    pairs = save(nodes, {"x": [8, 32]}, None, weights, path="pairs.onnx")
    assert document("inspect", chain)["flops"] == 2 * 8 * 48 * (32 + 16)
    assert ms(chain) == pytest.approx(ms(pairs))


@pytest.mark.parametrize(
    ("ratio", "training", "is_random"), [(0.5, True, True), (0.5, False, False), (0, True, False)]
)
def test_dropout_is_random_only_in_training(ratio, training, is_random):
    flag = helper.make_node(
        "Constant", [], ["on"], value=numpy_helper.from_array(np.array(training))
    )
    nodes = [flag, node("Dropout", "x ratio on", "y")]
    result = row(save(nodes, {"x": [1, 64]}, weights={"ratio": np.float32(ratio)}))
    assert warned(result, "draws random numbers") == is_random
    assert (result["error"] is None) == is_random


def test_an_old_softmax_takes_all_the_axes_from_the_second():
    def key(shape, opset):
        model = save([node("Softmax", "x", "y")], {"x": shape}, opset=opset)
        return predicted(model)["kernels"][0]["name"].split()[16]

    assert (key([2, 10, 3, 1], 11), key([2, 10, 3, 5], 13)) == ("30", "5")


def test_the_mask_of_an_old_dropout_does_not_hide_the_sizes_at_another_batch():
    nodes = [node("Dropout", "x", "kept mask"), node("Conv", "kept w", "y")]
    half = {"w": noise(8, 8, 1, 1).astype(np.float16)}
    model = save(nodes, {"x": (np.float16, [1, 8, 9, 9])}, {"y": (np.float16, None)}, half, opset=7)
    flops = [kernel["flops"] for kernel in predicted(model, "--batch", 8)["kernels"]]
    assert max(flops) == 8 * 2 * 64 * 81


def loop(condition, count="", inputs=None):
    """Its body does not declare the shape that it carries."""
    body = graph(
        [node("MatMul", "h w", "next"), node("Add", "t one", "later"), *condition],
        {"i": (np.int64, []), "c": (bool, []), "h": None, "t": []},
        {"more": (bool, []), "next": None, "later": []},
    )
    weights = {"w": noise(64, 64), "yes": True, "fifty": 50, "one": np.float32(1)}
    nodes = [node("Loop", f"{count} yes x one", "y end", body=body)]
    weights["end_at"] = np.float32(21)
    return save(nodes, {"x": [64, 64], **(inputs or {})}, weights=weights)


def test_a_loop_is_counted_in_full_or_gives_a_lower_bound():
    always = [node("Identity", "c", "more")]
    by_data = [node("ReduceMax", "next", "top", keepdims=0), node("Less", "top end_at", "more")]

    def passes(model, *flags):
        result = predicted(model, *flags)
        is_bound = result["prediction"]["ci_high"] is None
        assert warned(result, "lower bound") == is_bound
        return max(kernel["flops"] for kernel in result["kernels"]) / (2 * 64**3), is_bound

    assert passes(loop(always, "fifty")) == (50, False)
    assert document("inspect", "model.onnx")["operators"]["MatMul"]["flops"] == 100 * 64**3
    assert passes(loop([node("Less", "later end_at", "more")], "fifty")) == (20, False)
    assert passes(loop(by_data)) == (1, True)
    assert passes(loop(by_data, "fifty")) == (1, True)
    assert passes(loop(always, "n", {"n": (np.int64, [])})) == (1, True)
    assert passes("model.onnx", "--value", "n=7") == (7, False)


@pytest.mark.parametrize(("op", "opset"), [("MaxPool", 12), ("AveragePool", 17), ("LpPool", 18)])
def test_a_window_that_starts_in_the_padding_is_dropped(op, opset):
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
    model = save([node(op, "x", "y", **window)], {"x": [1, 1, 5, 5]}, opset=opset)
    assert document("inspect", model)["outputs"][0]["shape"] == [1, 1, 3, 3]


def test_a_limit_on_address_space_changes_no_prediction():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = ("predict", "zoo:resnet18", "--profile", "pixel4-1large-int8")
    assert run(*command, preexec_fn=limit).stdout == run(*command).stdout
    half = {"w": noise(128, 128).astype(np.float16)}
    nodes = [node("Transpose", "w", "t"), node("MatMul", "x t", "y")]
    model = save(nodes, {"x": (np.float16, [4, 128])}, {"y": (np.float16, None)}, half)
    assert ms(model, preexec_fn=limit) == ms(model)
