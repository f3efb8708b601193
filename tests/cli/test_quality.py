"""Quality without labels, against the same figures from NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest

import infermeter
from support import document, node, noise, refusal, row, run, save, session, warned

ONE = ("--threads", "1")


def dense(path, weight, output="y", last=None):
    nodes = [node("MatMul", "x w", "z"), node(last or "Identity", "z", output)]
    inputs = {"x": ["N", weight.shape[0]]}
    return save(nodes, inputs, {output: ["N", weight.shape[1]]}, {"w": weight}, path=path)


def pair(classes, **options):
    """An original, and a file whose weights are a little off."""
    weight = noise(24, classes)
    dense("a.onnx", weight, **options)
    dense("b.onnx", weight + 0.1 * noise(24, classes, seed=1), **options)
    np.savez("x.npz", x=noise(101, 24))
    return [session(name).run(None, {"x": noise(101, 24)})[0] for name in ("a.onnx", "b.onnx")]


def judged(*flags):
    return row("b.onnx", "--source", "a.onnx", "--inputs", "x.npz", *ONE, *flags)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def softmax(logits):
    raised = np.exp(logits.astype(np.float64) - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


@pytest.mark.parametrize("last", [None, "Softmax", "LogSoftmax"])
@pytest.mark.parametrize("batch", [1, 8])
def test_scores_get_the_figures_of_numpy_at_any_batch(last, batch):
    want, got = pair(10, last=last)
    p, q = (np.maximum(each, 1e-12) if last == "Softmax" else softmax(each) for each in (want, got))
    error = judged("--batch", batch)["error"]
    assert error["cosine"] == pytest.approx((unit(want) * unit(got)).sum(1).min(), abs=1e-5)
    assert error["agreement"] == pytest.approx((want.argmax(1) == got.argmax(1)).mean())
    assert error["agreement"] < 1
    assert error["kl"] == pytest.approx((p * np.log(p / q)).sum(1).mean(), rel=1e-3)
    assert (error["neighbours"], error["boxes"]) == (None, None)


def test_embeddings_get_neighbours_and_no_top_choice():
    def nearest(vectors):
        similar = unit(vectors) @ unit(vectors).T
        np.fill_diagonal(similar, -np.inf)
        return [set(each) for each in np.argsort(-similar)[:, :10]]

    want, got = pair(32, output="embedding")
    kept = np.mean([len(a & b) / 10 for a, b in zip(nearest(want), nearest(got), strict=True)])
    error = judged("--batch", "8")["error"]
    assert error["neighbours"] == pytest.approx(kept, abs=0.002)
    assert kept < 0.99
    assert (error["agreement"], error["kl"]) == (None, None)


def test_padding_does_not_count():
    table = noise(50, 16)
    other = table.copy()
    other[0] *= 0.5
    other[1] += 0.05
    ids = (np.int64, ["N", "S"])
    for path, weight in (("a.onnx", table), ("b.onnx", other)):
        inputs = {"ids": ids, "attention_mask": ids}
        outputs = {"hidden": ["N", "S", 16]}
        save([node("Gather", "w ids", "hidden")], inputs, outputs, {"w": weight}, path=path)
    tokens = np.array([[1, 2, 0, 0, 0], [3, 4, 5, 6, 0]])
    np.savez("x.npz", ids=tokens, attention_mask=(tokens > 0).astype(np.int64))
    cosine = unit(table[1:3].ravel()) @ unit(other[1:3].ravel())
    assert judged()["error"]["cosine"] == pytest.approx(cosine, abs=1e-6)


def test_a_box_is_kept_if_it_stays_confident_and_near():
    # The second repeats the first, the third moves away, and the fourth loses its confidence.
    boxes = np.array(
        [[0, 0, 9, 9], [0, 0, 9, 10], [20, 20, 22, 22], [40, 40, 60, 60], [70, 70, 90, 90]]
    )
    scores = np.array([0.9, 0.8, 0.9, 0.55, 0.9])
    moves = np.array([0.5, 0.5, 1.5, 0, 0])[:, None]
    for path, moved, lost in (("a.onnx", 0, 0), ("b.onnx", moves, np.eye(5)[3] / 10)):
        weights = {"d": np.float32(moved), "e": np.float32(lost)}
        nodes = [node("Add", "x d", "boxes"), node("Sub", "s e", "scores")]
        save(
            nodes,
            {"x": [1, 5, 4], "s": [1, 5]},
            {"boxes": None, "scores": None},
            weights,
            path=path,
        )
    np.savez("x.npz", x=np.float32([boxes]), s=np.float32([scores]))
    result = judged("--min-boxes", "90%")
    assert result["error"]["boxes"] == 0.5
    assert warned(result, "its boxes is 0.5, and --min-boxes is 0.9")


def test_a_row_outside_its_budget_is_flagged_and_the_result_keeps_that():
    pair(10)
    assert not warned(judged("--min-cosine", "0.9"), "cosine")
    flags = ("--source", "a.onnx", "--inputs", "x.npz", *ONE, "--iterations", "5")
    done = run("bench", "b.onnx", *flags, "--min-cosine", "0.9999", "--json", "r.json")
    assert "--min-cosine is 0.9999" in " ".join(done.stdout.split())
    assert run("report", "r.json").stdout == done.stdout
    assert warned(judged("--min-boxes", "50%"), "--min-boxes cannot be checked")


def test_a_budget_takes_the_place_of_the_usual_limit_for_int8_alone():
    two_heads()
    flags = (
        "model.onnx",
        "--calibration-data",
        "x.npz",
        "--strict-precision",
        "--min-cosine",
        "0.99",
    )
    assert row(*flags, "--precision", "int8")["error_limit"] == 10
    assert row(*flags, "--precision", "fp16")["error_limit"] == 0.01


@pytest.mark.parametrize(("classes", "last"), [(1, "Sigmoid"), (1, "HardSigmoid"), (6, "Sigmoid")])
def test_chances_that_are_decided_one_by_one_agree_on_their_side_of_a_half(classes, last):
    want, got = pair(classes, last=last, output="prob")
    same = ((want > 0.5) == (got > 0.5)).all(1) & (want.argmax(1) == got.argmax(1))
    if last == "HardSigmoid":
        same &= ((want > 0) == (got > 0)).all(1)
    assert judged()["error"]["agreement"] == pytest.approx(same.mean())
    assert same.mean() < 1


def test_scores_in_eight_bits_count():
    weight = noise(24, 10)
    for path, own in (("a.onnx", weight), ("b.onnx", weight + 0.3 * noise(24, 10, seed=1))):
        nodes = [node("MatMul", "x w", "z"), node("Cast", "z", "logits", to=3)]
        save(nodes, {"x": ["N", 24]}, {"logits": (np.int8, ["N", 10])}, {"w": 4 * own}, path=path)
    np.savez("x.npz", x=noise(101, 24))
    want, got = (session(name).run(None, {"x": noise(101, 24)})[0] for name in ("a.onnx", "b.onnx"))
    error = judged()["error"]
    assert error["agreement"] == pytest.approx((want.argmax(1) == got.argmax(1)).mean())
    assert error["cosine"] < 0.99
    assert error["kl"] is None


def test_one_box_may_have_a_scalar_score():
    nodes = [node("Abs", "x", "box"), node("ReduceMax", "s", "score", keepdims=0)]
    model = save(nodes, {"x": [1, 4], "s": [1, 1]}, {"box": None, "score": None})
    np.savez("x.npz", x=np.float32([[0, 0, 5, 5]]), s=np.float32([[0.9]]))
    assert row(model, "--inputs", "x.npz")["error"]["boxes"] == 1


def test_a_list_of_boxes_may_change_its_length_under_a_budget_on_them():
    for path, least in (("a.onnx", 0.5), ("b.onnx", 0.65)):
        nodes = [
            node("NonMaxSuppression", "x s most overlap least", "picked"),
            node("Gather", "picked last", "places", axis=1),
            node("Gather", "x places", "found", axis=1),
        ]
        weights = {
            "most": [9],
            "overlap": np.float32([0.5]),
            "least": np.float32([least]),
            "last": 2,
        }
        save(nodes, {"x": [1, 4, 4], "s": [1, 1, 4]}, {"found": None}, weights, path=path)
    boxes = np.float32([[[at, at, at + 5, at + 5] for at in (1, 10, 20, 30)]])
    np.savez("x.npz", x=boxes, s=np.float32([[[0.9, 0.8, 0.7, 0.6]]]))
    result = judged("--min-boxes", "70%")
    assert (result["error"]["boxes"], result["error"]["rel_l2"]) == (0.75, 0)


def two_heads():
    """One weight of the second head's is so large that int8 loses the rest."""
    spiked = noise(64, 64, seed=1)
    spiked[0] = 400
    nodes = [node("MatMul", "x u", "sound"), node("MatMul", "x v", "spiked")]
    outputs = {"sound": ["N", 64], "spiked": ["N", 64]}
    save(nodes, {"x": ["N", 64]}, outputs, {"u": noise(64, 64), "v": spiked})
    samples = noise(60, 64)
    samples[:, 0] = 0
    np.savez("x.npz", x=samples)
    return samples


