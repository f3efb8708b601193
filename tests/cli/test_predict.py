import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import (
    ROOT,
    SHARED,
    build,
    document,
    graph,
    needs_shared,
    node,
    noise,
    refusal,
    run,
    save,
    warned,
)

# A short calibration of ONNX Runtime at one thread, in fp32 and int8, as its version wrote it.
SAMPLE = ROOT / "tests" / "samples" / "profile_schema_1.json"


def predicted(*arguments, **options):
    return document("predict", *arguments, "--profile", SAMPLE, **options)["results"]


def network(path="model.onnx", shape=(1, 16, 28, 28), more=()):
    nodes = [
        node("Conv", "x w", "a", name="conv", pads=[1] * 4),
        node("Relu", "a", "b" if more else "y", name="relu"),
        *more,
    ]
    return save(nodes, {"x": list(shape)}, weights={"w": noise(64, 16, 3, 3)}, path=path)


def test_a_stored_profile_still_gives_the_same_prediction():
    (only,) = predicted("zoo:resnet18")
    assert only["prediction"]["ms"] == pytest.approx(45.754, rel=1e-3)


def test_a_profile_of_schema_2_still_gives_the_same_prediction():
    sample = SAMPLE.with_name("profile_schema_2.json")
    (only,) = document("predict", "zoo:bert", "--profile", sample)["results"]
    assert only["prediction"]["ms"] == pytest.approx(36.331, rel=1e-3)


def test_a_profile_of_schema_1_is_written_again_with_nothing_lost():
    run("profiles", "install", SAMPLE, "--name", "again")
    old, new = (
        json.loads(path.read_text())
        for path in (SAMPLE, Path("data-home/infermeter/profiles/again.json"))
    )
    assert new["schema"] == 2
    for before, after in zip(old["settings"], new["settings"], strict=True):
        assert before.items() <= after.items()
    rows = document("predict", "zoo:bert", "--profile", "again")["results"]
    assert [row["kernels"] for row in rows] == [row["kernels"] for row in predicted("zoo:bert")]


def test_a_prediction_has_an_interval_sources_and_fused_kernels_and_needs_no_runtime():
    Path("empty").mkdir()
    (only,) = predicted(network(), "--runtime", "ort=empty")
    prediction = only["prediction"]
    assert 0 < prediction["ci_low"] < prediction["ms"] < prediction["ci_high"]
    assert sum(prediction["shares"].values()) == pytest.approx(1)
    assert (only["backend"], only["precision"], only["threads"]) == ("ort", "fp32", 1)
    assert only["latency_ms"] is None
    (kernel,) = (each for each in only["kernels"] if each["nodes"])
    assert (kernel["op"], kernel["nodes"], kernel["source"]) == ("Conv", ["conv", "relu"], "fitted")


@pytest.mark.parametrize("first", [1, "N"])
def test_time_follows_the_batch_and_the_shape(first):
    one, eight = predicted(network(shape=(first, 16, 28, 28)), "--batch", "1,8")
    assert 4 < eight["prediction"]["ms"] / one["prediction"]["ms"] < 16
    open_sizes = network(shape=(first, 16, "H", "W"))
    (given,) = predicted(open_sizes, "--shape", "x=1x16x28x28")
    assert given["prediction"]["ms"] == one["prediction"]["ms"]
    assert warned(predicted(open_sizes)[0], "is a guess")


def test_int8_is_predicted_as_the_converter_would_write_it():
    run(
        "convert",
        "zoo:resnet18",
        "--precision",
        "int8",
        "--force",
        "--instruction-set",
        "avx2",
        "-o",
        "q.onnx",
    )
    (converted,) = predicted("q.onnx")
    (sketched,) = predicted("zoo:resnet18", "--precision", "int8")
    assert converted["precision"] == "int8"
    assert [k["name"] for k in sketched["kernels"]] == [k["name"] for k in converted["kernels"]]
    (refused,) = predicted("q.onnx", "--precision", "fp32", status=3)
    assert "already quantised" in refused["reason"]


def test_the_weights_are_never_read():
    model = build([node("MatMul", "x w", "y")], {"x": [64, 512]}, weights={"w": noise(512, 512)})
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights")
    flags = ("model.onnx", "--precision", "fp32,int8")
    before = [each["prediction"] for each in predicted(*flags)]
    Path("weights").write_bytes(np.full(512 * 512, np.nan, np.float32).tobytes())
    assert [each["prediction"] for each in predicted(*flags)] == before


def test_an_unknown_operator_is_estimated_counted_and_widens_the_interval():
    more = [node("Odd", "b", "c", domain="my"), node("Odd", "c", "y", domain="my")]
    known, odd = predicted(network("known.onnx"), network(more=more))
    estimates = [kernel for kernel in odd["kernels"] if kernel["source"] == "unknown"]
    assert [kernel["ms"] > 0 for kernel in estimates] == [True, True]
    assert warned(odd, "2 Odd")
    reach = [each["prediction"]["ci_high"] / each["prediction"]["ms"] for each in (known, odd)]
    assert reach[1] > reach[0]


