"""The main job, on the real runtimes."""

import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import QUICK, document, identity, node, noise, row, rows, run, save, session, warned

ZOO = {
    # Parameters and multiply-adds as torchvision publishes them; folded normalisation drops a few.
    "mobilenet_v2": (3.50e6, 0.30e9),
    "resnet18": (11.69e6, 1.81e9),
    "resnet50": (25.56e6, 4.09e9),
    "densenet121": (7.98e6, 2.83e9),
    "bert": (22.4e6, 1.43e9),
}


def test_a_result_has_the_fields_of_the_contract():
    result = document("bench", identity(), "--batch", 4, "--threads", 1, "--iterations", 600)
    assert result["schema"] == 1
    assert result["command"].startswith("infermeter bench model.onnx")
    assert result["environment"]["cpu"]
    assert result["environment"]["runtimes"]["ort"]
    (only,) = result["results"]
    case = [only[key] for key in ("model", "backend", "device", "precision", "threads", "batch")]
    assert case == ["model.onnx", "ort", "cpu", "fp32", 1, 4]
    assert (only["status"], only["reason"]) == ("ok", None)
    time = only["latency_ms"]
    assert time["ci_low"] < time["median"] < time["ci_high"]
    assert time["min"] <= time["median"] <= time["p90"] <= time["p95"] <= time["p99"] <= time["max"]
    assert only["samples_per_s"] == pytest.approx(4 * only["calls_per_s"])
    assert only["calls_per_s"] == pytest.approx(1000 / time["median"])
    assert min(only["load_ms"], only["first_run_ms"], only["warmup_ms"], only["peak_memory_mb"]) > 0
    unmeant = dict.fromkeys(("agreement", "kl", "neighbours", "boxes"))
    assert only["error"] == {"rel_l2": 0, "max_abs": 0, "cosine": pytest.approx(1), **unmeant}
    assert only["measurement"]["calls"] == 600
    assert list(Path("scratch").iterdir()) == []


def test_few_calls_give_no_tails():
    assert [row(identity())["latency_ms"][key] for key in ("p90", "p95", "p99")] == [None] * 3


def test_a_sweep_covers_every_combination():
    models = [identity("a.onnx"), identity("b.onnx")]
    results = rows(*models, "--backend", "ort,openvino", "--batch", "1..2")
    assert [(each["model"], each["backend"], each["effective"]["batch"]) for each in results] == [
        (model, backend, batch)
        for model in models
        for backend in ("ort", "openvino")
        for batch in (1, 2)
    ]


@pytest.mark.parametrize("name", ZOO)
def test_zoo_models_have_their_published_size_and_sane_activations(name):
    found = document("inspect", f"zoo:{name}")
    assert found["parameters"] == pytest.approx(ZOO[name][0], rel=0.01)
    products = [
        found["operators"].get(op, {"flops": 0})["flops"] for op in ("Conv", "Gemm", "MatMul")
    ]
    assert sum(products) / 2 == pytest.approx(ZOO[name][1], rel=0.01)

    run("convert", f"zoo:{name}", "-o", "zoo.onnx")
    model = onnx.load("zoo.onnx")
    onnx.checker.check_model(model)
    layers = [
        each.output[0] for each in model.graph.node if each.op_type in ("Conv", "Gemm", "MatMul")
    ]
    model.graph.output.extend(
        onnx.ValueInfoProto(name=layer) for layer in layers if layer != "logits"
    )
    onnx.save(model, "zoo.onnx")
    ids = np.arange(256).reshape(2, 128)
    text = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    for output in session("zoo.onnx").run(
        None, text if name == "bert" else {"input": noise(2, 3, 224, 224)}
    ):
        assert len(output) == 2
        assert 0.05 < output.std() < 20


def test_both_runtimes_agree_with_the_reference_on_a_zoo_model():
    for result in rows("zoo:mobilenet_v2", "--backend", "ort,openvino", "--batch", 2):
        assert result["error"]["rel_l2"] < 1e-4


def test_default_threads_follow_the_affinity():
    """A runtime's own default may count processors that this process cannot use."""
    one_cpu = {min(os.sched_getaffinity(0))}
    pinned = rows(
        identity(), "--backend", "ort,openvino", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    )
    assert [(each["threads"], each["effective"]["threads"]) for each in pinned] == [(1, 1), (1, 1)]


def test_settings_that_a_runtime_cannot_honour_are_on_the_row():
    ort, openvino = rows(identity(), "--backend", "ort,openvino", "--optimization", "none")
    assert ort["effective"]["optimization"] == "none"
    assert openvino["effective"]["optimization"] == "all"
    assert warned(openvino, "no optimisation level 'none'")


def test_a_request_that_cannot_be_met_never_runs_as_something_else():
    assert row(identity(), "--device", "cuda", status=3)["latency_ms"] is None


def test_the_users_own_runtime_is_the_one_that_runs():
    wheel = {each["name"]: each for each in document("backends")["backends"]}["ort"]
    Path("build").mkdir()
    Path("build/libonnxruntime.so").symlink_to(wheel["library"])
    library = row(identity(), "--runtime", "ort=build")["effective"]["library"]
    assert library == str(Path("build/libonnxruntime.so").absolute())


def test_a_missing_runtime_costs_only_its_own_rows():
    Path("empty").mkdir()
    assert "ort is missing" in run("backends", "--runtime", "ort=empty").stdout
    ort, openvino = rows(
        identity(), "--backend", "ort,openvino", "--runtime", "ort=empty", status=3
    )
    assert (ort["status"], openvino["status"]) == ("unsupported", "ok")
    assert openvino["error"] is None
    assert warned(openvino, "not checked")


def test_every_format_is_written_and_the_table_fits():
    model = save([node("Relu", "x", "y")], {"x": ["N", 4]}, path="=a|b,<i>" + "long" * 40 + ".onnx")
    files = ["--json", "r.json", "--csv", "r.csv", "--markdown", "r.md"]
    table = run("bench", model, identity(), "--backend", "ort,openvino", *QUICK, *files).stdout
    assert max(map(len, table.splitlines())) <= 100
    first = json.loads(Path("r.json").read_text())["results"][0]
    line = next(csv.DictReader(io.StringIO(Path("r.csv").read_text())))
    assert (first["model"], line["model"]) == (model, "'" + model)
    assert float(line["median_ms"]) == first["latency_ms"]["median"]
    assert "=a\\|b,&lt;i&gt;" in Path("r.md").read_text()
