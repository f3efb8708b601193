"""Requests that arrive at a rate, and the limit on latency in `bench`."""

import csv
import json
from pathlib import Path

import pytest

import infermeter
from support import (
    SCRIPTED,
    assert_fits,
    document,
    identity,
    node,
    refusal,
    row,
    run,
    save,
    scripted,
)

FEW = ("--threads", "1", "--iterations", "60")


def test_a_row_under_load_reaches_every_format():
    files = ("--json", "r.json", "--csv", "r.csv", "--html", "r.html", "--markdown", "r.md")
    done = run("bench", identity(), "--rate", "500,1000.5", "--arrivals", "even", *FEW, *files)
    assert_fits(done, rows=2)
    first, second = json.loads(Path("r.json").read_text())["results"]
    assert (first["rate"], second["rate"], second["load"]["rate"]) == (500, 1000.5, 1000.5)
    load = first["load"]
    assert (load["arrivals"], load["requests"], load["late"]) == ("even", 60, None)
    assert first["calls_per_s"] == load["achieved_rate"] <= 500.001
    with Path("r.csv").open(newline="") as file:
        line = next(csv.DictReader(file))
    assert (line["rate"], line["load_verdict"]) == ("500", load["verdict"])
    for text in (done.stdout, Path("r.md").read_text(), Path("r.html").read_text()):
        assert "busy" in text
    assert run("report", "r.json").stdout == done.stdout


def test_a_closed_loop_has_no_rate_and_says_how_much_processor_time_a_call_takes():
    result = row(identity(), "--threads", "1")
    assert not {"rate", "load"} & set(result)
    assert result["cpu_ms"] > 0


@pytest.mark.parametrize("streams", [1, 2])
def test_a_queue_that_grows_fails_the_gate_on_any_number_of_streams(streams):
    flags = ("--rate", "3000", "--streams", streams, "--max-latency", "60s", "--threads", "1")
    slow = scripted(call_ms=5)
    result = document(
        "bench", identity(), *flags, *slow, "--iterations", "120", program=SCRIPTED, status=1
    )
    (only,) = result["results"]
    assert (result["gate"]["outcome"], only["load"]["verdict"]) == ("failed", "missed")
    assert only["load"]["utilisation"] >= 14.9 / streams
    assert only["latency_ms"]["max"] > 10 * 5 / streams


def test_too_few_requests_leave_the_gate_undecided():
    done = run("bench", identity(), "--rate", "500", "--max-latency", "60s", *FEW, status=3)
    assert "Gate undecided (--max-latency 60000ms): 60 requests show neither" in done.stdout
    with pytest.raises(infermeter.GateError, match="undecided"):
        infermeter.bench("model.onnx", rate=500, max_latency="60s", threads=1, iterations=60)


def test_both_sides_of_a_comparison_get_the_rate():
    result = document("compare", identity(), identity("b.onnx"), "--rate", "1000", *FEW)
    assert [each["load"]["rate"] for each in result["results"]] == [1000, 1000]
    assert result["comparison"]["paired"]


def test_resuming_adds_windows_but_not_under_another_limit():
    start = ("bench", identity(), "--rate", "1000", "--threads", "1", "--json", "r.json")
    run(*start, "--iterations", "30")
    run(*start, "--iterations", "90", "--resume")
    assert json.loads(Path("r.json").read_text())["results"][0]["load"]["requests"] == 90
    assert "cannot resume" in refusal(*start, "--resume", "--max-latency", "1s")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--rate", "0"), "from 0.1 to 1000000"),
        (("--rate", "inf"), "is not valid"),
        (("--rate", "5,fast"), "'fast'"),
        (("--rate", "max"), "needs --max-latency"),
        (("--arrivals", "even"), "needs --rate"),
        (("--rate", "5", "--caches", "cold"), "drop one"),
        (("--latency-percentile", "90"), "needs --max-latency"),
    ],
)
def test_flags_that_make_no_sense_are_refused(flags, words):
    assert words in refusal("bench", identity(), *flags)


@pytest.mark.parametrize(
    ("shape", "flags", "covered_ms"),
    [
        (["N", 1, 8000], ["x=16000"], 500),
        (["N", 2, 8000], ["y=16000", "--batch", "2"], 1000),
        ([1, 80, "T"], ["x=100", "--dim", "T=30"], 300),
        ([1, 3, 32, 32], ["x=25"], 40),
        ([1, 80, 300], ["x=100@2"], 3000),
    ],
)
def test_the_real_time_factor_is_the_time_taken_over_the_time_covered(shape, flags, covered_ms):
    result = row(identity(shape=shape), "--threads", "1", "--realtime", *flags)
    assert result["covered_ms"] == pytest.approx(covered_ms)
    assert result["realtime_factor"] == pytest.approx(result["latency_ms"]["median"] / covered_ms)


def test_a_step_of_a_stream_with_state_covers_one_frame():
    nodes = [node("Neg", "x", "y"), node("Neg", "cache", "next")]
    model = save(nodes, {"x": [1, 257, 1, 2], "cache": [1, 8]}, {"y": None, "next": None})
    assert row(model, "--realtime", "x=62.5")["covered_ms"] == 16


@pytest.mark.parametrize("shape", [[1, 80, 300], [1, 1, 80, 300], [1, 1, 2500]])
def test_an_axis_of_time_is_never_guessed(shape):
    result = row(identity(shape=shape), "--realtime", "x=100", status=3)
    assert "pass --realtime NAME=100@AXIS" in result["reason"]


@pytest.mark.parametrize("value", ["z=100", "x", "x=0", "x=nan", "x=10@-1", "x="])
def test_a_bad_realtime_flag_is_refused(value):
    assert "--realtime" in refusal("bench", identity(), "--realtime", value)
