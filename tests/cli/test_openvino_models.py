"""Models in OpenVINO's own format."""

import re
from pathlib import Path

import numpy as np
import openvino
import pytest

from support import QUICK, document, node, noise, refusal, rel_l2, row, rows, run, save, session

ONE = ("--threads", "1")


def as_ir(model, path="model.xml", halves=False):
    openvino.save_model(openvino.Core().read_model(model), path, compress_to_fp16=halves)
    return path


def classifier(batch="N", flat=(0, -1), path="model.onnx", seed=0):
    nodes = [
        node("Conv", "x k", "c", name="stem", strides=[2, 2], pads=[1, 1, 1, 1]),
        node("Relu", "c", "r"),
        node("Conv", "r d", "g", name="depthwise", group=8),
        node("Reshape", "g flat", "f"),
        node("Gemm", "f w", "y", name="head", transB=1),
    ]
    weights = {
        "k": noise(8, 3, 3, 3, seed=seed),
        "d": noise(8, 1, 3, 3),
        "flat": np.array(flat),
        "w": noise(5, 8 * 14 * 14),
    }
    return save(nodes, {"x": [batch, 3, 32, 32]}, weights=weights, path=path)


def embedding():
    nodes = [node("Gather", "table ids", "e"), node("MatMul", "e w", "y")]
    weights = {"table": noise(50, 16), "w": noise(16, 4)}
    return save(nodes, {"ids": (np.int64, ["N", "length"])}, weights=weights)


@pytest.mark.parametrize("halves", [False, True])
def test_it_runs_on_openvino_and_its_error_needs_the_original(halves):
    model = as_ir(classifier(), halves=halves)
    alone = row(model, *ONE)
    assert (alone["backend"], alone["status"], alone["error"]) == ("openvino", "ok", None)
    assert (alone["precision"], alone["effective"]["precision"]) == ("fp32", "fp32")
    assert "--source" in alone["unchecked"]
    error = row(model, *ONE, "--source", "model.onnx")["error"]["rel_l2"]
    assert 1e-5 < error < 2e-3 if halves else error < 1e-5


def test_another_original_shows():
    model = as_ir(classifier())
    other = classifier(path="other.onnx", seed=1)
    assert row(model, *ONE, "--source", other, status=[0, 3])["error"]["rel_l2"] > 0.5


@pytest.mark.parametrize("batch", ["N", 1])
def test_the_batch_changes(batch):
    results = rows(as_ir(classifier(batch)), *ONE, "--batch", "1,3")
    assert [each["outputs"][0]["shape"] for each in results] == [[1, 5], [3, 5]]


def test_a_batch_that_is_written_into_the_graph_is_refused():
    nodes = [node("Reshape", "x one", "f"), node("Softmax", "f", "y")]
    model = save(nodes, {"x": [1, 2, 4]}, weights={"one": np.array([1, -1])})
    single, batched = rows(as_ir(model), *ONE, "--batch", "1,3", status=[0, 3])
    assert (single["status"], batched["status"]) == ("ok", "unsupported")
    assert "ONNX" in batched["reason"]


def test_open_sizes_and_indices_suit_the_model():
    result = row(as_ir(embedding()), *ONE, "--shape", "ids=2x7", "--source", "model.onnx")
    assert result["outputs"][0]["shape"] == [2, 7, 4]
    assert result["error"]["rel_l2"] < 1e-5
    assert result["effective"]["fixed_shapes"]


@pytest.mark.parametrize("version", [10, 11])
def test_tensors_need_no_names(version):
    text = Path(as_ir(classifier())).read_text().replace('version="11"', f'version="{version}"')
    Path("model.xml").write_text(re.sub(r' (output_)?names="[^"]*"', "", text))
    assert row("model.xml", *ONE, "--batch", 2)["outputs"][0]["shape"] == [2, 5]


