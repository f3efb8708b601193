"""Conversion to int8."""

import platform

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import (
    convert,
    document,
    node,
    noise,
    operators,
    peak_memory_mb,
    refusal,
    rel_l2,
    row,
    rows,
    run,
    save,
    session,
    warned,
)

STRICT = ("--precision", "int8", "--strict-precision")
CALIBRATED = (*STRICT, "--calibration-data", "samples.npy")


def conv(inputs, output):
    return node("Conv", inputs, output, pads=[1] * 4)


def network(between="Relu", opset=17, batch="N"):
    nodes = [
        conv("x w1", "c1"),
        node("BatchNormalization", "c1 gain shift shift gain", "n1"),
        node(between, "n1", "a1"),
        conv("a1 w2", "c2"),
        node("Add", "c2 a1", "sum"),
        node("Relu", "sum", "a2"),
        node("MaxPool", "a2", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("MatMul", "flat w3", "product"),
        node("Add", "product bias", "y"),
    ]
    weights = {
        "w1": noise(8, 3, 3, 3) / 5,
        "w2": noise(8, 8, 3, 3) / 8,
        "w3": noise(128, 10) / 10,
        "gain": 1 + np.abs(noise(8)),
        "shift": noise(8, seed=1) / 4,
        "bias": noise(10),
    }
    np.save("samples.npy", noise(40, 3, 8, 8))
    return save(nodes, {"x": [batch, 3, 8, 8]}, {"y": [batch, 10]}, weights, opset=opset)


def error_of(feed, original="model.onnx"):
    return max(map(rel_l2, session("out.onnx").run(None, feed), session(original).run(None, feed)))


def zero_points(path):
    model = onnx.load(path)
    weights = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    return [weights[each.input[2]] for each in model.graph.node if each.op_type == "QuantizeLinear"]


@pytest.mark.parametrize("method", ["minmax", "percentile", "entropy"])
def test_static_quantisation_is_standard_and_close(method):
    report = convert(network(opset=9), *CALIBRATED, "--calibration", method)
    onnx.checker.check_model("out.onnx", full_check=True)
    assert "BatchNormalization" not in operators("out.onnx")
    change = report["conversion"]
    assert (change["calibration"], change["calibration_samples"]) == (method, 40)
    assert change["flops_share"] == 1
    assert 0 < error_of({"x": noise(5, 3, 8, 8)}) < 0.06


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_the_runtime_fuses_every_product(backend):
    for result in rows(network(batch=1), *CALIBRATED, "--backend", backend, "--batch", "1,3"):
        assert result["effective"]["kernels_by_precision"] == {"int8": 3}
        assert result["error"]["rel_l2"] < 0.06
        assert result["warnings"] == [w for w in result["warnings"] if "speed only" not in w]


def test_without_calibration_data_only_speed_is_claimed():
    model = network()
    plain, quantised = rows(model, "--precision", "fp32,int8", "--strict-precision")
    assert warned(quantised, "speed only")
    assert (plain["rank"], quantised["rank"]) == ("best", None)
    assert "--force" in refusal("convert", model, *STRICT, "-o", "out.onnx")
    assert convert(model, *STRICT, "--force")["conversion"]["speed_only"]


def test_a_model_too_small_to_gain_is_left_and_says_so():
    result = row(network(), "--precision", "int8", "--calibration-data", "samples.npy")
    assert result["conversion"]["converted_nodes"] == 0
    assert result["effective"]["precision"] == "fp32"
    assert warned(result, "changed nothing")


def cached_entries():
    return document("cache", "show")["entries"]


def test_what_int8_gains_is_measured_once_for_each_runtime():
    flags = ("--precision", "int8", "--force")
    for _ in range(2):
        convert(network(), *flags)
        assert cached_entries() == 1
    convert(network(), *flags, "--backend", "openvino")
    assert cached_entries() == 2


def test_a_processor_that_is_not_here_gets_every_product_or_follows_its_profile():
    flags = ("--precision", "int8", "--force")
    other = "vnni" if platform.machine() == "aarch64" else "arm"
    convert(network(), *flags, "--instruction-set", other)
    assert "QuantizeLinear" in operators("out.onnx")
    assert cached_entries() == 0

    run("calibrate", "-o", "p.json", "--precision", "int8", "--threads", "1", "--time", "0.1")
    run("cache", "clear")
    convert("model.onnx", *flags, "--instruction-set", other, "--profile", "p.json")
    assert "QuantizeLinear" not in operators("out.onnx")
    assert cached_entries() == 0
    start = ("convert", "model.onnx", "-o", "out.onnx", "--profile")
    assert "`calibrate --backend openvino" in refusal(
        *start, "p.json", *flags, "--backend", "openvino"
    )
    assert "no times of ort's int8" in refusal(*start, "rpi5-4t-ncnn", *flags)
    assert "--precision int8" in refusal(*start, "p.json", "--precision", "fp16")


def test_an_operator_between_convolutions_shows_as_conversions():
    plain, quantised = document(
        "bench", network("Softplus"), *CALIBRATED, "--precision", "fp32", "--time", 0.5
    )["results"][::-1]
    assert plain["precision"] == "fp32"
    convert("model.onnx", *CALIBRATED)
    names = operators("out.onnx")
    assert names[names.index("Softplus") - 1] == "DequantizeLinear"
    # Whether it is slower is the machine's to say. If it is, the row gives the cause.
    if quantised["latency_ms"]["ci_low"] > plain["latency_ms"]["ci_high"]:
        assert quantised["rank"] is None
        assert warned(quantised, "conversions of type or layout")


@pytest.mark.parametrize("kind", ["static", "dynamic"])
@pytest.mark.parametrize(
    ("op", "sample", "weights"),
    [
        ("MatMul", [64], [64, 16]),
        ("Conv", [64, 2, 2], [16, 64, 1, 1]),
        ("Conv", [16, 5, 5], [16, 16, 3, 3]),
        ("Conv", [3, 5, 5], [16, 3, 3, 3]),
    ],
)
def test_the_largest_products_do_not_saturate(op, sample, weights, kind):
    np.save("samples.npy", np.full([2, *sample], 255, np.float32))
    for values in (np.full(weights, 127), np.abs(noise(*weights)) ** 3):
        save([node(op, "x w", "y")], {"x": ["N", *sample]}, weights={"w": values.astype("f")})
        convert("model.onnx", *CALIBRATED, "--int8", kind, "--instruction-set", "avx2")
        feed = {"x": np.load("samples.npy")}
        exact = session("out.onnx", optimised=False).run(None, feed)[0]
        assert rel_l2(session("out.onnx").run(None, feed)[0], exact) < 5e-3
        assert error_of(feed) < 0.03


def test_each_runtime_gets_a_scheme_that_it_takes():
    model = network()
    assert "uint8" in convert(model, *CALIBRATED)["conversion"]["scheme"]
    assert all(zero.dtype == np.uint8 for zero in zero_points("out.onnx"))
    assert (
        "symmetric" in convert(model, *CALIBRATED, "--backend", "tensorrt")["conversion"]["scheme"]
    )
    assert all(zero.dtype == np.int8 and zero == 0 for zero in zero_points("out.onnx"))
    assert TensorProto.INT32 not in [w.data_type for w in onnx.load("out.onnx").graph.initializer]
    assert error_of({"x": noise(5, 3, 8, 8)}) < 0.15


def test_scales_are_finite_and_not_zero():
    nodes = [
        node("Mul", "x zero", "nothing"),
        node("MatMul", "nothing w", "a"),
        node("Log", "nothing", "infinite"),
        node("MatMul", "infinite w", "b"),
        node("MatMul", "x dead", "c"),
    ]
    weights = {"zero": np.float32(0), "w": np.ones((4, 4), "f"), "dead": np.zeros((4, 4), "f")}
    model = save(nodes, {"x": ["N", 4]}, dict.fromkeys("abc"), weights)
    np.save("samples.npy", noise(4, 4))
    report = convert(
        model, *CALIBRATED, "--int8", "static", "--calibration", "percentile", "--force"
    )
    assert [each["node"] for each in report["conversion"]["kept"]] == ["b"]
    for weight in onnx.load("out.onnx").graph.initializer:
        if weight.name.startswith("scale"):
            scales = numpy_helper.to_array(weight)
            assert np.all(np.isfinite(scales) & (scales > 0))


def test_calibration_memory_is_flat():
    nodes = [conv(f"t{i} w", f"t{i + 1}") for i in range(50)]
    save(nodes, {"t0": ["N", 1, 96, 96]}, {"t50": None}, {"w": np.full((1, 1, 3, 3), 1 / 9, "f")})
    np.save("samples.npy", noise(200, 1, 96, 96))
    command = (
        "convert",
        "model.onnx",
        "-o",
        "out.onnx",
        *CALIBRATED,
        "--calibration",
        "percentile",
    )
    few, many = (peak_memory_mb(*command, "--calibration-samples", count) for count in (10, 200))
    # Keeping the activations would take 350 MB more.
    assert many < few + 30


def fragile():
    """Its middle product has an operand with one huge element, which int8 cannot resolve."""
    nodes = [
        node("MatMul", "x w", "first"),
        node("Pad", "first pads huge", "padded"),
        node("MatMul", "padded blind", "middle"),
        node("MatMul", "middle w", "y"),
    ]
    weights = {
        "w": np.linalg.qr(noise(16, 16))[0],
        "blind": np.eye(17, 16, dtype="f"),
        "pads": np.array([0, 0, 0, 1]),
        "huge": np.float32(2000),
    }
    np.save("samples.npy", noise(100, 16))
    return save(nodes, {"x": ["N", 16]}, weights=weights)


def test_max_error_keeps_the_node_that_loses_most():
    assert convert(fragile(), *CALIBRATED, "--force")["rel_l2"] > 0.5
    report = convert("model.onnx", *CALIBRATED, "--max-error", 0.05)
    assert [each["node"] for each in report["conversion"]["kept"]] == ["middle"]
    assert error_of({"x": noise(20, 16)}) < 0.05


def test_max_drop_uses_the_labels():
    model = fragile()
    assert "labels" in refusal("convert", model, *CALIBRATED, "--max-drop", "8%", "-o", "out.onnx")
    np.save("labels.npy", session(model).run(None, {"x": noise(100, 16)})[0].argmax(1))
    report = convert(model, *CALIBRATED, "--max-drop", "8%", "--calibration-labels", "labels.npy")
    assert [each["node"] for each in report["conversion"]["kept"]] == ["middle"]


def test_a_node_can_be_kept_by_name():
    report = convert(fragile(), *CALIBRATED, "--keep-fp32", "middle", "--keep-fp32", "absent")
    assert report["rel_l2"] < 0.05
    assert warned(report, "'absent'")


@pytest.mark.parametrize(
    ("op", "gates", "steps", "attributes"),
    [
        ("LSTM", 4, 5, {"direction": "bidirectional"}),
        ("LSTM", 4, 1, {}),
        ("GRU", 3, 5, {"linear_before_reset": 1}),
        ("GRU", 3, 4, {"direction": "reverse"}),
        ("RNN", 1, 3, {}),
    ],
)
def test_recurrent_layers_become_standard_integer_products(op, gates, steps, attributes):
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = {
        "w": noise(ways, gates * 12, 6) / 3,
        "r": noise(ways, gates * 12, 12) / 4,
        "b": noise(ways, gates * 24) / 4,
    }
    layer = helper.make_node(
        op, ["x", "w", "r", "b", "", "h"], ["y", "last"], hidden_size=12, **attributes
    )
    inputs = {"x": [steps, 2, 6], "h": [ways, 2, 12]}
    save([layer], inputs, {"y": [steps, ways, 2, 12], "last": [ways, 2, 12]}, weights)
    report = convert("model.onnx", "--precision", "int8", "--int8", "dynamic", "--strict-precision")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert op not in operators("out.onnx")
    assert report["conversion"]["flops_share"] > 0.7
    assert 0 < error_of({name: noise(*shape) for name, shape in inputs.items()}) < 0.04


def test_old_operators_keep_their_meaning():
    nodes = [
        node("ImageScaler", "x", "scaled", scale=2.0, bias=[1.0, -1.0]),
        node("Pad", "scaled", "padded", pads=[0, 0, 1, 2, 0, 0, 0, 1], value=0.5),
        node("Upsample", "padded", "large", scales=[1.0, 1.0, 2.0, 2.0], mode="linear"),
        node("Crop", "large", "cropped", border=[1, 2, 0, 3]),
        node("Clip", "cropped", "clipped", min=-1.0),
        node("Conv", "clipped w", "c"),
        node("Slice", "c", "sliced", starts=[1], ends=[4], axes=[3]),
        node("Softmax", "sliced", "soft", axis=2),
        node("Split", "soft", "a b", axis=1, split=[1, 2]),
        node("ReduceSum", "b", "sum", axes=[1]),
        node("Affine", "sum", "y", alpha=3.0, beta=0.1),
    ]
    save(
        nodes, {"x": ["N", 2, 4, 4]}, {"y": None, "a": None}, {"w": noise(3, 2, 1, 1) / 9}, opset=7
    )
    np.save("samples.npy", noise(30, 2, 4, 4))
    assert convert("model.onnx", *CALIBRATED)["conversion"]["converted_nodes"] == 1
    assert error_of({"x": noise(30, 2, 4, 4)}) < 0.02


def test_a_quantised_model_is_not_quantised_again():
    convert(network(), *CALIBRATED, output="int8.onnx")
    assert "already quantised" in refusal("convert", "int8.onnx", *CALIBRATED, "-o", "out.onnx")
    same, other = rows("int8.onnx", *CALIBRATED, "--precision", "fp16", status=3)
    assert warned(same, "already quantised")
    assert (other["status"], "already quantised" in other["reason"]) == ("unsupported", True)


def test_a_dynamic_budget_holds_at_the_batch_that_was_asked_for():
    samples = noise(64, 16)
    samples[::8] *= 300
    np.savez("data.npz", x=samples, labels=(samples @ noise(16, 4)).argmax(1))
    save([node("MatMul", "x w", "y")], {"x": ["N", 16]}, weights={"w": noise(16, 4)})
    flags = (*STRICT, "--calibration-data", "data.npz", "--max-drop", "5%", "--batch")
    counts = [convert("model.onnx", *flags, n)["conversion"]["converted_nodes"] for n in (1, 16)]
    assert counts == [1, 0]


def test_calibration_does_not_alias_with_samples_that_alternate():
    samples = noise(400, 16)
    samples[1::2] *= 50
    np.save("samples.npy", samples)
    save([node("MatMul", "x w", "y")], {"x": ["N", 16]}, weights={"w": noise(16, 4)})
    convert(
        "model.onnx",
        *CALIBRATED,
        "--int8",
        "static",
        "--calibration-samples",
        200,
        "--calibration",
        "minmax",
    )
    assert error_of({"x": samples}) < 0.05


def test_a_kept_operator_is_followed_through_folding():
    report = convert(network(), *CALIBRATED, "--keep-fp32", "MatMul", "--keep-fp32", "sum")
    assert [each["node"] for each in report["conversion"]["kept"]] == ["sum", "product"]


def test_an_input_that_the_calibration_data_lacks_is_named():
    save([node("Add", "x z", "y")], {"x": ["N", 4], "z": ["N", 4]})
    np.savez("data.npz", x=noise(5, 4))
    assert warned(
        convert("model.onnx", *STRICT, "--calibration-data", "data.npz"), "lacks the input 'z'"
    )
