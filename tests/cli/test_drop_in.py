"""A model that is written takes what the original takes, and gives what it gives."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from support import (
    QUICK,
    build,
    convert,
    document,
    graph,
    node,
    noise,
    operators,
    rel_l2,
    row,
    run,
    save,
    session,
    value,
)

PRECISIONS = {"fp16": ("--precision", "fp16"), "int8": ("--precision", "int8", "--int8", "dynamic")}


def size_of(path):
    return Path(path).stat().st_size


def ints(*numbers):
    return np.array(numbers, np.int64)


def assert_gives_single_runs(model, x, axis=0, **shared):
    singles = [session(model).run(None, {"x": each[None], **shared})[0] for each in x]
    got = session("out.onnx").run(None, {"x": x, **shared})[0]
    assert got == pytest.approx(np.concatenate(singles, axis), abs=1e-4)


def test_a_new_batch_leaves_the_length_open_without_a_loop():
    nodes = [
        node("Reshape", "x heads", "h"),
        node("Softmax", "h", "s"),
        node("Reshape", "s merged", "y"),
    ]
    weights = {"heads": ints(1, -1, 2, 4), "merged": ints(1, -1, 8)}
    model = save(nodes, {"x": [1, "length", 8]}, {"y": [1, "length", 8]}, weights)
    convert(model, "--batch", "dynamic")
    assert "Loop" not in operators("out.onnx")
    for shape in ((1, 5, 8), (3, 11, 8)):
        assert_gives_single_runs(model, noise(*shape))


def test_a_graph_that_takes_no_batch_runs_per_sample_at_any_length():
    nodes = [
        node("Concat", "token x", "c", axis=1),
        node("Transpose", "c", "y", perm=[1, 0, 2]),
        node("Shape", "token", "sizes"),
    ]
    outputs = {"y": ["steps", 1, 4], "sizes": (np.int64, [3])}
    model = save(nodes, {"x": [1, "length", 4]}, outputs, {"token": noise(1, 1, 4)})
    written = convert(model, "--batch", "dynamic")
    assert any("whole graph runs once per sample" in each for each in written["warnings"])
    assert_gives_single_runs(model, noise(3, 6, 4), axis=1)
    assert session("out.onnx").run(["sizes"], {"x": noise(2, 3, 4)})[0].tolist() == [1, 1, 4]
    onnx.checker.check_model("out.onnx")


def test_an_input_that_decides_sizes_stays_an_input():
    inputs = {"x": [1, 10], "k": (np.int64, [1])}
    model = save([node("TopK", "x k", "y places")], inputs, {"y": [1, "k"]})
    convert(model, "--batch", "3")
    assert_gives_single_runs(model, noise(3, 10), k=ints(4))


def test_a_list_of_finds_gets_no_batch():
    nodes = [node("Greater", "x bar", "keep"), node("NonZero", "keep", "y")]
    model = save(nodes, {"x": [1, 6]}, {"y": (np.int64, [2, "n"])}, {"bar": np.float32(2)})
    done = run("convert", model, "--batch", "2", "-o", "out.onnx", status=3)
    assert "depends on the data" in done.stderr
    assert not Path("out.onnx").exists()


def test_a_state_comes_out_as_it_goes_in():
    nodes = [
        node("Reshape", "memory rows", "m"),
        node("Add", "x m", "y"),
        node("Reshape", "y cube", "next_memory"),
    ]
    weights = {"rows": ints(1, 6), "cube": ints(1, 1, 6)}
    outputs = {"y": [1, 6], "next_memory": [1, 1, 6]}
    model = save(nodes, {"x": [1, 6], "memory": [1, 1, 6]}, outputs, weights)
    convert(model, "--batch", "4", "--batch-axis", "memory=1")
    x, memory = noise(4, 6), noise(1, 4, 6)
    after = session("out.onnx").run(["next_memory"], {"x": x, "memory": memory})[0]
    assert after.shape == memory.shape
    assert after == pytest.approx(x + memory)


def test_a_batch_that_shares_a_peak_is_found_out_on_unlike_samples():
    nodes = [
        node("ReduceMax", "x", "peak"),
        node("Max", "peak one", "scale"),
        node("Div", "x scale", "y"),
    ]
    model = save(nodes, {"x": ["batch", 64]}, {"y": ["batch", 64]}, {"one": np.float32(1)})
    convert(model, "--batch", "dynamic")
    assert_gives_single_runs(model, noise(2, 64) * np.float32([[5], [900]]))


def test_an_open_batch_is_checked_at_the_size_that_is_asked_for():
    nodes = [node("Slice", "x zero most zero", "s"), node("Relu", "s", "y")]
    weights = {"zero": ints(0), "most": ints(8)}
    model = save(nodes, {"x": ["batch", 4]}, {"y": ["batch", 4]}, weights)
    assert row(model, "--batch", 8)["effective"]["changes"] == []
    assert row(model, "--batch", 12)["outputs"][0]["shape"] == [12, 4]
    convert(model, "--batch", 12)
    assert_gives_single_runs(model, noise(12, 4))


@pytest.mark.parametrize("flags", [*PRECISIONS.values(), ("--batch", "dynamic")])
def test_an_optional_input_can_still_be_fed(flags):
    nodes = [node("MatMul", "x w", "m"), node("Mul", "m gain", "y")]
    weights = {"w": noise(256, 256) / 16, "gain": np.ones(1, np.float32)}
    model = build(nodes, {"x": [1, 256]}, {"y": [1, 256]}, weights)
    model.graph.input.append(value("gain", ["one_or_each"]))
    onnx.save(model, "model.onnx")
    convert("model.onnx", *flags)
    x = noise(1, 256)
    for given in ({}, {"gain": np.linspace(1, 3, 256, dtype=np.float32)}):
        got, want = (session(p).run(None, {"x": x, **given})[0] for p in ("out.onnx", "model.onnx"))
        assert rel_l2(got, want) < 0.03


def test_data_feeds_an_optional_input_which_stays_optional():
    model = build(
        [node("Add", "x ban", "y")], {"x": ["n", 2]}, weights={"ban": np.zeros((1, 2), "f")}
    )
    model.graph.input.append(value("ban", ["n", 2]))
    onnx.save(model, "model.onnx")
    x = np.float32([[1, 0], [2, 0], [3, 0], [4, 0]])
    np.savez("data.npz", x=x, ban=np.float32([[0, 0], [-9, 0]] * 2), labels=[0, 1] * 2)
    (result,) = document("eval", "model.onnx", "--data", "data.npz", *QUICK)["results"]
    assert result["accuracy"]["top1"] == 1
    convert("model.onnx", "--precision", "fp16", "--batch", 4, "--calibration-data", "data.npz")
    assert session("out.onnx").run(None, {"x": x})[0] == pytest.approx(x)


@pytest.mark.parametrize("batch", [3, "dynamic"])
def test_an_optional_state_gets_a_batch_and_keeps_its_default(batch):
    nodes = [node("Concat", "x h", "both", axis=1), node("MatMul", "both w", "h_next")]
    weights = {"h": noise(1, 4), "w": noise(8, 4)}
    model = build(nodes, {"x": [1, 4]}, {"h_next": [1, 4]}, weights)
    model.graph.input.append(value("h", [1, 4]))
    onnx.save(model, "model.onnx")
    convert("model.onnx", "--batch", batch)
    x, h = noise(3, 4), noise(3, 4, seed=1)
    assert_gives_single_runs("model.onnx", x)
    (got,) = session("out.onnx").run(None, {"x": x, "h": h})
    assert got == pytest.approx(np.hstack([x, h]) @ weights["w"], abs=1e-5)


def test_an_optional_flag_still_chooses_its_branch_in_a_batch():
    branches = {
        f"{side}_branch": graph([node(op, "x", "r")], {}, {"r": [1, 4]})
        for side, op in (("then", "Neg"), ("else", "Relu"))
    }
    model = build(
        [node("If", "flag", "y", **branches)],
        {"x": [1, 4]},
        {"y": [1, 4]},
        {"flag": np.array(False)},
    )
    model.graph.input.append(value("flag", (np.bool_, [])))
    onnx.save(model, "model.onnx")
    convert("model.onnx", "--batch", 3)
    assert_gives_single_runs("model.onnx", noise(3, 4))
    assert_gives_single_runs("model.onnx", noise(3, 4), flag=np.array(True))


def test_a_node_runs_per_sample_in_an_old_opset():
    nodes = [node("MeanVarianceNormalization", "x", "y", axes=[0, 1])]
    model = save(nodes, {"x": [1, 6]}, {"y": [1, 6]}, opset=9, ir_version=5)
    convert(model, "--batch", 3)
    assert_gives_single_runs(model, noise(3, 6))


def tied_embedding():
    nodes = [
        node("Gather", "table ids", "e"),
        node("Transpose", "table", "head"),
        node("MatMul", "e head", "y"),
    ]
    return nodes, {"ids": (np.int64, [1, 16])}, {"table": noise(1000, 256) / 16}


def layers_with_one_matrix():
    nodes = [
        node("Identity", "w", "alias"),
        node("MatMul", "x w", "a"),
        node("Mul", "a k", "b"),
        node("Tanh", "b", "t"),
        node("MatMul", "t alias", "y"),
    ]
    return nodes, {"x": [16, 256]}, {"w": noise(256, 256) / 16, "k": noise(256) / 100}


@pytest.mark.parametrize("make", [tied_embedding, layers_with_one_matrix])
@pytest.mark.parametrize(("precision", "share"), [("fp16", 0.55), ("int8", 0.3)])
def test_a_shared_weight_is_stored_once(make, precision, share):
    nodes, inputs, weights = make()
    model = save(nodes, inputs, weights=weights)
    assert convert(model, *PRECISIONS[precision])["conversion"]["flops_share"] > 0.9
    assert size_of("out.onnx") < share * size_of(model)


def test_an_artifact_stores_a_tied_table_once():
    nodes, inputs, weights = tied_embedding()
    run("compile", save(nodes, inputs, weights=weights), "-o", "out.onnx")
    assert size_of("out.onnx") < 1.05 * size_of("model.onnx")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_shared_weight_with_one_reader_in_fp32_is_stored_once(precision):
    nodes, inputs, weights = layers_with_one_matrix()
    model = save(nodes, inputs, weights=weights)
    written = convert(model, *PRECISIONS[precision], "--keep-fp32", "y")
    assert written["conversion"]["flops_share"] > 0.4
    assert size_of("out.onnx") < 1.05 * size_of(model)


def test_a_file_over_its_limit_is_written_only_by_force():
    w = noise(256, 256) / 16
    w[0] = 0
    model = save([node("MatMul", "x w", "y")], {"x": [1, 256]}, weights={"w": w})
    x = noise(8, 256)
    x[:, 0] = 5000
    np.savez("samples.npz", x=x)
    flags = ("--precision", "int8", "--calibration-data", "samples.npz", "--strict-precision")
    done = run("convert", model, *flags, "-o", "out.onnx", status=3)
    assert "misses its error limit" in done.stderr
    assert not Path("out.onnx").exists()
    assert convert(model, *flags, "--force")["rel_l2"] > 0.5


def test_an_artifact_says_which_sizes_it_fixed():
    model = save([node("Relu", "x", "y")], {"x": [1, "length"]})
    done = run("compile", model, "--dim", "length=12", "-o", "out.onnx")
    assert "input 'x' is fixed at 1x12" in done.stdout
    assert "fixed" not in run("compile", model, "-o", "out.onnx").stdout
    assert session("out.onnx").run(None, {"x": noise(1, 5)})[0].shape == (1, 5)


def test_fixed_sizes_that_stop_the_optimiser_are_refused():
    """The branch that is not taken suits only a length of 1, which folding its shape reveals."""
    sizes = [node("Shape", "x", "s"), node("Abs", "s", "t"), node("Reshape", "x t", "r")]
    squeezing = graph([*sizes, node("Squeeze", "r last", "a")], {}, {"a": None})
    summing = graph([node("ReduceSum", "x last", "b", keepdims=0)], {}, {"b": None})
    choice = node("If", "single", "y", then_branch=squeezing, else_branch=summing)
    inputs = {"x": [1, "length"], "single": (np.bool_, [])}
    model = save([choice], inputs, weights={"last": ints(1)})
    flags = ["--dim", "length=4", "--value", "single=0", "-o", "out.onnx"]
    assert "cannot optimise the new model" in run("convert", model, *flags, status=3).stderr
    assert not Path("out.onnx").exists()
    assert "cannot optimise" in run("convert", model, *flags, "--force").stderr