@pytest.mark.parametrize("has_weights", [True, False])
def test_inspect_counts_as_for_the_original(has_weights):
    model = as_ir(classifier(), halves=True)
    if not has_weights:
        Path("model.bin").unlink()
    ours, theirs = document("inspect", model), document("inspect", "model.onnx")
    assert ours["precision"] == "fp32"
    for field in ("flops", "parameters"):
        assert ours[field] == pytest.approx(theirs[field], rel=1e-3)
    assert ours["outputs"][0]["shape"] == [1, 5]


def test_eval_scores_it():
    model = classifier(1)
    images = noise(12, 3, 32, 32)
    labels = [session(model).run(None, {"x": each[None]})[0].argmax() for each in images]
    labels[0] = (labels[0] + 1) % 5
    np.savez("data.npz", x=images, labels=labels)
    flags = (as_ir(model), "--data", "data.npz", "--batch", "1,4", *ONE, *QUICK)
    for source in ((), ("--source", model)):
        for result in document("eval", *flags, *source)["results"]:
            assert result["accuracy"]["top1"] == pytest.approx(11 / 12)


def test_compare_sets_it_against_its_original():
    model = classifier()
    (comparison,) = document("compare", model, as_ir(model), *ONE, *QUICK)["comparisons"]
    assert comparison["difference"] < 1e-5


def test_profile_names_its_layers():
    (result,) = document("profile", as_ir(classifier()), "--batch", 8, *ONE, *QUICK)["results"]
    (stem,) = (each for each in result["kernels"] if each["flops"] and each["flops"] > 8e5)
    assert stem["op"] == "Conv"
    assert "stem" in stem["nodes"]


def test_compile_makes_a_blob_of_it():
    run("compile", as_ir(classifier()), "--batch", 2, *ONE, "-o", "model.blob")
    feeds = {"x": noise(2, 3, 32, 32)}
    properties = {"INFERENCE_PRECISION_HINT": "f32"}
    blob = openvino.Core().import_model(Path("model.blob").read_bytes(), "CPU", properties)
    assert rel_l2(blob(feeds)[0], session("model.onnx").run(None, feeds)[0]) < 1e-5


def test_a_quantised_one_is_int8():
    np.save("x.npy", noise(8, 3, 32, 32))
    flags = ("--precision", "int8", "--strict-precision", "--calibration-data", "x.npy")
    run("convert", classifier(), "--backend", "openvino", *flags, "-o", "int8.onnx")
    result = row(as_ir("int8.onnx"), *ONE)
    assert (result["precision"], result["effective"]["precision"]) == ("int8", "int8")


def test_its_weights_are_part_of_it():
    model = as_ir(classifier())
    weights = Path("model.bin").read_bytes()
    first = row(model, *ONE)["digests"]["model"]
    refusal("bench", model, "--json", "model.bin")
    assert Path("model.bin").read_bytes() == weights
    Path("model.bin").write_bytes(bytes([weights[0] ^ 1]) + weights[1:])
    assert row(model, *ONE)["digests"]["model"] != first
    Path("model.bin").write_bytes(weights[:100])
    assert "cut short" in refusal("bench", model)
    Path("model.bin").unlink()
    assert "'model.bin'" in row(model, status=3)["reason"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</net>", "", "well-formed"),
        ("net", "settings", "no OpenVINO model"),
        ('version="11"', 'version="7"', "version 7"),
        ('from-layer="0"', 'from-layer="999"', "edges"),
        ('offset="0"', 'offset="-4"', "constants"),
    ],
)
def test_a_damaged_one_is_refused(old, new, words):
    Path("model.xml").write_text(Path(as_ir(classifier())).read_text().replace(old, new))
    assert words in refusal("inspect", "model.xml")


def test_what_needs_onnx_says_so():
    model = as_ir(classifier())
    assert "--backend openvino" in row(model, "--backend", "ort", status=3)["reason"]
    assert "ONNX" in refusal("convert", model, "--precision", "fp16", "-o", "out.onnx")
