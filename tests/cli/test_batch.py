"""The batch rewrite. These tests hold what `convert` writes to single runs of their own."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import (
    SHARED,
    build,
    graph,
    needs_shared,
    node,
    noise,
    row,
    rows,
    run,
    save,
    session,
    value,
    warned,
)


def case(nodes, inputs, outputs=None, opset=17, **weights):
    return build(nodes, inputs, outputs, weights, opset)


def stale_value_info():
    model = case(
        [node("Relu", "x", "r"), node("Reshape", "r to", "y")], {"x": [1, 2, 2]}, to=[1, 4]
    )
    model.graph.value_info.append(value("r", [1, 2, 2]))
    return model


def shape_test():
    """An If on a shape, as PyTorch exports a squeeze."""
    branches = {
        "then_branch": graph([node("Squeeze", "x last", "t")], {}, {"t": None}),
        "else_branch": graph([node("Identity", "x", "e")], {}, {"e": None}),
    }
    nodes = [
        node("Shape", "x", "size", start=-1),
        node("Equal", "size one", "c"),
        node("If", "c", "y", **branches),
    ]
    return case(nodes, {"x": [1, 3, 1]}, last=[-1], one=[1])


IMAGE = {"x": [1, 2, 2, 2]}
TARGET = helper.make_node("Constant", [], ["to"], value=numpy_helper.from_array(np.array([1, 8])))
FLATTEN = [node("Reshape", "x to", "flat"), node("MatMul", "flat w", "y")]

# Exporters write the batch of 1 into the graph too, so changing the inputs' shapes is not enough.
TRACED = {
    "constant target": case(FLATTEN, IMAGE, to=[1, 8], w=noise(8, 3)),
    "open target": case(FLATTEN, IMAGE, to=[1, -1, 4], w=noise(4, 3)),
    "target in a node": case([TARGET, *FLATTEN], IMAGE, w=noise(8, 3)),
    "shared target": case(
        [node("Reshape", "x to", "a"), node("Reshape", "w to", "b"), node("Add", "a b", "y")],
        IMAGE,
        to=[1, 8],
        w=noise(2, 4),
    ),
    "squeezed batch": case(
        [
            node("Squeeze", "x zero", "s"),
            node("Softmax", "s", "p", axis=0),
            node("MatMul", "p w", "y"),
        ],
        {"x": [1, 8]},
        zero=[0],
        w=noise(8, 3),
    ),
    "stale value_info": stale_value_info(),
    "softmax over all": case(
        [node("Reshape", "x to", "f"), node("Softmax", "f", "y")], IMAGE, to=[1, -1]
    ),
    "old softmax": case([node("Softmax", "x", "y", axis=0)], IMAGE, opset=7),
    "flatten on axis 0": case(
        [node("Flatten", "x", "f", axis=0), node("Softmax", "f", "y")], IMAGE
    ),
    "resize to sizes": case([node("Resize", "x   to", "y")], IMAGE, to=[1, 2, 4, 4]),
    "slice of the batch": case([node("Slice", "x a b", "y")], IMAGE, a=[0, 1], b=[1, 2]),
    "old slice": case([node("Slice", "x", "y", starts=[0, 1], ends=[1, 2])], IMAGE, opset=9),
    "class token": case(
        [node("Expand", "token to", "t"), node("Concat", "t x", "y", axis=1)],
        {"x": [1, 3, 4]},
        token=noise(4),
        to=[1, 1, 4],
    ),
    "expanded batch": case([node("Expand", "x to", "y")], {"x": [1, 4]}, to=[3, 4]),
    "stack on the batch": case(
        [node("Neg", "x", "n"), node("Concat", "x n", "y", axis=0)], {"x": [1, 4]}
    ),
    "broadcast on the batch": case([node("Add", "x w", "y")], {"x": [1, 4]}, w=noise(3, 1)),
    "whole reduction": case(
        [node("ReduceMax", "x", "m", keepdims=0), node("Div", "x m", "y")], IMAGE
    ),
    "first row": case([node("Gather", "x zero", "g"), node("Transpose", "g", "y")], IMAGE, zero=0),
    "pad and tile": case(
        [node("Pad", "x pads", "p"), node("Tile", "p times", "y")],
        {"x": [1, 3]},
        pads=[1, 1, 0, 0],
        times=[2, 2],
    ),
    "scatter": case([node("ScatterND", "x at z", "y")], {"x": [1, 3], "z": [1]}, at=[[0, 1]]),
    "transposed gemm": case([node("Gemm", "w x", "y", transB=1)], {"x": [1, 4]}, w=noise(3, 4)),
    "einsum": case(
        [node("Einsum", "x w", "y", equation="...ij,jk->...ki")], {"x": [1, 2, 3]}, w=noise(3, 4)
    ),
    "recurrent state": case(
        [
            node("Transpose", "x", "steps", perm=[1, 0, 2]),
            node("LSTM", "steps w r   h c", "all y", hidden_size=2),
        ],
        {"x": [1, 5, 3], "h": [1, 1, 2]},
        w=noise(1, 8, 3),
        r=noise(1, 8, 2),
        c=noise(1, 1, 2),
    ),
    "folded attention": case(
        [
            node("Transpose", "x", "steps", perm=[1, 0, 2]),
            node("Reshape", "steps heads", "split"),
            node("Transpose", "split", "q", perm=[1, 0, 2]),
            node("Transpose", "split", "k", perm=[1, 2, 0]),
            node("MatMul", "q k", "scores"),
            node("Add", "scores bias", "biased"),
            node("Softmax", "biased", "p"),
            node("MatMul", "p q", "mixed"),
            node("Transpose", "mixed", "back", perm=[1, 0, 2]),
            node("Reshape", "back rows", "flat"),
            node("Gemm", "flat w", "y"),
        ],
        {"x": [1, 5, 6]},
        heads=[5, 2, 3],
        bias=noise(2, 5, 5),
        rows=[5, 6],
        w=noise(6, 6),
    ),
    "shape test": shape_test(),
    "computed padding": case(
        [node("CumSum", "steps zero", "pads"), node("Pad", "x pads", "y")],
        {"x": [1, 3]},
        steps=[0, 1, -1, 2],
        zero=0,
    ),
    "unknown operator": case(
        [node("Normalizer", "x", "y", domain="ai.onnx.ml", norm="L2")], {"x": [1, 4]}
    ),
}

BRANCHES = {
    "then_branch": graph([node("Neg", "x", "t")], {}, {"t": None}),
    "else_branch": graph([node("Exp", "x", "e")], {}, {"e": None}),
}
PER_SAMPLE = {
    "If node 'culprit'": case(
        [
            node("ReduceSum", "x", "s"),
            node("Greater", "s limit", "c"),
            node("If", "c", "y", name="culprit", **BRANCHES),
        ],
        {"x": [1, 4]},
        limit=np.float32(1),
    ),
    "NonZero node 'culprit'": case(
        [node("Greater", "x limit", "c"), node("NonZero", "c", "y", name="culprit")],
        {"x": [1, 16]},
        {"y": (np.int64, None)},
        limit=np.float32(0.5),
    ),
    # Assumed at first to keep its first axis apart; the check shows that it does not.
    "EyeLike node 'culprit'": case(
        [node("EyeLike", "x", "e", name="culprit"), node("Mul", "x e", "y")], {"x": [1, 4]}
    ),
}


TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int64)": np.int64}


def check_against_single_runs(original, converted, batch):
    single, batched = session(original), session(converted)
    random = np.random.default_rng(1)
    samples = [
        {
            each.name: random.uniform(0, 2, each.shape).astype(TYPES[each.type])
            for each in single.get_inputs()
        }
        for _ in range(batch)
    ]
    feed = {}
    for old, new in zip(single.get_inputs(), batched.get_inputs(), strict=True):
        axis = [a == b for a, b in zip(old.shape, new.shape, strict=True)].index(False)
        feed[old.name] = np.concatenate([sample[old.name] for sample in samples], axis)
    wanted = zip(*(single.run(None, sample) for sample in samples), strict=True)
    for got, want in zip(batched.run(None, feed), wanted, strict=True):
        if got.ndim == want[0].ndim:
            joined = np.concatenate(want, np.flatnonzero(np.subtract(got.shape, want[0].shape))[0])
        else:
            joined = np.concatenate([each.ravel() for each in want]).reshape(got.shape)
        np.testing.assert_allclose(got, joined, rtol=2e-3, atol=2e-3 * np.abs(joined).max())


@pytest.mark.parametrize("batch", [3, "dynamic"])
@pytest.mark.parametrize("name", [*TRACED, *PER_SAMPLE])
def test_a_batch_equals_single_runs(name, batch):
    onnx.save((TRACED | PER_SAMPLE)[name], "model.onnx")
    # A list of finds is joined only by force.
    force = ["--force"] if "NonZero" in name else []
    warnings = run("convert", "model.onnx", "--batch", batch, *force, "-o", "out.onnx").stderr
    assert (
        ("once per sample" in warnings and name in warnings) if name in PER_SAMPLE else not warnings
    )
    onnx.checker.check_model("out.onnx", full_check=True)
    check_against_single_runs("model.onnx", "out.onnx", 3)


def test_a_row_says_that_its_model_was_rewritten_and_what_runs_per_sample():
    onnx.save(PER_SAMPLE["If node 'culprit'"], "model.onnx")
    own, rewritten = rows("model.onnx", "--batch", "1,20")
    assert own["effective"]["changes"] == []
    assert "batch rewritten from 1" in rewritten["effective"]["changes"][0]
    assert warned(rewritten, "1 node runs once per sample")
    assert rewritten["error"]["rel_l2"] < 1e-5


@pytest.mark.parametrize("batch", [1, 6])
def test_a_batch_above_one_can_shrink_and_grow(batch):
    nodes = [
        node("Concat", "token x", "long", axis=1),
        node("Reshape", "long to", "rows"),
        node("MatMul", "rows w", "y"),
    ]
    weights = {"token": np.ones((4, 1, 2), np.float32), "to": [16, 2], "w": noise(2, 2)}
    run(
        "convert",
        save(nodes, {"x": [4, 3, 2]}, weights=weights),
        "--batch",
        batch,
        "-o",
        "out.onnx",
    )
    x = noise(batch, 3, 2)
    wanted = np.concatenate([np.ones((batch, 1, 2)), x], 1).reshape(-1, 2) @ weights["w"]
    np.testing.assert_allclose(session("out.onnx").run(None, {"x": x})[0], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("nodes", "indices"),
    [
        ([node("Flatten", "x", "flat", axis=2), node("Gather", "flat at", "y")], [[2, 0], [5, 3]]),
        ([node("GatherND", "x at", "y")], [[[0, 2], [0, 0]], [[1, 2], [1, 0]]]),
    ],
)
def test_constant_indices_that_span_a_batch_of_two(nodes, indices):
    run(
        "convert",
        save(nodes, {"x": [2, 3]}, weights={"at": indices}),
        "--batch",
        5,
        "-o",
        "out.onnx",
    )
    x = noise(5, 3)
    assert (
        session("out.onnx").run(None, {"x": x})[0].reshape(5, 2).tolist() == x[:, [2, 0]].tolist()
    )


def test_outputs_that_hide_a_mix_up_do_not_pass_the_check():
    nodes = [node("EyeLike", "x", "e", name="culprit"), node("Mul", "e tiny", "y")]
    model = save(nodes, {"x": [1, 4]}, weights={"tiny": np.float32(1e-12)})
    assert "node 'culprit'" in run("convert", model, "--batch", 2, "-o", "out.onnx").stderr


@pytest.mark.parametrize(
    ("culprit", "shape"),
    [
        (node("Softmax", "x", "y", name="culprit", axis=0), [4, 3]),
        (node("RandomUniformLike", "x", "y", name="culprit"), [1, 3]),
    ],
)
def test_what_cannot_be_batched_is_refused_by_node(culprit, shape):
    model = save([culprit], {"x": shape})
    result = row(model, "--batch", 2, status=3)
    assert result["status"] == "unsupported"
    assert "node 'culprit'" in result["reason"]
    assert (
        "node 'culprit'" in run("convert", model, "--batch", 2, "-o", "out.onnx", status=3).stderr
    )
    assert not Path("out.onnx").exists()


def test_an_open_batch_that_the_graph_holds_at_one_is_rewritten():
    onnx.save(case(FLATTEN, {"x": ["N", 2, 2, 2]}, to=[1, 8], w=noise(8, 3)), "model.onnx")
    assert "batch rewritten" in row("model.onnx", "--batch", 4)["effective"]["changes"][0]


def test_an_open_batch_that_mixes_samples_is_rewritten_unless_the_user_feeds_it_so():
    onnx.save(
        case(
            [node("Reshape", "x to", "f"), node("Softmax", "f", "y")], {"x": ["N", 4]}, to=[1, -1]
        ),
        "model.onnx",
    )
    assert warned(
        row("model.onnx", "--shape", "x=4x4"), "mixes its samples in a batch, and is used as it is"
    )
    assert (
        "so it was rewritten" in run("convert", "model.onnx", "--batch", 4, "-o", "out.onnx").stderr
    )
    np.testing.assert_allclose(
        session("out.onnx").run(None, {"x": noise(4, 4)})[0].sum(1), [1] * 4, 1e-5
    )


@pytest.mark.parametrize("op", ["Squeeze", "RandomNormalLike"])
def test_an_open_batch_that_only_looks_mixed_runs_as_it_is(op):
    result = row(save([node(op, "x", "y")], {"x": ["N", 4]}), "--batch", 4)
    assert not warned(result, "mixes")
    assert result["effective"]["changes"] == []
    assert (result["error"] is None) == (op == "RandomNormalLike")


def test_scales_that_a_batch_shares_are_no_reason_to_rewrite():
    model = save(
        [node("DynamicQuantizeLinear", "x", "y scale zero")],
        {"x": ["N", 2]},
        {"y": (np.uint8, None)},
    )
    assert row(model, "--batch", 4)["effective"]["changes"] == []


def mean_of_first(count_shape):
    nodes = [
        node("Reshape", "n one", "end"),
        node("Slice", "x zero end one", "part"),
        node("Size", "part", "size"),
        node("Cast", "size", "count", to=onnx.TensorProto.FLOAT),
        node("ReduceSum", "part one", "sum"),
        node("Div", "sum count", "y"),
    ]
    return save(
        nodes, {"x": [1, 8], "n": (np.int64, count_shape)}, {"y": [1, 1]}, {"zero": [0], "one": [1]}
    )


def test_a_shared_input_that_decides_shapes_becomes_a_constant():
    done = run("convert", mean_of_first([]), "--batch", 2, "--value", "n=3", "-o", "out.onnx")
    assert "'n' decides shapes" in done.stderr
    x = noise(2, 8)
    np.testing.assert_allclose(
        session("out.onnx").run(None, {"x": x})[0][:, 0], x[:, :3].mean(1), 1e-5
    )


def test_a_batched_input_that_decides_shapes_is_never_baked_in():
    run("convert", mean_of_first([1, 1]), "--batch", 2, "--value", "n=3", "-o", "out.onnx")
    x = noise(2, 8)
    (y,) = session("out.onnx").run(None, {"x": x, "n": np.array([[2], [5]])})
    np.testing.assert_allclose(y[:, 0], [x[0, :2].mean(), x[1, :5].mean()], 1e-5)


def test_convert_corrects_a_stale_output_and_fixes_given_sizes():
    model = save([node("Relu", "x", "y")], {"x": ["N", "width"]}, {"y": [1, "width"]})
    run("convert", model, "--batch", 4, "--dim", "width=7", "-o", "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert session("out.onnx").get_inputs()[0].shape == [4, 7]


def test_convert_fixes_an_open_batch_and_leaves_other_sizes_open():
    model = save([node("Relu", "x", "y")], {"x": ["N", "width"]}, {"y": ["N", "width"]})
    run("convert", model, "--batch", 8, "-o", "out.onnx")
    converted = session("out.onnx")
    assert converted.get_inputs()[0].shape == converted.get_outputs()[0].shape == [8, "width"]


def test_a_flag_names_the_batch_axis():
    model = save([node("Add", "x shared", "y")], {"x": [5, 3, 1], "shared": [1, 3, 1]})
    result = row(model, "--batch", 4, "--batch-axis", "x=2", "--batch-axis", "shared=none")
    assert [each["shape"] for each in result["inputs"]] == [[5, 3, 4], [1, 3, 1]]


def test_a_batch_that_does_not_fit_in_memory_fails_its_own_row():
    nodes = [
        node("Expand", "x wide", "big"),
        node("Exp", "big", "e"),
        node("ReduceMax", "e", "y", axes=[1]),
    ]
    model = save(nodes, {"x": ["N", 1]}, weights={"wide": [1, 1 << 18]})
    small, large = rows(model, "--batch", "2,1024", "--max-memory", "300M", status=3)
    assert small["status"] == "ok"
    assert "out of memory" in large["reason"]
    assert "inputs alone" in row("zoo:mobilenet_v2", "--batch", 1 << 20, status=3)["reason"]


FIXED = [
    "dtln_1",
    "gtcrn_stream",
    "mnist_dynamo_external/mnist",
    "ncf_recommender",
    "rl_go1_policy_tf2onnx",
    "shufflenet_v2_int8_qoperator",
    "squeezenet_fp16",
    "ultraface_rfb320",
    "yolox_nano",
]


@needs_shared
@pytest.mark.parametrize("name", FIXED)
def test_real_fixed_batch_models_need_no_per_sample_node(name):
    original = SHARED / "models" / f"{name}.onnx"
    assert "per sample" not in run("convert", original, "--batch", 4, "-o", "out.onnx").stderr
    check_against_single_runs(original, "out.onnx", 4)


@needs_shared
def test_real_models_run_with_no_flags():
    results = rows(*sorted((SHARED / "models").rglob("*.onnx")), status=3)
    (refused,) = [each for each in results if each["status"] != "ok"]
    assert "DecodeImage" in refused["reason"]
    assert "--op-library" in refused["reason"]
