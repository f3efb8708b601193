"""`tune`, and the folder that it writes."""

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import (
    ROOT,
    SCRIPTED,
    build,
    document,
    identity,
    node,
    noise,
    refusal,
    rel_l2,
    run,
    save,
    session,
    warned,
)
from tuned_programs import PACKAGES, compile_for_ort, median_ms

SHORT = ("--time", 1)
# Short processes in a long budget, so that a slow machine skips nothing.
FEW_CALLS = ("--device", "cpu", "--threads", 1, "--iterations", 16, "--warmup", 0)
ONE_CASE = ("--backend", "ort", "--threads", 1, *SHORT)
ODD_NAME = 'a"\\@model@\né\U0001f600'


def tune(*arguments, **options):
    return document("tune", *arguments, "-o", "out", **options)


def settings():
    return json.loads(Path("out/settings.json").read_text())


def rivals(**second):
    """Two scripted back ends: the default takes 20 ms, and the other is as the options say."""
    flags = ["--backend", "scripted,scripted-compiler", "--option", "scripted:call_ms=20"]
    for key, value in second.items():
        flags += ["--option", f"scripted-compiler:{key}={value}"]
    return [identity(), *flags, *FEW_CALLS]


def layer(batch="N"):
    nodes = [node("MatMul", "x w", "y")]
    return build(nodes, {"x": [batch, 64]}, {"y": [batch, 64]}, {"w": noise(64, 64)})


def program():
    return runpy.run_path("out/run.py")


def test_the_faster_case_is_picked_and_saved():
    result = tune(*rivals(call_ms=0.1), program=SCRIPTED)
    tuning, rows = result["tuning"], result["results"]
    assert (tuning["met"], tuning["pick"], tuning["baseline"]) == (True, 0, 1)
    assert [(each["backend"], each["rank"]) for each in rows] == [
        ("scripted-compiler", "best"),
        ("scripted", None),
    ]
    assert tuning["gain"]["ratio"] >= tuning["gain"]["ci_low"] > 1
    assert Path("out", settings()["model"]).name == "tuned.scripted"
    assert warned(result, "no programs were written")
    assert json.loads(Path("out/result.json").read_text())["tuning"] == tuning
    run("compare", "out/result.json", "out/result.json")


@pytest.mark.parametrize(("fault", "seconds"), [("wrong", 60), ("crash", 60), ("hang", 2)])
def test_a_faulty_rival_leaves_the_unchanged_model(fault, seconds):
    result = tune(*rivals(fault=fault), "--time", seconds, program=SCRIPTED)
    assert "keep row 1" in result["tuning"]["finding"]
    assert "Nothing beats" not in result["tuning"]["finding"] or fault == "wrong"
    assert settings()["unchanged"]
    assert Path("out/tuned.onnx").read_bytes() == Path("model.onnx").read_bytes()
    assert warned(result, "for want of time") == (fault == "hang")


def test_when_nothing_meets_the_limits_the_nearest_is_shown():
    flags = ["--max-latency", "500us", "--latency-percentile", 90, "-o", "out"]
    done = run("tune", *rivals(call_ms=1), *flags, status=1, program=SCRIPTED)
    words = " ".join(done.stdout.split())
    assert "The nearest is row 1 (scripted-compiler" in words
    assert "is over --max-latency 0.5ms" in words
    assert not Path("out").exists()


def test_a_percentile_that_the_calls_cannot_show_is_undecided():
    flags = ["--backend", "scripted", "--threads", 1, "--time", 1, "-o", "out", "--json", "r.json"]
    limit = ["--max-latency", "100s", "--latency-percentile", 99.9999]
    done = run("tune", identity(), *flags, *limit, status=3, program=SCRIPTED)
    assert "gate undecided" in done.stderr
    tuning = json.loads(Path("r.json").read_text())["tuning"]
    assert (tuning["met"], tuning["undecided"]) == (False, True)
    assert not Path("out").exists()


def test_when_nothing_runs_the_status_says_so():
    flags = ["--backend", "scripted", "--option", "scripted:fault=refuse"]
    assert tune(identity(), *flags, status=3, program=SCRIPTED)["tuning"]["pick"] is None


def test_precisions_that_cannot_win_are_skipped_aloud():
    onnx.save(layer(), "model.onnx")
    result = tune("model.onnx", *ONE_CASE, "--precision", "fp32,bf16,int8", "--batch", "1,8")
    assert [each["precision"] for each in result["results"]] == ["fp32"]
    for words in ("--calibration-data", "bf16", "larger batches"):
        assert warned(result, words)


def test_a_drop_in_accuracy_rules_a_case_out():
    # The scripted back ends give their input back, which here is the wrong class.
    save([node("Neg", "x", "y")], {"x": ["N", 4]})
    samples = noise(40, 4)
    np.savez("data.npz", x=samples, labels=samples.argmin(1))
    flags = ["--backend", "ort,scripted", *FEW_CALLS, "--max-error", "1000%"]
    flags += ["--option", "scripted:call_ms=0", "--data", "data.npz", "--max-drop", "1%"]
    pick, other = tune("model.onnx", *flags, program=SCRIPTED)["results"]
    assert (pick["backend"], pick["accuracy"]["top1"]) == ("ort", 1)
    assert warned(other, "100.00 points lower")


