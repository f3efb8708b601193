"""The commands that measure no rows: one screen, the answer first, and the same as JSON."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from support import (
    SCRIPTED,
    SHARED,
    assert_fits,
    document,
    identity,
    needs_shared,
    node,
    run,
    save,
    scripted,
)


def wide_model(count, stem, own_operators=False):
    """As many inputs as outputs, and with `own_operators` as many types of operator."""
    inputs = {f"{stem}_in{i}": [f"{stem}_size", 4] for i in range(count)}
    outputs = {f"{stem}_out{i}": [f"{stem}_size", 4] for i in range(count)}
    nodes = [
        node(f"{stem}Op{i}", x, y, domain="own") if own_operators else node("Relu", x, y)
        for i, (x, y) in enumerate(zip(inputs, outputs, strict=True))
    ]
    return save(nodes, inputs, outputs, path=stem[:60] + ".onnx")


def both(*words, **options):
    done = run(*words, "--json", "said.json", **options)
    return done, json.loads(Path("said.json").read_text())


@pytest.mark.parametrize("stem", ["x", "long." * 12, "n" * 400, "模型" * 40])
def test_inspect_fits_and_counts_what_it_leaves_out(stem):
    model = wide_model(300, stem, own_operators=True)
    done = run("inspect", model)
    assert_fits(done)
    assert "hazard: it has operators outside" in done.stdout
    for noun in ("input", "output"):
        shown = len(re.findall(rf"^{noun}\b", done.stdout, flags=re.MULTILINE))
        assert shown > 0
        assert f"... {300 - shown} more {noun}s; -v shows all" in done.stdout
    assert "more operators" in done.stdout
    full = run("inspect", model, "-v").stdout
    assert len(re.findall(r"^(in|out)put\b", full, flags=re.MULTILINE)) == 600
    assert "Op299" in full
    assert "-v shows all" not in full


def test_inspect_leaves_nothing_out_of_a_small_model():
    assert run("inspect", identity()).stdout == run("inspect", identity(), "-v").stdout


def test_inspect_gives_each_of_several_models_a_row():
    models = [identity(f"{'m' * 80}{i}.onnx", shape=(1, 4)) for i in range(50)]
    done, said = both("inspect", *models)
    assert_fits(done, rows=50)
    assert done.stdout.count("fp32") == 50
    assert done.stdout.count("batch is fixed") == 1
    assert said["models"] == [document("inspect", models[0]) | {"model": each} for each in models]
    assert run("inspect", *models[:2], "-v").stdout.count("input 'x'") == 2


def test_convert_leads_with_the_file_its_error_and_the_share():
    names = ["x", *(f"/encoder/layer.{i}/attention/output/product" for i in range(59)), "y"]
    nodes = [node("MatMul", f"{a} w", b) for a, b in pairwise(names)]
    model = save(nodes, {"x": [1, 8]}, weights={"w": np.eye(8, dtype=np.float32)})
    kept = [word for name in names[1:31] for word in ("--keep-fp32", name)]
    words = ("convert", model, "--precision", "fp16", "--strict-precision", *kept, "-o", "out.onnx")
    done, said = both(*words)
    assert_fits(done)
    wrote, error, likeness, share, *_ = done.stdout.splitlines()
    assert wrote.startswith("wrote 'out.onnx'")
    assert error.endswith(f"up to {said['rel_l2']:.2g}, within the limit of 0.01")
    assert likeness.startswith("likeness to the original: cosine ")
    assert share.startswith("converted 50.0% of the FLOPs")
    assert "kept in fp32: 30 nodes (30 MatMul)" in done.stdout
    assert said["error_limit"] == 0.01
    assert said["size_bytes"] == Path("out.onnx").stat().st_size
    assert said["inputs"] == [{"name": "x", "type": "float32", "dims": [1, 8]}]
    full = run(*words, "-v").stdout
    assert all(name in full for name in names[1:31])


def test_convert_and_compile_fit_with_many_inputs():
    model = wide_model(60, "n" * 150)
    assert_fits(run("convert", model, "--batch", 2, "-o", "out.onnx"))
    done, said = both("compile", model, "--batch", "1,2", "-o", "b{batch}.onnx")
    assert_fits(done, rows=2)
    assert done.stdout.startswith("wrote 2 files")
    for batch, artifact in enumerate(said["artifacts"], start=1):
        assert (artifact["output"], artifact["batch"]) == (f"b{batch}.onnx", batch)
        assert artifact["rel_l2"] <= artifact["error_limit"]
        assert len(artifact["changes"]) >= 60


def test_batches_that_fail_alike_share_an_error():
    model = save([node("Unheard", "x", "y", domain="own")], {"x": ["N", 4]})
    done, said = both("compile", model, "--batch", "1..4", "-o", "b{batch}.onnx", status=3)
    assert_fits(done)
    assert len(done.stderr.splitlines()) == 1
    assert "scratch" not in done.stderr
    assert "batch 1, 2, 4: " in done.stderr
    assert all(each["output"] is None and each["reason"] for each in said["artifacts"])


def test_calibrate_says_what_it_wrote():
    flags = ("-o", "p.json", "--threads", 1, "--time", 1, *scripted())
    done, said = both("calibrate", *flags, program=SCRIPTED)
    assert_fits(done)
    assert done.stdout.startswith("wrote 'p.json'")
    (setting,) = said["profiles"][0]["settings"]
    assert f"{setting['validation']['mean_error']:.1%}" in done.stdout
    assert (said["output"], said["errors"]) == ("p.json", [])


@pytest.mark.parametrize(
    "words",
    ["backends", "backends --check --backend ort", "profiles list", "profiles show s10-*"],
)
def test_the_listings_fit(words):
    assert_fits(run(*words.split()))


def test_profiles_and_the_cache_answer_in_json():
    _, said = both("profiles", "install", "s10-gpu-fp32", "--name", "mine")
    file = Path(said["installed"])
    assert file.is_file()
    assert said["profiles"][0]["name"] == "mine"
    assert run("profiles", "list").stdout.splitlines()[1].startswith("mine ")
    assert both("profiles", "remove", "mine")[1]["removed"] == str(file)
    assert not file.exists()
    for action in ("show", "clear"):
        _, said = both("cache", action)
        assert (said["cache_folder"], said["entries"]) == (str(Path("cache").absolute()), 0)


def test_an_error_wraps_but_keeps_a_path_whole():
    path = "folder/" * 20 + "absent.onnx"
    done = run("inspect", path, status=2)
    assert path in done.wrapped_stderr
    assert all(len(line) <= 100 or path in line for line in done.wrapped_stderr.splitlines())


@needs_shared
def test_inspect_fits_on_the_shared_models():
    models = sorted([*SHARED.rglob("*.onnx"), *SHARED.rglob("*.pdmodel")])
    for model in models:
        assert_fits(run("inspect", model))
    assert_fits(run("inspect", *models), rows=len(models))


@needs_shared
@pytest.mark.parametrize("name", ["tiny_gpt2_kvcache", "tiny_transformer", "gtcrn_stream"])
def test_convert_and_compile_fit_on_shared_models(name):
    model = SHARED / "models" / f"{name}.onnx"
    assert_fits(run("convert", model, "--precision", "fp16", "-o", "a.onnx", status=(0, 3)))
    assert_fits(run("compile", model, "-o", "b.onnx", status=(0, 3)))
