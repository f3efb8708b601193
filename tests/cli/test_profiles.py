"""Profiles by name, and the built-in ones for phones."""

import csv
import random
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest

from support import ROOT, SHARED, document, needs_shared, node, noise, refusal, run, save, warned

PIXEL = "pixel4-1large-fp32"
ALL_PHONES = "*-fp32,*-int8"
PHONES = SHARED / "phones"
PARAMETERS = ROOT / "src" / "predict" / "built_in" / "phones.txt"
TIMES, KERNELS = "tflite_cnn_e2e.csv", "tflite_cnn_ops_gpu.csv"


def listed(*pattern):
    return {each["name"]: each for each in document("profiles", "list", *pattern)["profiles"]}


def predicted(model, *flags, profile=PIXEL):
    return document("predict", model, "--profile", profile, *flags)["results"]


def prediction(*arguments, **options):
    (only,) = predicted(*arguments, **options)
    return only["prediction"]


def width(each):
    return each["ci_high"] / each["ci_low"]


def test_every_setting_is_built_in_with_credit_and_without_rows():
    profiles = listed("*-fp32") | listed("*-int8")
    assert len(profiles) == 90
    for profile in profiles.values():
        (setting,) = profile["settings"]
        assert "Li, Paolieri and Golubchik" in profile["origin"]
        assert setting["rows"] == 0
        assert 0 < setting["validation"]["mean_error"] < setting["validation"]["flops_error"]
    assert profiles["s10-1large2med-int8"]["settings"][0]["threads"] == 3
    assert profiles["iphone7-gpu-fp32"]["settings"][0]["device"] == "gpu"
    for words in (("list", "-v"), ("list", "pixel4-*"), ("show", PIXEL)):
        text = run("profiles", *words).stdout
        assert "Golubchik" in text
        assert f"{profiles[PIXEL]['settings'][0]['validation']['mean_error']:.1%}" in text
        assert max(map(len, text.splitlines())) <= 100


def test_a_prediction_says_what_it_stands_for():
    text = run("predict", "zoo:resnet18", "--profile", PIXEL, "-v").stdout
    for words in ("tflite on Pixel 4", "1 large core", "CNNs at batch 1", "outside"):
        assert words in text
    result = prediction("zoo:resnet18")
    assert result["outside_share"] == 0
    assert result["ci_low"] < result["ms"] < result["ci_high"]


def test_patterns_and_lists_give_each_profile_once():
    rows = predicted("zoo:resnet18", "--profile", PIXEL, profile="PIXEL4-*,s10-gpu-fp32")
    names = [row["prediction"]["profile"] for row in rows]
    assert names == [*listed("pixel4-*"), "s10-gpu-fp32"]
    assert len(predicted("zoo:resnet18", "--precision", "int8", profile="pixel4-*")) == 9
    assert PIXEL in refusal("predict", "zoo:resnet18", "--profile", "pixel4-1large")
    assert "profiles list" in refusal("predict", "zoo:resnet18", "--profile", "nokia-*")


def test_the_gpu_links_a_sum_but_not_a_gate():
    nodes = [
        node("Conv", "x w", "a"),
        node("Add", "a x", "b"),
        node("Relu", "b", "c"),
        node("GlobalAveragePool", "c", "d"),
        node("Conv", "d w", "e"),
        node("Sigmoid", "e", "f"),
        node("Mul", "f c", "y"),
    ]
    model = save(nodes, {"x": [1, 16, 28, 28]}, weights={"w": noise(16, 16, 1, 1)})
    cpu, gpu = (
        " ".join(kernel["op"] for kernel in row["kernels"])
        for row in predicted(model, profile=f"{PIXEL},pixel4-gpu-fp32")
    )
    assert cpu == "Conv Add GlobalAveragePool Conv Sigmoid Mul"
    assert gpu == "Conv GlobalAveragePool Conv Mul"


