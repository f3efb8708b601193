"""Verdicts and the gate. Those that are asserted come from saved figures, never from a clock."""

import json
from pathlib import Path

import pytest

from support import ROOT, SCRIPTED, document, identity, refusal, run, scripted, warned

SAMPLE = ROOT / "tests" / "samples" / "result_schema_1.json"


def scaled(factor, path="b.json", keep=slice(None)):
    result = json.loads(SAMPLE.read_text())
    result["results"] = result["results"][keep]
    for each in result["results"]:
        for key in ("median", "ci_low", "ci_high"):
            each["latency_ms"][key] *= factor
    Path(path).write_text(json.dumps(result))
    return path


def test_two_models_are_measured_in_pairs():
    flags = [*scripted(), "--iterations", 8, "--batch", "1,2"]
    result = document("compare", identity("a.onnx"), identity("b.onnx"), *flags, program=SCRIPTED)
    assert [(each["a"], each["b"]) for each in result["comparisons"]] == [(0, 2), (1, 3)]
    verdict = result["comparison"]
    assert verdict["paired"]
    assert verdict["ci_low"] < verdict["ratio"] < verdict["ci_high"]
    turns = [
        [seen["turn"] for seen in each["measurement"]["observations"]] for each in result["results"]
    ]
    assert turns == [list(range(8))] * 4


def test_both_sides_run_at_one_batch():
    result = document(
        "compare", identity("a.onnx", [4, 2]), identity("b.onnx", ["N", 2]), "--iterations", 2
    )
    assert [each["effective"]["batch"] for each in result["results"]] == [4, 4]


def test_a_side_that_does_not_run_gives_no_verdict():
    command = ["compare", identity(), identity(), *scripted(fault="crash"), "--max-slowdown", "5%"]
    assert "comparison" not in document(*command, program=SCRIPTED, status=3)


@pytest.mark.parametrize(
    ("factor", "limit", "verdict", "status"),
    [
        (1, "0%", "undecided", 3),
        (0.25, "5%", "faster", 0),
        (4, "5%", "slower", 1),
        (4, "400%", "slower", 3),
        (4, "450%", "slower", 0),
    ],
)
def test_the_gate_fails_only_when_b_is_slower_and_past_the_limit(factor, limit, verdict, status):
    result = document("compare", SAMPLE, scaled(factor), "--max-slowdown", limit, status=status)
    assert result["comparison"]["verdict"] == verdict
    assert result["comparison"]["ratio"] == pytest.approx(factor)
    assert warned(result, "unpaired")


def holds(new, old):
    """Whether all of `old` is in `new`, whose objects may have more fields."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("sample", sorted(SAMPLE.parent.glob("result_*.json")))
def test_a_stored_result_opens_whole(sample):
    stored = json.loads(sample.read_text())
    reread = document("compare", sample, sample)
    assert stored["environment"].items() <= reread["environment"].items()
    for before, after in zip(stored["results"], reread["results"], strict=False):
        del before["rank"]
        assert holds(after, before)


def test_saved_rows_are_matched_by_case():
    result = document("compare", SAMPLE, scaled(2, keep=slice(1, 2)))
    assert [each["a"] for each in result["comparisons"]] == [1]
    assert warned(result, "no twin")
    run("compare", SAMPLE, "b.json", "--max-slowdown", "900%", status=3)


def test_bad_comparisons_are_refused():
    assert "model with a saved result" in refusal("compare", identity(), SAMPLE)
    assert "--batch has no effect" in refusal("compare", SAMPLE, SAMPLE, "--batch", 2)
    assert "5%" in refusal("compare", SAMPLE, SAMPLE, "--max-slowdown", 5)
    Path("cut.json").write_text(SAMPLE.read_text()[:500])
    assert "cut off" in refusal("compare", SAMPLE, "cut.json")
    assert "in use" in refusal("compare", SAMPLE, scaled(1), "--json", "b.json")
    assert "unpaired" in run("compare", SAMPLE, "b.json").stdout
