"""An error figure, and a row that is ok, rest on a check that could have failed."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from support import (
    QUICK,
    convert,
    document,
    node,
    noise,
    rel_l2,
    row,
    rows,
    run,
    save,
    session,
    warned,
)

DYNAMIC = ("--precision", "int8", "--int8", "dynamic")


def ints(*numbers):
    return np.array(numbers, np.int64)


def answer(path, **inputs):
    return session(path).run(None, inputs)[0]


def true_fp16(path, **inputs):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(path).run(None, inputs)[0]


def kept(result):
    return {each["node"]: each["reason"] for each in result["conversion"]["kept"]}


def overflows_in_fp32(path="model.onnx"):
    """OpenVINO computes float64 in float32, where this overflows for inputs past 89."""
    nodes = [node("Exp", "x", "e"), node("Log", "e", "y")]
    doubles = (np.float64, ["batch", "length"])
    return save(nodes, {"x": doubles}, {"y": doubles}, path=path)


def save_sets(folder, arrays):
    for number, array in enumerate(arrays):
        Path(f"{folder}/test_data_set_{number}").mkdir(parents=True)
        tensor = numpy_helper.from_array(array, "x")
        onnx.save_tensor(tensor, f"{folder}/test_data_set_{number}/input_0.pb")
    return folder


def test_one_bad_sample_among_many_fails_the_row():
    samples = np.random.default_rng(0).random((2500, 4))
    samples[2400] += 100
    np.savez("samples.npz", x=samples)
    flags = ("--backend", "ort,openvino", "--inputs", "samples.npz", "--batch", 1)
    good, bad = rows(overflows_in_fp32(), *flags, status=3)
    assert good["status"] == "ok"
    assert bad["status"] == "failed"
    assert "openvino computes it wrongly" in bad["reason"]


def two_models(nodes, inputs, of_a, of_b):
    save(nodes, inputs, weights=of_a, path="a.onnx")
    save(nodes, inputs, weights=of_b, path="b.onnx")


def difference(*flags):
    return document("compare", "a.onnx", "b.onnx", *flags, *QUICK)["comparisons"][0]["difference"]


def test_one_wrong_sample_in_a_large_batch_shows_in_full():
    nodes = [node("Max", "x floor", "y")]
    two_models(nodes, {"x": ["N", 32]}, {"floor": np.float32(-9)}, {"floor": np.float32(0)})
    x = np.ones((500, 32), np.float32) + noise(500, 32) / 9
    x[123] *= -1
    np.savez("samples.npz", x=x)
    assert difference("--inputs", "samples.npz") == pytest.approx(1)
    judged = row("b.onnx", "--source", "a.onnx", "--inputs", "samples.npz")
    assert judged["error"]["rel_l2"] == pytest.approx(1)


def test_a_comparison_sees_one_score_beside_a_box():
    scales = np.float32([[600, 600, 600, 600, 1]])
    two_models([node("Mul", "x k", "y")], {"x": [1, 5]}, {"k": scales}, {"k": scales // 2 * 2})
    np.savez("samples.npz", x=np.random.default_rng(0).uniform(0.4, 0.6, (8, 5)).astype("f"))
    assert difference("--inputs", "samples.npz") > 0.9


def test_a_lost_mask_is_not_hidden_by_its_background():
    nodes = [node("Greater", "x bar", "y")]
    for name, bar in (("a", 0.99), ("b", 2)):
        outputs = {"y": (np.bool_, None)}
        save(nodes, {"x": [1, 4096]}, outputs, {"bar": np.float32(bar)}, path=f"{name}.onnx")
    assert difference() == 1


def test_a_bias_alone_is_no_evidence():
    nodes = [node("Sub", "x bar", "s"), node("Relu", "s", "r"), node("Gemm", "r w b", "y")]
    shared = {"bar": np.float32(5), "b": noise(4)}
    two_models(nodes, {"x": [1, 8]}, shared | {"w": noise(8, 4)}, shared | {"w": -noise(8, 4)})
    assert difference() > 1


def test_outputs_in_tiny_units_are_judged_at_their_own_scale():
    w = noise(16, 4) * np.float32(1e-9)
    two_models([node("MatMul", "x w", "y")], {"x": [1, 16]}, {"w": w}, {"w": w * np.float32(0.6)})
    assert row("b.onnx", "--source", "a.onnx")["error"]["rel_l2"] == pytest.approx(0.4, rel=1e-3)


def test_a_code_that_the_model_tests_for_is_tried():
    nodes = [
        node("Equal", "language seven", "is_it"),
        node("MatMul", "x w", "m"),
        node("Add", "m k", "up"),
        node("Sub", "up k", "rare"),
        node("Where", "is_it rare x", "y"),
    ]
    weights = {"seven": np.int64(7), "w": noise(8, 8), "k": np.float32(2000)}
    model = save(nodes, {"x": ["N", 8], "language": (np.int64, ["N", 1])}, weights=weights)
    convert(model, "--precision", "fp16", "--range", "x=0..1")
    inputs = {"x": np.abs(noise(2, 8)), "language": np.full((2, 1), 7)}
    assert rel_l2(true_fp16("out.onnx", **inputs), answer(model, **inputs)) < 0.01


def test_positions_that_are_counted_along_an_open_length_stay_exact():
    nodes = [
        node("CumSum", "mask steps", "places"),
        node("Cast", "places", "p", to=1),
        node("Mul", "rate p", "angle"),
        node("Sin", "angle", "turn"),
        node("Mul", "turn x", "y"),
    ]
    inputs = {"x": [1, "length"], "mask": (np.int64, [1, "length"])}
    model = save(nodes, inputs, weights={"steps": np.int64(1), "rate": np.float32(0.03)})
    assert "angle" in kept(convert(model, "--precision", "fp16"))


def test_a_sum_over_an_open_length_stays_in_fp32():
    nodes = [node("ReduceSum", "x steps", "total"), node("MatMul", "x w", "y")]
    weights = {"steps": ints(1), "w": noise(8, 8)}
    model = save(nodes, {"x": [1, "length", 8]}, {"total": None, "y": None}, weights)
    assert list(kept(convert(model, "--precision", "fp16", "--range", "x=0..1"))) == ["total"]


def test_dynamic_int8_with_an_open_batch_is_right_on_unlike_samples_together():
    model = save([node("MatMul", "x w", "y")], {"x": ["N", 256]}, weights={"w": noise(256, 256)})
    x = noise(32, 256)
    x[5] *= 300
    np.savez("samples.npz", x=x)
    convert(model, *DYNAMIC, "--calibration-data", "samples.npz")
    assert rel_l2(answer("out.onnx", x=x)[0], answer(model, x=x)[0]) < 0.15


def test_samples_of_other_sizes_are_checked_and_counted():
    sets = save_sets("sets", [np.ones((1, 3)), np.ones((1, 3)) / 2, np.full((1, 7), 100.0)])
    flags = ("--backend", "ort,openvino", "--inputs", sets)
    good, bad = rows(overflows_in_fp32(), *flags, status=3)
    assert warned(good, "1 sample of other sizes")
    assert bad["status"] == "failed"


def test_a_comparison_covers_samples_of_every_size():
    save([node("Relu", "x", "y")], {"x": [1, "n"]}, path="a.onnx")
    save([node("Abs", "x", "y")], {"x": [1, "n"]}, path="b.onnx")
    sets = save_sets("sets", [np.float32([[1, 2]]), np.float32([[3, -4, 0]])])
    flags = ("--inputs", sets, "--max-difference", "1%", *QUICK)
    result = document("compare", "a.onnx", "b.onnx", *flags, status=1)
    assert result["comparisons"][0]["difference"] == pytest.approx(4 / 3)


def test_no_gate_passes_on_outputs_that_never_change():
    for name in "ab":
        weights = {"zero": np.float32(0)}
        save([node("Mul", "x zero", "y")], {"x": [1, 4]}, weights=weights, path=f"{name}.onnx")
    run("compare", "a.onnx", "b.onnx", "--max-difference", "1%", *QUICK, status=3)
    result = row("a.onnx")
    assert result["error"] is None
    assert "constant" in result["unchecked"]


def test_a_gate_finds_inputs_that_pass_a_threshold():
    for name, factor in (("a", 1), ("b", 2)):
        nodes = [node("Sub", "x bar", "s"), node("Relu", "s", "r"), node("Mul", "r k", "y")]
        weights = {"bar": np.float32(20), "k": np.float32(factor)}
        save(nodes, {"x": [1, 64]}, weights=weights, path=f"{name}.onnx")
    run("compare", "a.onnx", "b.onnx", "--max-difference", "1%", *QUICK, status=1)


def test_a_model_that_shows_nothing_is_written_only_by_force():
    nodes = [
        node("MatMul", "x w", "m"),
        node("Tanh", "m", "t"),
        node("Reshape", "t flat", "v"),
        node("Greater", "v bar", "keep"),
        node("Compress", "v keep", "y", axis=0),
    ]
    weights = {"w": noise(16, 16), "flat": ints(-1), "bar": np.float32(2)}
    model = save(nodes, {"x": [1, 16]}, weights=weights)
    for command in ("convert", "compile"):
        done = run(command, model, "--precision", "fp16", "-o", "out.onnx", status=3)
        assert "every output was empty" in done.stderr
        assert "--force" in done.stderr
        assert not Path("out.onnx").exists()
    forced = convert(model, "--precision", "fp16", "--force")
    assert forced["rel_l2"] is None
    assert warned(forced, "--force wrote it")


def test_a_head_whose_output_shows_nothing_stays_in_fp32():
    nodes = [
        node("MatMul", "x a", "y"),
        node("MatMul", "x b", "hidden"),
        node("Sigmoid", "hidden", "s"),
        node("Sub", "s two", "below"),
        node("Sqrt", "below", "z"),
    ]
    weights = {"a": noise(16, 8), "b": noise(16, 4), "two": np.float32(2)}
    model = save(nodes, {"x": [1, 16]}, {"y": None, "z": None}, weights)
    reasons = kept(convert(model, "--precision", "fp16"))
    assert "showed nothing" in reasons["hidden"]
    assert "y" not in reasons


def test_a_banned_logit_hides_no_error():
    w = noise(256, 256) / 16
    w[0] = 0
    ban = np.zeros(256, np.float32)
    ban[7] = -1e9
    nodes = [node("MatMul", "x w", "m"), node("Add", "m ban", "y")]
    model = save(nodes, {"x": [1, 256]}, weights={"w": w, "ban": ban})
    x = noise(16, 256)
    x[:, 0] = 3000
    np.savez("samples.npz", x=x)
    convert(model, "--precision", "int8", "--calibration-data", "samples.npz")
    got, want = (answer(path, x=x[:1])[0, 8:] for path in ("out.onnx", model))
    assert rel_l2(got, want) < 0.15


def test_a_budget_holds_on_the_rarest_calibration_sample():
    w = noise(256, 256) / 16
    w[0] = 0
    model = save([node("MatMul", "x w", "y")], {"x": [1, 256]}, weights={"w": w})
    x = noise(300, 256)
    x[211, 0] = 2000
    np.savez("samples.npz", x=x)
    convert(model, *DYNAMIC, "--calibration-data", "samples.npz", "--max-error", "5%")
    assert rel_l2(answer("out.onnx", x=x[211:212]), answer(model, x=x[211:212])) < 0.05


@pytest.mark.parametrize(("name", "peak"), [("image", 255), ("audio", 30000)])
def test_fp16_is_right_on_the_ranges_that_such_inputs_have(name, peak):
    nodes = [
        node("Mul", f"{name} gain", "g"),
        node("Mul", "g g", "power"),
        node("Sqrt", "power", "size"),
        node("MatMul", "size w", "y"),
    ]
    weights = {"gain": np.float32(600 / peak), "w": noise(32, 8) / 32}
    model = save(nodes, {name: [1, 32]}, weights=weights)
    result = convert(model, "--precision", "fp16")
    inputs = {name: np.linspace(0, peak, 32, dtype=np.float32)[None]}
    assert rel_l2(true_fp16("out.onnx", **inputs), answer(model, **inputs)) < 0.01
    assert "y" not in kept(result)
    assert not kept(convert(model, "--precision", "fp16", "--range", f"{name}=0..1"))


def test_fp16_keeps_large_integers_exact():
    nodes = [node("Cast", "frame", "t", to=1), node("Sin", "t", "s"), node("MatMul", "s w", "y")]
    model = save(nodes, {"frame": (np.int64, [1, 8])}, weights={"w": noise(8, 8)})
    convert(model, "--precision", "fp16")
    frame = np.arange(9001, 9009)[None]
    assert rel_l2(true_fp16("out.onnx", frame=frame), answer(model, frame=frame)) < 0.01


def test_fp16_is_right_on_times_that_are_scaled_down():
    nodes = [node("Cast", "seconds", "t", to=1), node("Div", "t day", "d"), node("Sin", "d", "y")]
    model = save(nodes, {"seconds": (np.int64, [1, 8])}, weights={"day": np.float32(13751)})
    convert(model, "--precision", "fp16")
    seconds = np.arange(8)[None] * 3_000_017
    assert rel_l2(true_fp16("out.onnx", seconds=seconds), answer(model, seconds=seconds)) < 0.01


def branching(condition_nodes, inputs, weights):
    def branch(name, nodes):
        return onnx.helper.make_graph(
            nodes, name, [], [onnx.helper.make_tensor_value_info(name, 1, None)]
        )

    usual = branch("usual", [node("MatMul", "x w", "usual")])
    huge = [node("Mul", "x k", "big"), node("Mul", "big big", "huge"), node("Sqrt", "huge", "rare")]
    choice = node("If", "flag", "y", then_branch=usual, else_branch=branch("rare", huge))
    weights |= {"w": noise(8, 8), "k": np.float32(1000)}
    return save([*condition_nodes, choice], {"x": [1, 8], **inputs}, weights=weights)


def test_each_value_of_a_flag_is_checked():
    model = branching([], {"flag": (np.bool_, [])}, {})
    result = convert(model, "--precision", "fp16")
    inputs = {"x": np.ones((1, 8), np.float32), "flag": np.array(False)}
    assert rel_l2(true_fp16("out.onnx", **inputs), answer(model, **inputs)) < 0.01
    assert "no check took its branch" not in kept(result).values()


def test_a_branch_that_no_check_takes_stays_in_fp32():
    test = [node("ReduceMax", "x", "peak", keepdims=0), node("Less", "peak bar", "flag")]
    reasons = kept(convert(branching(test, {}, {"bar": np.float32(6e4)}), "--precision", "fp16"))
    assert reasons["huge"] == "no check took its branch"
    assert "usual" not in reasons


def test_a_model_with_noise_is_checked_with_the_noise_held_still():
    nodes = [
        node("MatMul", "x w", "m"),
        node("RandomNormalLike", "m", "r"),
        node("Add", "m r", "y"),
    ]
    result = convert(
        save(nodes, {"x": [1, 16]}, weights={"w": noise(16, 16)}), "--precision", "fp16"
    )
    assert 0 < result["rel_l2"] < 0.01
    assert np.std(answer("out.onnx", x=np.zeros((1, 16), np.float32))) > 0.3


def test_a_quantised_file_has_an_error_only_against_its_source():
    w = noise(32, 8)
    save([node("MatMul", "x w", "y")], {"x": [1, 32]}, weights={"w": w}, path="source.onnx")
    levels = np.round(w * 2).astype(np.int8)
    nodes = [node("DequantizeLinear", "q step", "w"), node("MatMul", "input w", "logits")]
    weights = {"q": levels, "step": np.float32(0.5)}
    model = save(nodes, {"input": ["batch", 32]}, {"logits": None}, weights)
    x = noise(4, 32)
    np.savez("samples.npz", input=x)

    alone = row(model, "--inputs", "samples.npz")
    assert alone["error"] is None
    assert "--source" in alone["unchecked"]
    judged = row(model, "--inputs", "samples.npz", "--source", "source.onnx")
    worst = max(rel_l2(each @ levels / 2, each @ w) for each in x)
    assert judged["error"]["rel_l2"] == pytest.approx(worst, rel=0.01)


def test_a_quantised_file_agrees_with_its_source_and_not_with_itself():
    w = np.float32([[1, 0], [0, 0.2]])
    save([node("MatMul", "x w", "y")], {"x": ["n", 2]}, weights={"w": w}, path="source.onnx")
    nodes = [node("DequantizeLinear", "q step", "w"), node("MatMul", "x w", "y")]
    model = save(nodes, {"x": ["n", 2]}, weights={"q": w.astype(np.int8), "step": np.float32(1)})
    np.savez("data.npz", x=np.float32([[9, 1], [9, 1], [9, 1], [1, 9]]), labels=[0, 0, 0, 1])

    def agreement(*flags):
        (result,) = document("eval", model, "--data", "data.npz", *flags, *QUICK)["results"]
        return result["accuracy"]["agreement"]

    assert agreement() is None
    assert agreement("--source", "source.onnx") == 0.75


def test_a_budget_is_kept_on_the_back_end_that_was_named():
    nodes = [node("MatMul", "x a", "m"), node("Relu", "m", "r"), node("MatMul", "r b", "y")]
    weights = {"a": noise(128, 128) / 9, "b": noise(128, 128, seed=1) / 9}
    model = save(nodes, {"x": [4, 128]}, weights=weights)
    np.savez("samples.npz", x=noise(32, 128))
    flags = ("--backend", "openvino", "--precision", "int8", "--strict-precision")
    written = convert(model, *flags, "--calibration-data", "samples.npz", "--max-error", "5%")
    assert written["conversion"]["flops_share"] > 0.9
    checks = ("--inputs", "samples.npz", "--source", model, "--threads", 1)
    for limit in ({}, {"ONEDNN_MAX_CPU_ISA": "AVX2"}):
        result = row("out.onnx", "--backend", "openvino", *checks, env=os.environ | limit)
        assert result["error"]["rel_l2"] < 0.05


def test_nothing_is_written_for_a_back_end_that_gets_the_model_wrong():
    nodes = [
        node("Mul", "ids k", "h"),
        node("Mod", "h p", "place"),
        node("Gather", "table place", "e"),
        node("MatMul", "e w", "y"),
    ]
    weights = {
        "k": np.int64(40_000_003_001),
        "p": np.int64(31),
        "table": noise(31, 8),
        "w": noise(8, 8),
    }
    model = save(nodes, {"ids": (np.int64, [1, 8])}, weights=weights)
    flags = ("--backend", "openvino", "--range", "ids=1..30")
    done = run("convert", model, *flags, "--precision", "fp16", "-o", "out.onnx", status=3)
    assert "even with no node converted" in done.stderr
    run("compile", model, *flags, "-o", "out.blob", status=3)
    assert not Path("out.onnx").exists()
    assert not Path("out.blob").exists()
    result = json.loads(run("bench", model, *flags, *QUICK, "--json", "-", status=3).stdout)
    assert result["results"][0]["error"]["rel_l2"] > 0.5