def test_control_flow_and_work_that_the_data_decides_are_flagged():
    heavy = graph([node("MatMul", "x w", "t")], {}, {"t": None}, {"w": noise(256, 256)})
    light = graph([node("Relu", "x", "u")], {}, {"u": None})
    choice = node("If", "c", "y", then_branch=light, else_branch=heavy)
    (only,) = predicted(
        save([choice], {"x": [64, 256], "c": (bool, [])}, opset=17), "--range", "c=0..1"
    )
    assert warned(only, "the costlier one was counted")
    assert "MatMul" in [kernel["op"] for kernel in only["kernels"]]
    sparse = save([node("NonZero", "x", "y")], {"x": [1, 64]}, {"y": (np.int64, None)})
    assert warned(predicted(sparse)[0], "depends on the data")


def test_a_made_up_value_that_picks_a_branch_is_flagged_and_a_lost_size_is_refused():
    branches = {
        side: graph([node("Relu", "x", side)], {}, {side: None})
        for side in ("then_branch", "else_branch")
    }
    save([node("If", "c", "y", **branches)], {"x": [4, 4], "c": (bool, [])})
    assert warned(predicted("model.onnx")[0], "is made up")
    assert not warned(predicted("model.onnx", "--value", "c=1")[0], "is made up")
    nodes = [node("Compress", "x keep", "a", axis=0), node("MatMul", "a w", "y")]
    save(nodes, {"x": [64, 8], "keep": (bool, [64])}, weights={"w": noise(8, 8)})
    assert "cannot be worked out" in predicted("model.onnx", status=3)[0]["reason"]


def test_a_setting_that_the_profile_lacks_is_refused_with_those_that_it_has():
    for flags in (["--threads", "1,4"], ["--precision", "fp16"], ["--backend", "tvm"]):
        line = refusal("predict", network(), "--profile", SAMPLE, *flags)
        assert "ort cpu fp32, 1 thread and ort cpu int8, 1 thread" in line


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: "", "cut off"),
        (lambda text: text.replace('"threads": 1', '"threads": 2'), "changed after it was written"),
        (lambda text: text.replace('"schema": 1', '"schema": 3'), "upgrade infermeter"),
        (lambda text: '{"schema": 1, "results": []}', "no device profile"),
        (lambda text: "[" * 100_000, "cannot use"),
    ],
)
def test_a_damaged_profile_gets_an_error_and_no_number(change, words):
    Path("bad.json").write_text(change(SAMPLE.read_text()))
    line = refusal("predict", network(), "--profile", "bad.json")
    assert words in line
    assert "bad.json" in line


def test_a_built_in_model_is_predicted_as_its_file_is():
    run("convert", "zoo:mobilenet_v2", "-o", "saved.onnx")
    for precision in ("fp32", "int8"):
        named, saved = predicted("zoo:mobilenet_v2", "saved.onnx", "--precision", precision)
        assert named["prediction"] == saved["prediction"]


def test_a_profile_survives_other_line_ends_and_indentation():
    text = "\ufeff" + SAMPLE.read_text().replace("\n", "\r\n  ")
    Path("other.json").write_text(text, newline="")
    ours, theirs = predicted(network(), "--profile", "other.json")
    assert ours["prediction"]["ms"] == theirs["prediction"]["ms"]


def test_a_stream_answers_each_model_before_the_next_and_outlives_a_bad_one():
    data = Path(network()).read_bytes()
    command = ["infermeter", "predict", "-", "--profile", SAMPLE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(request):
            process.stdin.write(request)
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        by_path = ask(b"model.onnx\r\n")
        assert "missing.onnx" in ask(b"\nmissing.onnx\n")["reason"]
        assert ask(b"@3 cut\nabc")["status"] == "failed"
        by_bytes = ask(b"@%d my net\n" % len(data) + data)
    assert process.returncode == 3
    assert by_bytes["model"] == "my net"
    assert (
        by_bytes["prediction"] == by_path["prediction"] == predicted("model.onnx")[0]["prediction"]
    )
    assert len(predicted("-", input="model.onnx\nmodel.onnx\n")) == 2


def test_the_table_and_the_csv_show_predictions():
    text = run(
        "predict", network("=1+1.onnx"), "--profile", SAMPLE, "--kernels", "--csv", "a.csv"
    ).stdout
    assert "90% interval" in text
    assert "conv, relu" in text
    (line,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert line["model"] == "'=1+1.onnx"
    assert float(line["predicted_ms"]) == predicted("=1+1.onnx")[0]["prediction"]["ms"]


@needs_shared
def test_every_real_model_gets_a_prediction_unless_its_sizes_are_unknown():
    may_fail = {"super_resolution_custom_ops", "tiny_gpt2_kvcache"}
    models = sorted((SHARED / "models").glob("*.onnx"))
    results = predicted(*models, status=(0, 3))
    assert {row["model"] for row in results} == set(map(str, models))
    for row in results:
        if row["status"] == "ok":
            assert row["prediction"]["ms"] > 0
        else:
            assert Path(row["model"]).stem in may_fail, row["reason"]
            assert "cannot be worked out without running the model" in row["reason"]
