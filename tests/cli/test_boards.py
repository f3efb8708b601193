"""The built-in profiles of boards and of the GPU, and the choice among devices by a limit."""

import csv
from pathlib import Path

import numpy as np
import pytest

from support import SHARED, document, graph, needs_shared, node, refusal, run, save, warned

PI = "rpi4b-4t-ncnn"


def predicted(model, profile, *flags):
    return document("predict", model, "--profile", profile, "--precision", "fp32", *flags)[
        "results"
    ]


def prediction(*arguments):
    (only,) = predicted(*arguments)
    return only["prediction"]


def test_each_board_names_its_runtime_and_its_source_and_holds_no_row():
    profiles = {each["name"]: each for each in document("profiles", "list")["profiles"]}
    for device in ("rpi3b", "rpi4b", "rpi5", "rpizero2w", "jetson-nano", "rk3288", "rk3588"):
        assert "Tencent/ncnn" in profiles[f"{device}-4t-ncnn"]["origin"]
    for device in ("sd625", "sd710", "rk3288"):
        assert "PaddleSlim" in profiles[f"{device}-4t-paddlelite"]["origin"]
    assert not any(each["rows"] for one in profiles.values() for each in one["settings"])
    text = run("profiles", "list").stdout
    assert "jetson-nano" in text
    assert len(text.splitlines()) <= 40


@pytest.mark.parametrize(
    ("model", "profile", "published_ms"),
    [
        ("mobilenet_v2", "rpi4b-1t-ncnn", 92.98),
        ("resnet18", "rpi4b-1t-ncnn", 190.8),
        ("mobilenet_v2", "sd625-1t-paddlelite", 106.17),
        ("resnet50", "sd625-1t-paddlelite", 831.62),
        ("mobilenet_v2", "sd710-4t-paddlelite", 27.542),
    ],
)
def test_another_file_of_a_published_network_gets_its_time(model, profile, published_ms):
    result = prediction(f"zoo:{model}", profile)
    assert result["ms"] == pytest.approx(published_ms, rel=0.2)
    assert result["ci_low"] < published_ms < result["ci_high"]


def test_a_transformer_is_flagged_on_a_board_and_widens_the_interval():
    (text,), (image,) = (predicted(f"zoo:{name}", PI) for name in ("bert", "resnet18"))
    assert warned(text, "extrapolated")
    assert not warned(image, "extrapolated")
    assert text["prediction"]["ci_high"] > 5 * text["prediction"]["ms"]
    assert image["prediction"]["ci_high"] < 2 * image["prediction"]["ms"]


def test_a_gpu_waits_for_its_host_on_small_work_and_for_itself_on_large():
    light, heavy = (
        [row["prediction"]["ms"] for row in predicted(model, "h100-ort-cuda", "--batch", "1,2,64")]
        for model in ("zoo:mobilenet_v2", "zoo:resnet50")
    )
    assert light[1] == pytest.approx(light[0], rel=0.02)
    assert light[::2] == pytest.approx([1.03, 6.59], rel=0.12)
    assert heavy[::2] == pytest.approx([2.41, 21.4], rel=0.12)


@pytest.mark.parametrize("op", ["Sqrt", "Div", "Cast", "InstanceNormalization"])
def test_a_type_that_the_gpu_ran_on_little_data_costs_about_what_its_bytes_do(op):
    operands = {"Div": "x x", "InstanceNormalization": "x gain gain"}.get(op, "x")
    model = save(
        [node(op, operands, "y", **({"to": 10} if op == "Cast" else {}))],
        {"x": [32, 128, 112, 112]},
        {"y": None},
        {"gain": np.ones(128, np.float32)},
    )
    moving_ms = 2 * 32 * 128 * 112 * 112 * 4 / 3e9
    assert moving_ms / 3 < prediction(model, "h100-ort-cuda")["ms"] < 30 * moving_ms


@needs_shared
def test_no_shared_model_is_predicted_an_absurd_time_on_any_device():
    names = "basic_pitch tiny_time_mixer gtcrn_stream tiny_transformer style_candy_coreml dtln_1"
    for name in names.split():
        for row in predicted(SHARED / "models" / f"{name}.onnx", "h100-*,rpi5-4t-*,sd710-4t-*"):
            kernels = row["kernels"]
            ceiling_ms = sum(0.1 + each["flops"] / 1e6 + each["bytes"] / 1e5 for each in kernels)
            speedup = 10 if row["device"] == "cuda" else 1
            assert 0 < row["prediction"]["ms"] < ceiling_ms / speedup + 1, (name, row["device"])


def test_a_runtime_that_cannot_be_run_is_not_checked():
    assert "cannot run; drop --check" in refusal(
        "predict", "zoo:onenet", "--profile", PI, "--check"
    )
    assert predicted("zoo:onenet", "sd710-4t-*", "--backend", "paddlelite")


def test_a_limit_is_judged_by_the_whole_interval_and_the_best_rows_come_first():
    rows = predicted("zoo:mobilenet_v2", "*", "--max-latency", "33ms")
    for row in rows:
        each = row["prediction"]
        wanted = (
            "met" if each["ci_high"] <= 33 else "missed" if each["ci_low"] > 33 else "undecided"
        )
        assert each["verdict"] == wanted
        assert row["frames_per_s"] == pytest.approx(1000 / each["ms"])
    order = [["met", "undecided", "missed"].index(row["prediction"]["verdict"]) for row in rows]
    assert order == sorted(order)
    assert set(order) == {0, 1, 2}


def test_the_table_and_the_csv_give_the_verdicts():
    words = ("predict", "zoo:mobilenet_v2", "--profile", "rpi*", "--max-latency", "33ms")
    text = run(*words, "--csv", "out.csv").stdout
    assert text.startswith("The limit of 33.0 ms is met in ")
    assert "frames/s" in text
    assert max(map(len, text.splitlines())) <= 100
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert (rows[0]["latency_verdict"], rows[-1]["latency_verdict"]) == ("met", "missed")
    assert "--max-latency" in refusal(*words[:-1], "0ms")


def test_a_lower_bound_never_meets_a_limit():
    body = graph(
        [node("Identity", "going", "on"), node("Neg", "old", "new")],
        {"i": (np.int64, []), "going": (np.bool_, []), "old": [8]},
        {"on": (np.bool_, []), "new": [8]},
    )
    loop = node("Loop", "count  x", "y", body=body)
    model = save([loop], {"count": (np.int64, []), "x": [8]})
    result = prediction(model, PI, "--max-latency", "1000s")
    assert (result["lower_bound"], result["verdict"]) == (True, "undecided")


@needs_shared
def test_a_paddle_model_needs_no_table():
    model = SHARED / "paddle" / "mobilenetv2.pdmodel"
    # PaddleSlim's table has 140.51 ms for its convolutions on the RK3288.
    assert prediction(model, "rk3288-*-paddlelite")["ms"] == pytest.approx(140.51, rel=0.15)
    assert prediction(model, "sd710-*")["outside_share"] < 0.05
