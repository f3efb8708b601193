"""Conversion to fp16 and bf16."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from support import (
    SHARED,
    convert,
    graph,
    needs_shared,
    node,
    noise,
    operators,
    rel_l2,
    row,
    rows,
    run,
    save,
    session,
    warned,
)


def kept(report):
    return {entry["node"]: entry["reason"] for entry in report["conversion"]["kept"]}


def in_true_fp16(feed):
    """NumPy rounds after every node, where ONNX Runtime's CPU provider does not."""
    return ReferenceEvaluator("out.onnx").run(None, feed)[0]


def dense(path="model.onnx", batch="N"):
    nodes = [node("MatMul", "x w", "m"), node("Relu", "m", "y")]
    return save(nodes, {"x": [batch, 16]}, {"y": [batch, 8]}, {"w": noise(16, 8)}, path=path)


def test_weights_are_narrowed_and_the_interface_is_not():
    report = convert(dense(), "--precision", "fp16")
    model = onnx.load("out.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [each.data_type for each in model.graph.initializer] == [TensorProto.FLOAT16]
    assert operators("out.onnx") == ["Cast", "MatMul", "Relu", "Cast"]
    feed = {"x": noise(3, 16)}
    assert 0 < rel_l2(in_true_fp16(feed), session("model.onnx").run(None, feed)[0]) < 2e-3
    assert report["conversion"]["flops_share"] == 1


def test_a_long_list_of_sizes_stays_in_a_graph_whose_weights_are_staged_apart():
    parts = [f"part{n}" for n in range(200)]
    nodes = [
        node("MatMul", "x w", "wide"),
        node("Split", "wide sizes", " ".join(parts), axis=1),
        node("Sum", " ".join(parts), "y"),
    ]
    weights = {"w": noise(2200, 2000) / 50, "sizes": np.full(200, 10)}
    model = save(nodes, {"x": [1, 2200]}, weights=weights)
    convert(model, "--precision", "fp16", "--batch", 2)
    x = noise(2, 2200)
    want = (x @ weights["w"]).reshape(2, 200, 10).sum(1)
    assert rel_l2(session("out.onnx").run(None, {"x": x})[0], want) < 0.01


def test_the_interface_can_be_narrowed_too():
    convert(dense(), "--precision", "fp16", "--convert-io")
    assert operators("out.onnx") == ["MatMul", "Relu"]
    assert session("out.onnx").run(None, {"x": np.ones((1, 16), np.float16)})[0].dtype == np.float16


def test_values_that_would_overflow_stay_fp32():
    nodes = [
        node("Mul", "x k", "t"),
        node("Mul", "t t", "square"),
        node("ReduceMean", "square", "mean"),
        node("Sqrt", "mean", "rms"),
        node("Div", "t rms", "y"),
    ]
    model = save(nodes, {"x": [1, 64]}, weights={"k": np.float32(1000)})
    report = convert(model, "--precision", "fp16", "--strict-precision", "--range", "x=0..1")
    assert set(kept(report)) == {"square", "mean", "rms"}
    assert "overflow" in kept(report)["square"]
    feed = {"x": noise(1, 64)}
    assert rel_l2(in_true_fp16(feed), session(model).run(None, feed)[0]) < 2e-3


def test_a_huge_mask_stays_fp32_though_no_generated_input_is_masked():
    nodes = [
        node("Sub", "one mask", "off"),
        node("Mul", "off huge", "bias"),
        node("Add", "x bias", "scores"),
        node("Softmax", "scores", "y"),
    ]
    weights = {"one": np.float32(1), "huge": np.float32(-3.4e38)}
    model = save(nodes, {"x": [1, 8], "mask": [1, 8]}, weights=weights)
    report = convert(model, "--precision", "fp16", "--value", "mask=1")
    assert set(kept(report)) == {"bias", "scores", "y"}
    all_masked = {"x": noise(1, 8), "mask": np.zeros((1, 8), np.float32)}
    np.testing.assert_allclose(in_true_fp16(all_masked), 1 / 8)


def test_a_tiny_epsilon_stays_fp32():
    nodes = [
        node("Mul", "x x", "square"),
        node("ReduceMean", "square", "mean"),
        node("Add", "mean epsilon", "safe"),
        node("Sqrt", "safe", "rms"),
        node("Div", "x rms", "y"),
    ]
    model = save(nodes, {"x": [1, 8]}, weights={"epsilon": np.float32(1e-12)})
    report = convert(model, "--precision", "fp16", "--range", "x=0..1")
    assert set(kept(report)) == {"safe", "rms", "y"}
    assert not in_true_fp16({"x": np.zeros((1, 8), np.float32)}).any()


def test_loss_that_a_widening_cpu_would_hide_is_found():
    # The sum lands near 1000, where fp16 has steps of a half.
    nodes = [node("MatMul", "x w", "m"), node("Add", "m k", "up"), node("Sub", "up k", "y")]
    model = save(nodes, {"x": [1, 16]}, weights={"w": noise(16, 8), "k": np.float32(1000)})
    assert set(kept(convert(model, "--precision", "fp16"))) == {"up", "y"}
    strict = row(model, "--precision", "fp16", "--strict-precision")
    assert warned(strict, "in true fp16 arithmetic")


def test_types_follow_each_operators_rules():
    branch = lambda op: graph([node(op, "filled w", "r")], {}, {"r": None})  # noqa: E731
    nodes = [
        node("Cast", "ids", "floats", to=TensorProto.FLOAT),
        node("Add", "x floats", "sum"),
        helper.make_node("Resize", ["sum", "", "scales"], ["large"]),
        node("Shape", "large", "shape"),
        node("ConstantOfShape", "shape", "ones", value=numpy_helper.from_array(np.ones(1, "f"))),
        helper.make_node("Constant", [], ["half"], value_float=0.5),
        node("Sum", "large ones half", "filled"),
        node("If", "flag", "y", then_branch=branch("MatMul"), else_branch=branch("Add")),
    ]
    inputs = {"x": [1, 1, 2, 2], "ids": (np.int64, [1, 1, 2, 2]), "flag": (bool, [])}
    weights = {"scales": np.float32([1, 1, 2, 2]), "w": noise(4, 4)}
    model = save(nodes, inputs, {"y": [1, 1, 4, 4]}, weights)
    assert kept(convert(model, "--precision", "fp16", "--range", "ids=0..9")) == {}
    converted = onnx.load("out.onnx")
    onnx.checker.check_model(converted, full_check=True)
    wide = [
        each.name for each in converted.graph.initializer if each.data_type == TensorProto.FLOAT
    ]
    assert wide == ["scales"]
    for flag in (True, False):
        feed = {"x": noise(1, 1, 2, 2), "ids": np.ones((1, 1, 2, 2), int), "flag": np.array(flag)}
        assert rel_l2(*(session(path).run(None, feed)[0] for path in ("out.onnx", model))) < 3e-3


def test_indices_that_pass_through_floats_stay_exact():
    nodes = [
        node("Add", "x one", "next"),
        node("Cast", "next", "ids", to=TensorProto.INT64),
        node("Gather", "table ids", "y"),
    ]
    model = save(nodes, {"x": [1]}, weights={"one": np.float32(1), "table": noise(5000, 4)})
    assert "exact" in kept(convert(model, "--precision", "fp16", "--range", "x=0..9"))["next"]
    (got,) = session("out.onnx").run(None, {"x": np.float32([4096])})
    assert rel_l2(got, noise(5000, 4)[4097:4098]) < 1e-3


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_a_row_says_what_was_converted_and_what_ran(backend):
    plain, half = rows(
        dense(batch=1), "--precision", "fp32,fp16", "--backend", backend, "--batch", 4
    )
    assert plain["conversion"] is None
    assert half["conversion"]["flops_share"] == 1
    assert half["inputs"][0]["shape"] == [4, 16]
    assert 0 < half["error"]["rel_l2"] < 5e-3
    ran = half["effective"]["precision"]
    assert half["effective"]["kernels_by_precision"] == {ran: 1}
    assert warned(half, "emulated fp16") == (ran == "fp32")


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_bf16_runs_as_bf16_or_not_at_all(backend):
    result = row(dense(), "--precision", "bf16", "--backend", backend, status=(0, 3))
    if result["status"] == "ok":
        assert result["effective"]["precision"] == "bf16"
    else:
        assert result["status"] == "unsupported"
        assert "bf16" in result["reason"]


def test_bf16_convolutions_raise_the_opset():
    nodes = [node("Conv", "x w", "c"), node("ReduceMean", "c", "y", axes=[2, 3], keepdims=0)]
    model = save(nodes, {"x": [1, 2, 5, 5]}, {"y": [1, 3]}, {"w": noise(3, 2, 3, 3)}, opset=11)
    report = convert(model, "--precision", "bf16")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert report["conversion"]["flops_share"] == 1
    assert 1e-4 < report["rel_l2"] < 0.05


def test_an_fp16_model_can_be_widened():
    convert(dense(), "--precision", "fp16", "--convert-io", output="half.onnx")
    result = row("half.onnx", "--precision", "fp32")
    assert (result["conversion"]["from"], result["effective"]["precision"]) == ("fp16", "fp32")
    assert result["error"]["rel_l2"] < 2e-3


@needs_shared
@pytest.mark.parametrize("name", ["silero_vad", "tiny_gpt2_kvcache", "ncf_recommender"])
def test_real_models(name):
    # Unless it is told, a speech model must be right on 16-bit sound too.
    sound = ("--range", "input=-1..1") if name == "silero_vad" else ()
    report = convert(SHARED / "models" / f"{name}.onnx", "--precision", "fp16", *sound)
    assert report["rel_l2"] < 0.01
    assert report["conversion"]["flops_share"] > 0.5


def test_one_large_sample_among_many_is_seen():
    samples = np.ones((100, 8), np.float32)
    samples[41] = 1000
    np.save("samples.npy", samples)
    model = save([node("Mul", "x x", "y")], {"x": ["N", 8]})
    flags = ("--precision", "fp16", "--calibration-data", "samples.npy")
    assert "overflow" in kept(convert(model, *flags))["y"]


def test_an_output_that_cannot_be_narrowed_is_refused():
    nodes = [node("Relu", "x", "r"), node("Mul", "r k", "y")]
    model = save(nodes, {"x": [1, 8]}, weights={"k": np.float32(1e7)})
    flags = ("--precision", "fp16", "--convert-io", "-o", "out.onnx")
    assert "--convert-io" in run("convert", model, *flags, status=3).stderr