def test_files_in_the_folder_are_kept():
    Path("out").mkdir()
    for name in ("notes.txt", "run.py"):
        Path("out", name).write_text("mine")
    assert "--force" in refusal("tune", identity("out/model.onnx"), "-o", "out")
    assert Path("out/run.py").read_text() == "mine"
    tune("out/model.onnx", *ONE_CASE, "--force")
    assert Path("out/notes.txt").read_text() == "mine"
    assert "in use" in refusal("tune", "out/tuned.onnx", "-o", "out", "--force")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "-o DIR"),
        (("-o", "model.onnx/out"), "not a folder"),
        (("-o", "out", "model.onnx"), "one model"),
        (("-o", "out", "--goal", "speed"), "latency, throughput"),
        (("-o", "out", "--max-latency", "fast"), "5ms"),
        (("-o", "out", "--max-latency", "nan"), "5ms"),
        (("-o", "out", "--max-latency", 5, "--latency-percentile", 0.99), "50 to 100"),
        (("-o", "out", "--latency-percentile", 95), "--max-latency"),
        (("-o", "out", "--max-drop", "1%"), "--data"),
        (("-o", "out", "--dim", "N=1,2"), "one size"),
        (("-o", "out", "--shape", "x=1x4", "--shape", "x=2x4"), "one --shape"),
        (("-o", "out", "--backend", "caffe"), "not known"),
    ],
)
def test_bad_requests_are_refused(flags, words):
    assert words in refusal("tune", identity(), *flags)
    assert not Path("out").exists()


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_the_python_program_runs_the_pick(backend):
    onnx.save(layer(batch=1), "model.onnx", save_as_external_data=True, location="weights")
    flags = ["--backend", backend, "--threads", 1, "--batch", 4, "--streams", 2]
    tune("model.onnx", "--goal", "throughput", *flags, *SHORT)
    Path("weights").unlink()
    assert (settings()["batch"], settings()["streams"]) == (4, 2)
    median_ms(run("out/run.py", 0.05, program=sys.executable))
    inputs = program()["sample_inputs"]()
    done = program()["make_call"](inputs)()
    got = done[0].copy_outputs_to_cpu()[0] if backend == "ort" else done.results["y"]
    assert rel_l2(got, inputs["x"] @ noise(64, 64)) < 1e-5
    assert session("out/tuned.onnx").run(None, inputs)[0].shape == (4, 64)


def test_the_programs_take_odd_names_strings_and_state():
    nodes = [node("Add", f"{ODD_NAME} s", "y"), node("Identity", "text", "echo")]
    inputs = {ODD_NAME: [1, 2], "s": [1, 2], "text": (np.object_, [1])}
    save(nodes, inputs, {"y": [1, 2], "echo": (np.object_, [1])})
    tune("model.onnx", *ONE_CASE, "--state", "s=y", "--value", "text=héllo")
    fed = program()["sample_inputs"]()
    call = program()["make_call"](fed)
    call()
    total, echo = call()
    assert np.array_equal(total, 2 * fed[ODD_NAME])
    assert list(echo) == ["héllo"]
    env = os.environ | compile_for_ort(PACKAGES)
    median_ms(run(0.05, program="./run", cwd="out", env=env))
    saved = settings()
    Path("out/settings.json").write_text(json.dumps(saved))  # with its names as \u escapes
    median_ms(run(0.05, program="./run", cwd="out", env=env))
    for key, value in (("batch", 99), ("streams", 0), ("optimization", "al")):
        Path("out/settings.json").write_text(json.dumps(saved | {key: value}, ensure_ascii=False))
        assert key in run(program="./run", cwd="out", env=env, status=1).stderr
    Path("out/settings.json").write_text(Path("out/settings.json").read_text()[:200])
    assert "cut off" in run(program="./run", cwd="out", env=env, status=1).stderr


def test_the_python_program_follows_its_settings():
    options = {"enable_mem_pattern": "false", "execution_mode": "parallel"}
    options["session.disable_prepacking"] = "1"
    tune(identity(), *ONE_CASE, *(f"--option=ort:{key}={value}" for key, value in options.items()))
    assert Path("out/run.py").read_text() == (ROOT / "src/tune/programs/ort_cpu.py").read_text()
    Path("out/settings.json").write_text(json.dumps(settings() | {"threads": 2}))
    used = program()["load"]().get_session_options()
    assert (used.intra_op_num_threads, used.enable_mem_pattern) == (2, False)
    assert used.execution_mode.name == "ORT_PARALLEL"
    assert used.get_session_config_entry("session.disable_prepacking") == "1"
    Path("out/settings.json").write_text(json.dumps(settings() | {"batch": 99}))
    with pytest.raises(SystemExit, match="--batch"):
        program()
