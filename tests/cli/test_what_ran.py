"""A row says what ran: its model, its shapes and its runtime's build, in text that stays text."""

import csv
import json
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import onnx
import pytest

import infermeter
from made_up import measured, predicted, save_result
from support import (
    QUICK,
    SCRIPTED,
    build,
    document,
    identity,
    node,
    noise,
    refusal,
    row,
    run,
    save,
    scripted,
    wait_until,
)

FILES = ("--csv", "r.csv", "--markdown", "r.md", "--html", "r.html", "--json", "r.json")


def linear(path="model.onnx", seed=0, **saving):
    model = build(
        [node("MatMul", "x w", "y")], {"x": ["N", 32]}, None, {"w": noise(32, 32, seed=seed)}
    )
    onnx.save(model, path, **saving)
    return path


def page(*results):
    html = run("report", *results, "-o", "-").stdout
    return json.loads(re.search('id="data">(.*?)</script>', html)[1])


def setting(data, name):
    return next(each["values"] for each in data["settings"] if each["name"] == name)


def csv_lines():
    return list(csv.DictReader(Path("r.csv").read_text().splitlines()))


def test_weights_that_change_during_a_sweep_fail_their_model_alone():
    # The scripted back end gives back its input, which is right for this model.
    model = build([node("Add", "x w", "y")], {"x": [32, 32]}, weights={"w": noise(32, 32) * 0})
    onnx.save(model, "a.onnx", save_as_external_data=True, location="a.data")
    command = [SCRIPTED, "bench", "a.onnx", identity("b.onnx"), *scripted(call_ms=30)]
    with subprocess.Popen([*command, "--iterations", "16", "--json", "r.json"]) as process:
        wait_until(Path("r.json").exists)
        noise(32, 32, seed=1).tofile("a.data")
    changed, other = json.loads(Path("r.json").read_text())["results"]
    assert process.returncode == 3
    assert "'a.data' changed during the run" in changed["reason"]
    assert other["measurement"]["calls"] == 16


def test_a_resume_knows_the_build_of_the_runtime_wherever_it_lies():
    command = ["bench", identity(), *QUICK, "--json", "r.json", "--resume"]
    run(*command)
    result = json.loads(Path("r.json").read_text())
    copy = Path(shutil.copy(result["results"][0]["effective"]["library"], "."))
    run(*command, "--runtime", f"ort={copy}")
    with copy.open("ab") as file:
        file.write(b"\0")
    assert "another build of ort" in refusal(*command, "--runtime", f"ort={copy}")

    # An earlier release saved neither the build nor the quota.
    del result["results"][0]["digests"], result["environment"]["cpu_quota"]
    Path("r.json").write_text(json.dumps(result))
    run(*command)
    assert json.loads(Path("r.json").read_text())["results"][0]["digests"]["runtime"]


def test_a_model_and_inputs_from_memory_resume():
    options = {"inputs": noise(1, 32), "warmup": 0, "json": "r.json", "resume": True}
    (first,) = infermeter.bench(onnx.load(linear()), iterations=2, **options)
    (second,) = infermeter.bench(onnx.load(linear()), iterations=4, **options)
    assert second.measurement.observations[:2] == first.measurement.observations
    assert (second.model, second.effective.model, second.measurement.calls) == ("test", "test", 4)
    with pytest.raises(infermeter.InputError, match="cannot resume"):
        infermeter.bench(onnx.load(linear(seed=1)), iterations=4, **options)


def test_inputs_take_their_shapes_in_step():
    model = save([node("Add", "a b", "y")], {"a": ["N", "L"], "b": ["N", "L"]})
    shapes = [f"--shape={name}=1x{size}" for size in (3, 5) for name in "ab"]
    done = run("bench", model, *shapes, *QUICK, *FILES)
    results = json.loads(Path("r.json").read_text())["results"]
    assert [[each["shape"][1] for each in r["inputs"]] for r in results] == [[3, 3], [5, 5]]
    assert [each["rank"] for each in results] == [None, None]
    assert [line["shapes"] for line in csv_lines()] == ["a=1x3 b=1x3", "a=1x5 b=1x5"]
    assert "a=1x5 b=1x5" in done.stdout
    assert "one for each case" in refusal("bench", model, *shapes, "--shape", "a=1x7")
    assert "given twice" in refusal("inspect", model, *shapes)


def test_a_second_shape_is_compared_and_resumed_and_can_be_given_in_python():
    model = identity(shape=("N", "L"))
    run("bench", model, "--shape", "x=1x3", *QUICK, "--json", "r.json")
    (before,) = infermeter.load("r.json")
    shape = {"x": [(1, 3), (2, 5)]}
    after = infermeter.bench(model, shape=shape, iterations=2, warmup=0, json="r.json", resume=True)
    assert [(each.batch, each.shapes.x) for each in after] == [(1, [1, 3]), (2, [2, 5])]
    assert after[0].measurement == before.measurement
    both = document("compare", model, model, "--shape", "x=1x3", "--shape", "x=1x5", *QUICK)
    assert [each["mismatch"] for each in both["comparisons"]] == [None, None]


