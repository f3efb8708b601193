"""Accuracy on labelled data, and carried state."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import (
    QUICK,
    SHARED,
    convert,
    document,
    needs_shared,
    node,
    noise,
    peak_memory_mb,
    refusal,
    row,
    run,
    save,
    warned,
)

WEIGHTS = noise(4, 7)
SAMPLES = noise(23, 4)
LABELS = np.arange(23) % 7


def evaluate(*arguments, **options):
    return document("eval", *arguments, *QUICK, **options)["results"]


def classifier(last="Identity", batch="N"):
    np.savez("data.npz", x=SAMPLES, labels=LABELS)
    nodes = [node("MatMul", "x w", "logits"), node(last, "logits", "y")]
    return save(nodes, {"x": [batch, 4]}, weights={"w": WEIGHTS})


def cross_entropy(logits, labels):
    return np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(labels)), labels])


@pytest.mark.parametrize(("last", "scores"), [("Identity", "logits"), ("Softmax", "probabilities")])
def test_every_figure_agrees_with_numpy_at_any_batch(last, scores):
    logits = SAMPLES @ WEIGHTS
    chosen = logits.argmax(1)
    results = evaluate(
        classifier(last, 1), "--data", "data.npz", "--batch", "1,5,32", "--backend", "ort,openvino"
    )
    assert len(results) == 6
    for result in results:
        accuracy = result["accuracy"]
        assert (accuracy["samples"], accuracy["correct"]) == (23, (chosen == LABELS).sum())
        assert accuracy["top5"] == pytest.approx(
            (np.argsort(-logits)[:, :5] == LABELS[:, None]).sum() / 23
        )
        assert accuracy["loss"] == pytest.approx(cross_entropy(logits, LABELS), rel=1e-5)
        assert (accuracy["scores"], accuracy["agreement"]) == (scores, 1)
        assert result["latency_ms"]["median"] > 0
        for score in accuracy["classes"]:
            said, true = chosen == score["label"], score["label"] == LABELS
            assert score["recall"] == pytest.approx((said & true).sum() / true.sum())
            assert score["precision"] == (
                pytest.approx((said & true).sum() / said.sum()) if said.any() else None
            )


def test_values_are_prepared_in_the_stated_order():
    model = classifier()
    np.save("raw.npy", (SAMPLES * 2 + 0.5) * 255)
    np.save("labels.npy", LABELS)
    flags = ("--labels", "labels.npy", "--scale", "1/255", "--mean", 0.5, "--std", 2)
    (result,) = evaluate(model, "--data", "raw.npy", *flags)
    assert result["accuracy"]["loss"] == pytest.approx(
        cross_entropy(SAMPLES @ WEIGHTS, LABELS), rel=1e-4
    )


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
def test_one_score_is_two_classes(last):
    save(
        [node("MatMul", "x w", "z"), node(last, "z", "y")],
        {"x": ["N", 4]},
        weights={"w": WEIGHTS[:, :1]},
    )
    np.savez("data.npz", x=SAMPLES, labels=LABELS % 2)
    logits = np.hstack([np.zeros((23, 1)), SAMPLES @ WEIGHTS[:, :1]])
    accuracy = evaluate("model.onnx", "--data", "data.npz", "--batch", 4)[0]["accuracy"]
    assert accuracy["correct"] == (logits.argmax(1) == LABELS % 2).sum()
    assert accuracy["loss"] == pytest.approx(cross_entropy(logits, LABELS % 2), rel=1e-4)


def test_a_model_that_gives_classes_has_no_loss():
    classifier()
    nodes = [node("MatMul", "x w", "z"), node("ArgMax", "z", "y", axis=1, keepdims=0)]
    save(nodes, {"x": ["N", 4]}, {"y": (np.int64, ["N"])}, {"w": WEIGHTS})
    accuracy = evaluate("model.onnx", "--data", "data.npz", "--batch", 4)[0]["accuracy"]
    assert accuracy["correct"] == ((SAMPLES @ WEIGHTS).argmax(1) == LABELS).sum()
    assert (accuracy["scores"], accuracy["loss"]) == ("labels", None)


def test_nan_scores_count_as_wrong():
    (result,) = evaluate(classifier("Sqrt"), "--data", "data.npz")
    assert result["accuracy"]["loss"] is None
    assert warned(result, "count as wrong")


def accumulator():
    nodes = [
        node("Mul", "state decay", "faded"),
        node("Add", "faded x", "next"),
        node("MatMul", "next w", "y"),
    ]
    np.savez("data.npz", x=SAMPLES, labels=LABELS)
    weights = {"w": WEIGHTS, "decay": np.float32(0.9)}
    return save(nodes, {"x": ["N", 4], "state": ["N", 4]}, {"next": None, "y": None}, weights)


def test_state_runs_through_contiguous_streams():
    for result in evaluate(
        accumulator(), "--data", "data.npz", "--state", "state=next", "--batch", "1,4"
    ):
        states = []
        for stream in np.array_split(SAMPLES, result["batch"]):
            state = np.zeros(4)
            states += [state := 0.9 * state + sample for sample in stream]
        assert result["accuracy"]["loss"] == pytest.approx(
            cross_entropy(states @ WEIGHTS, LABELS), rel=1e-5
        )


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_bench_checks_a_stateful_loop_from_its_start(backend):
    result = row(accumulator(), "--state", "state=next", "--backend", backend)
    assert result["error"]["rel_l2"] < 1e-6


def test_calibration_carries_the_state():
    # Only carried state takes the sum past 1, towards 10.
    model = accumulator()
    np.save("ones.npy", np.ones((60, 4), np.float32))
    flags = (
        "--precision",
        "int8",
        "--strict-precision",
        "--int8",
        "static",
        "--state",
        "state=next",
    )
    assert convert(model, *flags, "--calibration-data", "ones.npy")["rel_l2"] < 0.15


def test_bad_input_is_refused_before_anything_is_measured():
    model = accumulator()
    assert "'state'" in refusal("eval", model, "--data", "data.npz")
    assert "'next'" in refusal("eval", model, "--data", "data.npz", "--state", "state=nxet")
    model = classifier()
    assert "--data" in refusal("eval", model)
    assert "'y'" in refusal("eval", model, "--data", "data.npz", "--scores", "z")
    np.save("x.npy", SAMPLES)
    assert "no labels" in refusal("eval", model, "--data", "x.npy")
    assert "in use" in refusal("eval", model, "--data", "data.npz", "--json", "data.npz")
    for x, labels, words in [
        (SAMPLES, LABELS[:20], "20"),
        (SAMPLES, LABELS + 1, "7"),
        (np.where(SAMPLES > 1, np.nan, SAMPLES), LABELS, "NaN"),
    ]:
        np.savez("bad.npz", x=x, labels=labels)
        assert words in refusal("eval", model, "--data", "bad.npz")


def test_accuracy_reaches_every_format_and_survives_a_resume():
    command = ("eval", classifier(), "--data", "data.npz", "--precision", "fp32,fp16", *QUICK)
    table = run(*command, "-v", "--json", "r.json", "--csv", "r.csv", "--markdown", "r.md").stdout
    before = json.loads(Path("r.json").read_text())["results"]
    top1 = before[0]["accuracy"]["top1"]
    assert all(
        f"{top1:.2%}" in text and "recall" in text for text in (table, Path("r.md").read_text())
    )
    assert float(next(csv.DictReader(io.StringIO(Path("r.csv").read_text())))["top1"]) == top1
    run(*command, "--json", "r.json", "--resume")
    assert json.loads(Path("r.json").read_text())["results"] == before


def test_a_result_that_lies_among_the_images_is_no_part_of_the_data():
    for label in range(3):
        Path(f"images/{label}").mkdir(parents=True)
        Image.new("RGB", (2, 2), (label, 9, 9)).save(f"images/{label}/a.png")
    model = save([node("ReduceMean", "x", "y", axes=[2, 3], keepdims=0)], {"x": [1, 3, 2, 2]})
    command = ("eval", model, "--data", "images", *QUICK, "--json", "images/r.json", "--resume")
    run(*command)
    before = json.loads(Path("images/r.json").read_text())["results"]
    run(*command)
    assert json.loads(Path("images/r.json").read_text())["results"] == before
    Image.new("RGB", (2, 2)).save("images/0/a.png")
    assert "cannot resume" in refusal(*command)


def test_memory_is_flat_in_the_samples():
    save([node("MatMul", "x w", "y")], {"x": ["N", 1024]}, weights={"w": noise(1024, 3)})
    peaks = []
    for count in (500, 30000):
        np.savez_compressed("data.npz", x=np.zeros((count, 1024), "f"), labels=np.zeros(count, int))
        peaks.append(
            peak_memory_mb("eval", "model.onnx", "--data", "data.npz", "--batch", 16, *QUICK)
        )
    # The larger set is 120 MB.
    assert peaks[1] < peaks[0] + 30


@needs_shared
def test_mnist():
    folder = SHARED / "mnist"
    images = folder / "t10k-images-idx3-ubyte.gz"
    flags = ["--data", images, "--labels", folder / "t10k-labels-idx1-ubyte.gz", "--scale", "1/255"]
    flags += ["--calibration-data", images, "--calibration-samples", 200, "--strict-precision"]
    flags += ["--backend", "ort,openvino", "--batch", "1,64", "--precision", "fp32,fp16,int8"]
    for result in evaluate(folder / "mnist-12.onnx", *flags):
        errors = 10000 - result["accuracy"]["correct"]
        assert errors <= {"fp32": 110, "fp16": 112, "int8": 120}[result["precision"]]
        if result["precision"] == "fp32":
            assert (errors, round(result["accuracy"]["loss"], 4)) == (110, 0.0350)


def test_scores_come_before_a_list_of_top_classes():
    classifier()
    nodes = [node("MatMul", "x w", "y"), node("TopK", "y k", "best top")]
    outputs = {"top": (np.int64, None), "y": None, "best": None}
    save(nodes, {"x": ["N", 4]}, outputs, {"w": WEIGHTS, "k": np.array([7])})
    (result,) = evaluate("model.onnx", "--data", "data.npz")
    assert result["accuracy"]["output"] == "y"
    assert result["accuracy"]["correct"] == ((SAMPLES @ WEIGHTS).argmax(1) == LABELS).sum()


def test_a_late_score_can_show_that_they_are_logits():
    scores = np.full((5000, 1), 0.25, np.float32)
    scores[4321] = 3
    np.savez("data.npz", x=scores, labels=np.ones(5000, int))
    save([node("Identity", "x", "y")], {"x": ["N", 1]})
    accuracy = evaluate("model.onnx", "--data", "data.npz", "--batch", 50)[0]["accuracy"]
    assert (accuracy["scores"], accuracy["top1"]) == ("logits", 1)


def test_an_input_with_no_batch_cannot_differ_within_one():
    nodes = [node("Mul", "x s", "t"), node("MatMul", "t w", "y")]
    save(nodes, {"x": ["N", 4], "s": [4]}, weights={"w": WEIGHTS})
    np.savez("data.npz", x=SAMPLES, s=noise(23, 4, seed=1), labels=LABELS)
    results = evaluate("model.onnx", "--data", "data.npz", "--batch", "1,8", status=3)
    assert [each["status"] for each in results] == ["ok", "unsupported"]


@pytest.mark.parametrize(("encoding", "names"), [("gbk", "狗猫"), ("cp1252", "éü")])
def test_labels_in_another_encoding_are_refused_and_its_numbers_read(encoding, names):
    model = save([node("Identity", "x", "y")], {"x": ["N", 2]})

    def write(labels, saved_as):
        text = f"{names}\na;b;label\n0,9;0,1;{labels[0]}\n0,2;0,8;{labels[1]}\n"
        Path("data.csv").write_text(text, saved_as)

    for labels, saved_as in ((names, "utf-8"), ("01", encoding)):
        write(labels, saved_as)
        assert evaluate(model, "--data", "data.csv")[0]["accuracy"]["top1"] == 1
    write(names, encoding)
    message = refusal("eval", model, "--data", "data.csv")
    assert "'data.csv': line 3 has the label" in message
    assert "save the file as UTF-8" in message


def test_samples_scores_the_first_ones_and_says_when_they_lack_classes():
    right = (SAMPLES @ WEIGHTS).argmax(1) == LABELS
    for asked, scored in [(3, 3), (10, 10), (99, 23)]:
        (result,) = evaluate(classifier(), "--data", "data.npz", "--samples", asked, "--batch", 4)
        accuracy = result["accuracy"]
        assert (accuracy["samples"], accuracy["correct"]) == (scored, right[:scored].sum())
        assert warned(result, "only 3 of the data's 7 classes") == (asked == 3)