def test_a_quantised_model_costs_what_its_float_form_does_at_int8():
    weights = {"w": noise(32, 32, 3, 3), "s": np.float32(0.1), "z": np.int8(0)}
    weights["q"] = np.ones((32, 32, 3, 3), np.int8)
    inputs = {"x": [1, 32, 56, 56]}
    pool = {"kernel_shape": [2, 2]}
    plain = [node("Conv", "x w", "a"), node("MaxPool", "a", "y", **pool)]
    quantised = [
        node("QuantizeLinear", "x s z", "xq"),
        node("DequantizeLinear", "xq s z", "xd"),
        node("DequantizeLinear", "q s z", "wd"),
        node("Conv", "xd wd", "a"),
        node("QuantizeLinear", "a s z", "aq"),
        node("DequantizeLinear", "aq s z", "ad"),
        node("MaxPool", "ad", "y", **pool),
    ]
    want = prediction(save(plain, inputs, weights=weights), profile="pixel4-1large-int8")
    got = prediction(save(quantised, inputs, weights=weights), profile="pixel4-1large-*")
    assert got["ms"] == pytest.approx(want["ms"])


def test_a_batch_lies_outside_and_widens_the_interval():
    one, eight = (row["prediction"] for row in predicted("zoo:resnet18", "--batch", "1,8"))
    assert eight["outside_share"] == pytest.approx(1)
    assert 6 < eight["ms"] / one["ms"] < 8.1
    assert width(eight) > 2 * width(one)


@pytest.mark.parametrize("op", ["MatMul", "Softmax", "Erf", "Transpose"])
def test_what_the_data_never_had_is_outside_and_not_free(op):
    inputs = "x w" if op == "MatMul" else "x"
    weights = {"w": np.ones((512, 512), np.float32)}
    model = save([node(op, inputs, "y")], {"x": [1, 512, 512]}, weights=weights)
    for row in predicted(model, profile=ALL_PHONES):
        assert row["prediction"]["outside_share"] == pytest.approx(1)
        assert warned(row, op)
        # No phone moves the half megabyte of its int8 form at 50 GB/s.
        assert row["kernels"][0]["ms"] > 0.01


def test_an_installed_profile_is_used_listed_and_removed():
    run("profiles", "install", "mi8se-2large-fp32", "--name", "SD710")
    assert listed()["SD710"]["kind"] == "installed"
    for batch in (1, 2):
        own, original = (
            prediction("zoo:resnet18", "--batch", batch, profile=name)
            for name in ("sd710", "mi8se-2large-fp32")
        )
        assert own == original | {"profile": "SD710"}
    shutil.copy("data-home/infermeter/profiles/SD710.json", "board.json")
    run("profiles", "install", "board.json")
    run("profiles", "remove", "SD710")
    assert [name for name, each in listed().items() if each["kind"] == "installed"] == ["board"]
    assert "no profile is installed" in refusal("profiles", "remove", PIXEL)


def test_an_installed_profile_is_never_lost():
    run("profiles", "install", PIXEL, "--name", "mine")
    file = Path("data-home/infermeter/profiles/mine.json")
    before = file.read_bytes()
    Path("broken.json").write_bytes(before[:500])
    assert "--force" in refusal("profiles", "install", "s10-gpu-fp32", "--name", "MINE")
    assert "cut off" in refusal("profiles", "install", "broken.json", "--name", "mine", "--force")
    refusal("profiles", "show", "mine", "--json", file)
    refusal("predict", "zoo:resnet18", "--profile", "mine", "--json", file)
    assert file.read_bytes() == before
    run("profiles", "install", "s10-gpu-fp32", "--name", "MINE", "--force")
    assert "Galaxy" in listed("mine")["mine"]["device"]


@pytest.mark.parametrize("name", ["../up", "a/b", "a*", "a,b", "", ".x", "a b", "x" * 65, PIXEL])
def test_a_name_that_would_mislead_is_refused(name):
    assert "--name" in refusal("profiles", "install", "s10-gpu-fp32", "--name", name)
    assert not Path("data-home").exists()