@pytest.mark.parametrize(
    ("seed", "flags", "words"),
    [(1, [], "different models"), (0, ["--value", "x=2"], "different inputs"), (0, [], None)],
)
def test_a_report_keeps_unlike_work_of_one_name_apart(seed, flags, words):
    run("bench", linear(), *QUICK, "--threads", 1, "--json", "a.json")
    run("bench", linear(seed=seed), *flags, *QUICK, "--threads", 2, "--json", "b.json")
    data = page("a.json", "b.json")
    is_ranked = any({"best", "tie"} & set(each["marks"]) for each in data["rows"])
    assert is_ranked == (words is None)
    if words:
        assert setting(data, "model") == ["model.onnx (1)", "model.onnx (2)"]
        assert any(words in warning for warning in data["warnings"])


@pytest.mark.parametrize(("gain", "is_apart"), [(1.001, False), (1.002, True), (None, True)])
def test_a_report_keeps_other_sources_apart(gain, is_apart):
    def scaled(by, path):
        return save(
            [node("Mul", "x w", "y")], {"x": [1, 4]}, None, {"w": np.float32(by)}, path=path
        )

    for name, by, threads in (("a.json", 1.001, 1), ("b.json", gain, 2)):
        source = ("--source", scaled(by, "old.onnx")) if by else ()
        run("bench", scaled(1, "new.onnx"), *source, *QUICK, "--threads", threads, "--json", name)
    warnings = page("a.json", "b.json")["warnings"]
    assert any("different source models" in warning for warning in warnings) == is_apart


def test_only_models_scored_on_the_same_data_share_a_chart():
    for name, model, seed in (("a", 0, 0), ("b", 1, 0), ("c", 2, 1)):
        np.savez("data", x=noise(8, 32, seed=seed), labels=np.arange(8))
        run("eval", linear(f"{name}.onnx", model), "--data=data.npz", *QUICK, f"--json={name}.json")
    assert [sorted(each["rows"]) for each in page("a.json", "b.json", "c.json")["tradeOffs"]] == [
        [0, 1]
    ]


def test_two_builds_of_one_version_are_named():
    results = [
        measured(ms, effective={"runtime_version": "1.0"}, digests={"runtime": {"main": str(ms)}})
        for ms in (1, 2)
    ]
    assert setting(page(save_result("r.json", results)), "runtime") == [
        "ort 1.0 build 1",
        "ort 1.0 build 2",
    ]


def marks(*results):
    return [" ".join(each["marks"]) for each in page(save_result("r.json", list(results)))["rows"]]


def test_an_unchecked_row_wins_only_among_its_like():
    unknown = {"unchecked": "pass --source"}
    assert marks(measured(1, **unknown), measured(2, threads=2)) == ["unchecked", "best"]
    assert marks(measured(1, **unknown), measured(2, "n.onnx", **unknown)) == ["unchecked"] * 2
    assert marks(measured(1, **unknown), measured(2, threads=2, **unknown))[0] == "best unchecked"


def test_files_of_one_source_are_ranked_together():
    original = [measured(ms, threads=ms, digests={"model": "s"}) for ms in (3, 4)]
    made = [measured(ms, "q.onnx", threads=ms, digests={"source": "s"}) for ms in (1, 2)]
    assert marks(*original, *made) == ["", "", "best", ""]


def test_outputs_and_fixed_shapes_reach_every_format():
    done = run("bench", linear(), "--backend", "ort,openvino", "--batch", 3, "-v", *QUICK, *FILES)
    texts = [done.stdout, Path("r.md").read_text(), Path("r.html").read_text()]
    assert all("output 'y': float32 3x32" in text for text in texts)
    assert all("row 2: the runtime was given fixed shapes" in text for text in texts)
    assert [line["fixed_shapes"] for line in csv_lines()] == ["false", "true"]
    assert csv_lines()[0]["outputs"] == "output 'y': float32 3x32"
    assert "output 'y': float32 3x32" in infermeter.load("r.json").to_text(verbose=True)


def test_a_lower_bound_has_no_interval():
    bound = predicted(2)
    bound["prediction"] |= {"ci_high": None, "lower_bound": True}
    data = page(save_result("r.json", [bound]))
    assert data["highlights"][0]["headline"] == "A call is predicted to take at least 2.00 ms"
    assert data["rows"][0]["predicted"] == [2]
    assert "at least 2" in repr(infermeter.load("r.json"))
    assert page(save_result("r.json", [bound, measured(50)]))["checks"] == []


def test_names_steer_neither_a_terminal_nor_a_page():
    name = "a\x1b[2J\x9b\r\u202e\u2067\u200f\nFORGED"
    nodes = [node("Relu", name, f"{name}y", name=name)]
    model = save(nodes, {name: [name, 4]}, {f"{name}y": None}, path=f"{name}.onnx")
    texts = []
    for command in (
        ["bench", model, *QUICK, *FILES],
        ["profile", model, *QUICK, *FILES],
        ["predict", model, "--profile", "pixel4-1large-fp32", "--kernels", *FILES],
        ["inspect", model],
        ["inspect", model, "--json", "-"],
        ["convert", model, "--precision", "fp16", "-o", f"half{model}"],
        ["compile", model, "-o", f"compiled{model}"],
    ):
        done = run(*command)
        texts += [done.stdout, done.stderr]
        texts += [Path(file).read_bytes().decode() for file in ("r.csv", "r.md", "r.html")]
    for text in texts:
        assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n"}
        assert "\nFORGED" not in text
    assert row(model)["inputs"][0]["name"] == name
