"""Like work, the difference in outputs, and resuming. No outcome here depends on a clock."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import (
    QUICK,
    ROOT,
    SCRIPTED,
    build,
    document,
    identity,
    node,
    noise,
    run,
    save,
    scripted,
)

WEIGHTS = noise(4, 4)
EXACT = ("--max-difference", "0.001%", *QUICK)
# No machine is noisy enough to miss it, so only something else can stop the gate.
ANY_TIME = ("--max-slowdown", "1e12%", "--iterations", 8)


def linear(path, weights=WEIGHTS, shape=("N", 4), x="x", y="y"):
    nodes = [node("MatMul", f"{x} w", y)]
    return save(nodes, {x: list(shape)}, {y: None}, {"w": weights}, path=path)


def with_weights_beside(path, weights):
    model = build([node("MatMul", "x w", "y")], {"x": ["N", 4]}, None, {"w": weights})
    Path(f"{path}.data").unlink(missing_ok=True)
    location = f"{Path(path).name}.data"
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)
    return path


def load(path):
    return json.loads(Path(path).read_text())


def saved(path, *flags, change=None, spread=1.001):
    """A real result, whose time is set to 10 ms."""
    result = document("bench", identity(shape=["N", "n"]), *QUICK, *flags)
    for each in result["results"]:
        each["latency_ms"].update(median=10, ci_low=10 / spread, ci_high=10 * spread)
    if change:
        change(result)
    Path(path).write_text(json.dumps(result))
    return path


def test_the_difference_is_in_every_format_and_the_gate_leads():
    files = ["--json", "r.json", "--csv", "r.csv", "--markdown", "r.md", "--html", "r.html"]
    sides = [linear("a.onnx"), linear("b.onnx", WEIGHTS * 1.25)]
    done = run("compare", *sides, "--max-difference", "7%", *QUICK, *files, status=1)
    assert "gate failed" in done.stderr
    assert done.stdout.startswith("Gate failed (--max-difference 7%)")
    assert re.match(r"\*\*gate failed .*7%.* 25%", Path("r.md").read_text())
    assert re.search(r"<h1>Gate failed .*7%\)</h1>.* 25%", Path("r.html").read_text())
    result = load("r.json")
    assert result["comparisons"][0]["difference"] == pytest.approx(0.25, rel=1e-4)
    assert (result["gate"]["outcome"], result["gate"]["max_difference"]) == ("failed", 0.07)
    line = list(csv.DictReader(Path("r.csv").read_text().splitlines()))[1]
    assert (float(line["difference"]), line["gate"]) == (pytest.approx(0.25, rel=1e-4), "failed")
    run("compare", *sides, "--max-difference", "30%", *QUICK)
    assert "25%" in run("compare", *sides, *QUICK).stdout


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_outputs_that_are_not_finite_fail_any_gate(bad):
    broken = linear("b.onnx", np.full((4, 4), bad, np.float32))
    for a in (linear("a.onnx"), broken):
        assert "not finite" in run("compare", a, broken, *ANY_TIME, status=1).stderr
    run("bench", broken, *QUICK, "--json", "r.json")
    run("compare", "r.json", "r.json", "--max-slowdown", "5%", status=1)


def test_an_output_of_another_shape_fails():
    done = run("compare", linear("a.onnx"), linear("b.onnx", noise(4, 5)), *EXACT, status=1)
    assert "1x4 in A and 1x5 in B" in done.stderr


def test_random_outputs_give_no_difference_and_no_pass():
    model = save([node("RandomUniformLike", "x", "y")], {"x": [1, 4]})
    found = document("compare", model, model, *EXACT, status=3)["comparison"]
    assert (found["difference"], found["difference_reason"]) == (None, "the outputs are random")


@pytest.mark.parametrize(
    "flags",
    [(), ("--range", "x=5..9"), ("--value", "in=3"), ("--inputs", "x.npz"), ("--batch", 16)],
)
def test_inputs_and_outputs_of_other_names_are_matched_by_position(flags):
    np.savez("x.npz", x=noise(2, 4))
    sides = [linear("a.onnx"), linear("b.onnx", shape=(1, 4), x="in", y="out")]
    for ordered in (sides, sides[::-1]):
        result = document("compare", *ordered, *EXACT, *flags)
        a, b = (each["inputs"][0]["digest"] for each in result["results"])
        assert a == b
        assert all(each["error"]["rel_l2"] < 1e-5 for each in result["results"])


@pytest.mark.parametrize("flags", [("--value", "x=1", "--value", "in=2"), ("--inputs", "both.npz")])
def test_values_that_the_user_gave_each_side_are_kept_and_never_pass(flags):
    np.savez("both.npz", **{"x": noise(1, 4), "in": noise(1, 4, seed=1)})
    sides = [linear("a.onnx"), linear("b.onnx", x="in")]
    done = run("compare", *sides, *ANY_TIME, *flags, status=3)
    assert "different values" in done.stderr


@pytest.mark.parametrize(
    ("a", "b", "flags"),
    [
        ([1, 3, 40, 24], [1, 3, "height", "width"], ()),
        (["N", 3, "height", "width"], [1, 3, 40, 24], ()),
        ([1, 3, "height", 24], [1, 3, 40, "width"], ()),
        ([1, 3, "h", "w"], [1, 3, "rows", "columns"], ("--dim", "h=40", "--dim", "columns=24")),
    ],
)
def test_open_sizes_follow_the_other_side(a, b, flags):
    result = document("compare", identity("a.onnx", a), identity("b.onnx", b), *EXACT, *flags)
    assert [each["inputs"][0]["shape"] for each in result["results"]] == [[1, 3, 40, 24]] * 2


def test_unlike_shapes_never_pass():
    sides = [identity("a.onnx", [1, 8]), identity("b.onnx", [1, 4])]
    done = run("compare", *sides, *ANY_TIME, status=3)
    assert re.search("gate undecided: .*1x8 and 1x4", done.stderr)


def test_one_process_a_side_never_passes():
    result = document("compare", identity(), identity(), *ANY_TIME[:2], "--iterations", 1, status=3)
    assert result["comparison"]["verdict"] == "undecided"


def test_a_gate_stops_at_the_first_look_that_decides_it():
    flags = [*scripted(), *ANY_TIME[:2], "--time", 2]
    result = document("compare", identity(), identity(), *flags, program=SCRIPTED)
    assert all(each["measurement"]["processes"] <= 5 for each in result["results"])


def test_two_graphs_on_one_file_of_weights_never_pass():
    shutil.copy(with_weights_beside("model.onnx", WEIGHTS), "old.onnx")
    done = run("compare", "old.onnx", "model.onnx", *ANY_TIME, status=3)
    assert re.search("gate undecided: .*model.onnx.data", done.stderr)
    run("compare", "model.onnx", "./model.onnx", *ANY_TIME)


@pytest.mark.skipif(not shutil.which("git"), reason="git is absent")
def test_the_recipe_for_ci_reads_the_old_weights():
    with_weights_beside("model.onnx", WEIGHTS)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init", "add .", "commit -m old", "update-ref refs/remotes/origin/main HEAD"):
        run(*author, *words.split(), program="git")
    with_weights_beside("model.onnx", WEIGHTS * 2)
    recipe = re.findall(r"```sh\n(.*?)\n```", (ROOT / "docs/ci.md").read_text(), flags=re.S)[0]
    assert subprocess.run(["sh", "-ec", f"{recipe} --iterations 2"]).returncode == 1
    assert load("gate.json")["comparison"]["difference"] == pytest.approx(1)


def test_a_wide_interval_is_undecided():
    gate = ["--max-slowdown", "5%"]
    assert (
        document("compare", saved("a.json"), saved("b.json"), *gate)["gate"]["outcome"] == "passed"
    )
    result = document("compare", "a.json", saved("b.json", spread=1.3), *gate, status=3)
    assert result["comparison"]["verdict"] == "undecided"
    run("compare", "a.json", "b.json")
    run("compare", "a.json", "a.json", "--max-difference", "1%", status=3)


@pytest.mark.parametrize(
    ("flags", "change", "words"),
    [
        (("--batch", 2), None, "batch"),
        (("--dim", "n=3"), None, "different shapes"),
        (("--seed", 1), None, "different values"),
        ((), lambda result: result.update(complete=False), "incomplete"),
        ((), lambda result: result["results"][0].update(complete=False), "--resume"),
    ],
)
def test_saved_results_that_are_unlike_or_incomplete_never_pass(flags, change, words):
    sides = [saved("a.json"), saved("b.json", *flags, change=change)]
    result = document("compare", *sides, "--max-slowdown", "5%", status=3)
    assert words in result["gate"]["reason"]


def test_saved_results_name_their_own_runtime_versions():
    def make_old(result):
        result["environment"]["runtimes"]["ort"] = "0.9.9"
        result["results"][0]["effective"]["runtime_version"] = "0.9.9"

    sides = [saved("a.json", change=make_old), saved("b.json")]
    new = load("b.json")["environment"]["runtimes"]["ort"]
    table = run("compare", *sides, "--html", "r.html", "--json", "r.json").stdout
    assert re.search(rf"^1 +A +ort 0.9.9 .*\n2 +B +ort {new} ", table, flags=re.M)
    assert f"B (ort {new}) cannot be told apart from A (ort 0.9.9)" in Path("r.html").read_text()
    assert load("r.json")["environment"]["runtimes"] == {}


def test_a_failed_resume_keeps_what_was_measured():
    command = ["bench", identity(), *scripted(hold_mb=100), "--json", "r.json", "--resume"]
    run(*command, "--iterations", 3, program=SCRIPTED)
    (before,) = load("r.json")["results"]
    done = run(*command, "--iterations", 6, "--max-memory", "50MB", status=3, program=SCRIPTED)
    assert "memory" in done.stdout
    (after,) = load("r.json")["results"]
    assert after["resume_failure"]
    assert after | {"complete": True, "resume_failure": None} == before
    run(*command, "--iterations", 6, program=SCRIPTED)
    (after,) = load("r.json")["results"]
    assert after["measurement"]["observations"][:3] == before["measurement"]["observations"]
    assert (after["measurement"]["calls"], after["resume_failure"]) == (6, None)


@pytest.mark.parametrize("lost", ["a side", "the difference", "nothing"])
def test_a_resumed_comparison_gives_a_verdict_and_a_difference(lost):
    sides = [linear("a.onnx"), linear("b.onnx", WEIGHTS * 2)]
    command = ["compare", *sides, *ANY_TIME, "--json", "r.json", "--resume"]
    run(*command)
    result = load("r.json")
    if lost == "a side":
        result["results"][1].update(status="failed", reason="out of memory")
        del result["comparisons"]
    elif lost == "the difference":
        del result["comparisons"][0]["difference"]
    Path("r.json").write_text(json.dumps(result))
    run(*command)
    result = load("r.json")
    assert result["comparison"]["difference"] == pytest.approx(1)
    assert result["results"][1]["measurement"]["calls"] == 8


def test_the_difference_covers_every_sample():
    relu = save([node("Relu", "x", "y")], {"x": [1, 4]}, path="relu.onnx")
    samples = np.ones((50, 4), np.float32)
    samples[-1] = -1
    np.save("x.npy", samples)
    flags = ("--inputs", "x.npy", "--batch", 1, *EXACT)
    found = document("compare", identity(), relu, *flags, status=1)
    assert found["comparison"]["difference"] == 1


def test_the_difference_covers_carried_state():
    def recurrent(path, factor):
        nodes = [node("Mul", "h w", "kept"), node("Add", "x kept", "o")]
        weights = {"w": np.float32([factor])}
        return save(nodes, {"x": [1, 4], "h": [1, 4]}, {"o": [1, 4]}, weights, path=path)

    a, b = recurrent("a.onnx", 0.1), recurrent("b.onnx", -0.5)
    run("compare", a, a, "--state", "h=o", *EXACT)
    run("compare", a, b, "--state", "h=o", *EXACT, status=1)


def test_small_outputs_count_in_full():
    a, b = linear("a.onnx", WEIGHTS * 1e-9), linear("b.onnx", WEIGHTS * -1e-9)
    found = document("compare", a, b, *EXACT, status=1)
    assert found["comparison"]["difference"] == pytest.approx(2)


def test_a_longer_sequence_differs():
    def sequence(path, items):
        model = build([node("SequenceConstruct", items, "y")], {"x": [1, 4]})
        del model.graph.output[:]
        model.graph.output.append(onnx.helper.make_tensor_sequence_value_info("y", 1, None))
        onnx.save(model, path)
        return path

    done = run("compare", sequence("a.onnx", "x"), sequence("b.onnx", "x x"), *EXACT, status=1)
    assert "more items in B" in done.stderr


@pytest.mark.parametrize("change", ["processor", "type"])
def test_saved_results_pass_only_when_shown_to_be_alike(change):
    run("bench", identity(), "--iterations", 8, "--json", "a.json")
    other = load("a.json")
    if change == "processor":
        other["environment"]["cpu"] = "another"
    else:
        other["results"][0]["inputs"][0]["type"] = "float16"
    Path("b.json").write_text(json.dumps(other))
    assert change in run("compare", "a.json", "b.json", *ANY_TIME[:2], status=3).stderr