def test_a_damaged_installed_profile_hides_no_other():
    run("profiles", "install", PIXEL, "--name", "mine")
    Path("data-home/infermeter/profiles/mine.json").write_text("{")
    done = run("profiles", "list")
    assert PIXEL in done.stdout
    assert "profiles remove mine" in done.stderr


def test_an_action_takes_only_its_own_words_and_flags():
    assert "profiles show P" in refusal("profiles", "show")
    assert "--force" in refusal("profiles", "list", "--force")
    assert "one at a time" in refusal("profiles", "install", "s10-*", "--name", "mine")


def fit_phones(*arguments, to):
    Path(to).write_text(run("phones", *arguments, program="fit-profiles").stdout)


def refused_fit(*arguments):
    done = run("phones", *arguments, program="fit-profiles", status=2)
    assert done.stdout == ""
    return done.stderr


def test_the_fit_names_what_it_lacks():
    assert "FOLDER" in refused_fit()
    assert TIMES in refused_fit(".")


def test_damaged_parameters_are_refused_or_used():
    text = PARAMETERS.read_text()
    Path("cut.txt").write_text(text[: len(text) // 2])
    assert "cut off" in refusal("profiles", "show", "cut.txt")
    chance = random.Random(0)
    for _ in range(30):
        words = text.split(" ")
        words[chance.randrange(len(words))] = chance.choice(["", "-1", "nan", "1e400", "\n", "7"])
        Path("changed.txt").write_text(" ".join(words))
        done = run("profiles", "show", "changed.txt", status=(0, 2))
        assert done.returncode == 0 or "changed.txt" in done.stderr


@needs_shared
def test_the_shipped_parameters_are_what_the_fit_gives():
    fit_phones(PHONES, to="phones.txt")
    result = document("profiles", "show", "phones.txt")
    errors = [each["settings"][0]["validation"]["mean_error"] for each in result["profiles"]]
    assert statistics.median(errors) <= 0.06
    assert max(errors) <= 0.15
    again, shipped = (
        {
            row["prediction"]["profile"].removeprefix("phones.txt:"): row["prediction"]["ms"]
            for row in predicted("zoo:mobilenet_v2", profile=profile)
        }
        for profile in ("phones.txt", ALL_PHONES)
    )
    assert again == pytest.approx(shipped, rel=1e-3)


@needs_shared
@pytest.mark.parametrize(
    ("model", "family", "twin"),
    [("resnet18", "resnet", "resnet18"), ("mobilenet_v2", "mobilenetv2", "mobilenetv2b_w1")],
)
def test_a_graph_gets_the_published_time_without_its_family(model, family, twin):
    fit_phones(PHONES, family, to="held.txt")
    with (PHONES / TIMES).open() as file:
        (times,) = (row for row in csv.DictReader(file) if row["model"] == twin)
    errors = []
    for row in predicted(f"zoo:{model}", "--precision", "fp32", profile="held.txt"):
        assert f"without {family}" in row["prediction"]["basis"]
        phone, cores, _ = row["prediction"]["profile"].split(":")[1].split("-")
        errors.append(row["prediction"]["ms"] * 1000 / float(times[f"{phone}|{cores}|float|mean"]))
    assert np.abs(np.array(errors) - 1).mean() < 0.12


@needs_shared
@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (TIMES, ",908365.0,", ",-5,", "line 2: '-5' is no time"),
        (TIMES, ",908365.0,", ",", "cells"),
        (TIMES, "bagnet9,", "other9,", "no kernel of 'other9'"),
        (KERNELS, "'Stride': '1'", "'Stride': 'x'", "line 2: its features have no usable 'Stride'"),
        (KERNELS, "CONV_2D", "LSTM", "'LSTM'"),
    ],
)
def test_damaged_phone_data_is_named(file, old, new, words):
    for name in (TIMES, KERNELS):
        text = (PHONES / name).read_text()
        Path(name).write_text(text.replace(old, new, 1) if name == file else text)
    assert words in refused_fit(".")


@needs_shared
def test_an_unknown_family_lists_the_known_ones():
    assert "mobilenetv3" in refused_fit(PHONES, "x")
