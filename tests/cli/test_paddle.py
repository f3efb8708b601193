"""Paddle graphs, as the real paddlepaddle 2.6 (.pdmodel) and 3.3 (.json) saved them."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, SHARED, document, needs_shared, refusal, row, rows, run, warned

SAMPLES = ROOT / "tests" / "samples" / "paddle"
FORMATS = pytest.mark.parametrize("suffix", [".pdmodel", ".json"])


def flops(found, *ops):
    return sum(found["operators"][op]["flops"] for op in ops)


def copy(name):
    return shutil.copy(SAMPLES / name, name)


@FORMATS
@pytest.mark.parametrize("name", ["detector", "encoder", "reader", "small_int8", "sundry"])
def test_outputs_have_the_shapes_that_paddle_gave(name, suffix):
    shapes = json.loads((SAMPLES / f"{name}.shapes").read_text())
    flags = [f"--shape={key}={shape}" for key, shape in shapes["inputs"].items()]
    found = document("inspect", SAMPLES / (name + suffix), *flags)
    assert [output["shape"] for output in found["outputs"]] == shapes["outputs"]
    unknown = {op for op, total in found["operators"].items() if total["uncounted_nodes"]}
    expected = {
        "detector": {"paddle.yolo_box", "paddle.matrix_nms"},
        "sundry": {"paddle.logit", "TopK"},
    }
    assert unknown == expected.get(name, set())
    assert "denormals" not in {hazard["kind"] for hazard in found["hazards"]}


@FORMATS
def test_shape_sets_open_sizes_and_the_flops_follow(suffix):
    found = document("inspect", SAMPLES / f"detector{suffix}", "--shape", "image=2x3x64x32")
    fine, coarse = 32 * 16, 16 * 8
    products = fine * 8 * 27 + coarse * 8 * 25 + 8 * 8 + fine * 14 * 16
    assert flops(found, "Conv") == 2 * 2 * products
    assert (found["format"], found["ir_version"], found["batch"]) == ("paddle", None, 2)
    assert any("'matrix_nms', 'yolo_box'" in hazard["message"] for hazard in found["hazards"])


@FORMATS
def test_a_quantised_model_is_int8(suffix):
    found = document("inspect", SAMPLES / f"small_int8{suffix}")
    assert found["precision"] == "int8"
    assert flops(found, "Conv", "MatMul") == 2 * (144 * 27 + 144 * 5)
    assert found["operators"]["DequantizeLinear"]["nodes"] >= 4


@needs_shared
def test_the_published_mobilenet_costs_what_the_built_in_one_does():
    found = document("inspect", SHARED / "paddle" / "mobilenetv2.pdmodel")
    twin = document("inspect", "zoo:mobilenet_v2")
    assert found["operators"]["Conv"]["nodes"] == 53
    assert found["uncounted_nodes"] == 0
    assert flops(found, "MatMul") == flops(twin, "Gemm")


def test_bench_runs_on_openvino_with_the_weights():
    results = rows(SAMPLES / "small.pdmodel", "--batch", "1,3")
    for result, batch in zip(results, (1, 3), strict=True):
        assert (result["backend"], result["status"], result["error"]) == ("openvino", "ok", None)
        assert result["inputs"][0]["shape"] == [batch, 3, 8, 8]
        assert warned(result, "not checked")


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("small_int8.json", ()),
        ("small.pdmodel", ("--backend", "ort")),
        ("small.pdmodel", ("--precision", "fp16")),
    ],
)
def test_bench_otherwise_says_how_to_convert(model, flags):
    result = row(SAMPLES / model, *flags, status=3)
    assert result["status"] == "unsupported"
    assert f"--model_filename {model}" in result["reason"]


def test_bench_never_runs_without_the_real_weights():
    model = copy("small.pdmodel")
    assert "'small.pdiparams' cannot be read" in row(model, status=3)["reason"]
    weights = (SAMPLES / "small.pdiparams").read_bytes()
    for size in (0, len(weights) - 8):
        Path("small.pdiparams").write_bytes(weights[:size])
        assert row(model, status=3)["latency_ms"] is None


def test_commands_that_need_onnx_say_so():
    model = SAMPLES / "small.pdmodel"
    assert "paddle2onnx" in refusal("convert", model, "-o", "out.onnx")
    assert "paddle2onnx" in refusal("profile", model)
    assert "paddle2onnx" in refusal("tune", model, "-o", "tuned")
    assert "paddle2onnx" in refusal("eval", model, "--data", "any.npz")
    assert (
        "paddle2onnx" in run("compile", model, "--backend", "ort", "-o", "o.ort", status=3).stderr
    )
    assert list(Path().glob("*.*")) == []


@FORMATS
def test_a_cut_off_graph_is_refused(suffix):
    model = Path(copy(f"encoder{suffix}"))
    model.write_bytes(model.read_bytes()[:3000])
    assert "cut off after 3000 bytes" in refusal("inspect", model)


def test_other_files_are_named_for_what_they_are():
    Path("config.json").write_text('{"hidden_size": 8}')
    assert "no Paddle program" in refusal("inspect", "config.json")
    assert "weights; pass the .pdmodel" in refusal("inspect", SAMPLES / "small.pdiparams")
    Path("lfs.pdmodel").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal("inspect", "lfs.pdmodel")