INT8 = (
    "--precision",
    "int8",
    "--strict-precision",
    "--calibration-data",
    "x.npz",
    "-o",
    "out.onnx",
)


@pytest.mark.parametrize(
    "budget", [("--min-cosine", "0.99"), ("--min-agreement", "85%"), ("--max-kl", "0.1")]
)
def test_a_conversion_keeps_nodes_in_fp32_to_meet_a_budget(budget):
    samples = two_heads()
    written = document("convert", "model.onnx", *INT8, *budget)
    assert [each["node"] for each in written["conversion"]["kept"]] == ["spiked"]
    runs = [
        np.concatenate([session(name).run(None, {"x": each[None]})[0] for each in samples])
        for name in ("model.onnx", "out.onnx")
    ]
    assert written["cosine"] == pytest.approx(
        (unit(runs[0]) * unit(runs[1])).sum(1).min(), abs=1e-4
    )


def test_a_budget_is_on_the_named_outputs_alone():
    two_heads()
    written = infermeter.convert(
        "model.onnx",
        "out.onnx",
        precision="int8",
        strict_precision=True,
        calibration_data="x.npz",
        min_cosine=0.99,
        output_names=["sound"],
    )
    assert written.conversion.kept == []
    assert written.cosine > 0.99
    assert "'sound', 'spiked'" in refusal("bench", "model.onnx", "--output-names", "sond").replace(
        " and", ","
    )


def test_a_budget_that_cannot_be_checked_writes_nothing():
    two_heads()
    assert "--min-boxes cannot be checked" in refusal(
        "convert", "model.onnx", *INT8, "--min-boxes", "9%"
    )
    assert not Path("out.onnx").exists()


def test_tune_picks_within_the_budget_and_says_so():
    two_heads()
    flags = ("--backend", "ort", "--precision", "int8", *ONE, "--time", "3", "--strict-precision")
    result = document(
        "tune",
        "model.onnx",
        "-o",
        "tuned",
        *flags,
        "--calibration-data",
        "x.npz",
        "--min-cosine",
        "0.99",
    )
    assert result["results"][result["tuning"]["pick"]]["error"]["cosine"] >= 0.99
    assert "cosine" in result["tuning"]["finding"]
    assert json.loads(Path("tuned/settings.json").read_text())["check"]["limit"] <= 0.15
