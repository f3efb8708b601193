"""`--streams`: several calls in flight at once."""

import csv
import json
import os
from pathlib import Path

import pytest

from support import QUICK, SCRIPTED, document, identity, refusal, row, rows, run, scripted, warned


@pytest.mark.parametrize("backend", ["ort", "openvino"])
def test_streams_are_read_back_and_their_throughput_is_counted(backend):
    one, two = rows(identity(), "--backend", backend, "--threads", 1, "--streams", "1,2")
    assert "counted" not in one
    assert one["calls_per_s"] == pytest.approx(1000 / one["latency_ms"]["median"])
    assert two["calls_per_s"] == two["counted"]["calls_per_s"]
    assert (two["streams"], two["effective"]["threads"], two["error"]["rel_l2"]) == (2, 1, 0)
    assert two["effective"]["streams"] == 2 or warned(two, "for the 2 calls in flight")
    assert two["measurement"]["calls"] == 2
    assert one["rank"] is two["rank"] is None


def test_each_stream_has_its_own_threads():
    streams = len(os.sched_getaffinity(0))
    result = row(identity(), "--threads", 2, "--streams", streams + 1)
    assert (result["effective"]["threads"], result["effective"]["streams"]) == (2, streams + 1)
    assert warned(result, f"{2 * streams + 2} threads share")
    assert row(identity(), "--streams", streams + 1)["threads"] == 1


def test_a_fault_on_a_stream_costs_its_row():
    flags = [*scripted(fault="refuse", fault_after=2), "--streams", 3]
    assert row(identity(), *flags, status=3, program=SCRIPTED)["reason"] == "scripted refusal"


def test_cold_caches_cannot_have_streams():
    flags = ("--caches", "cold", "--streams", 2)
    result = row(identity(), *scripted(), *flags, status=3, program=SCRIPTED)
    assert result["status"] == "unsupported"
    assert "--streams" in result["reason"]


def test_bad_counts_are_refused():
    assert "from 1 to 256" in refusal("bench", identity(), "--streams", 0)


def test_one_stream_leaves_the_table_and_the_order_of_columns_alone():
    assert "stream" not in run("bench", identity(), *QUICK, "--csv", "out.csv").stdout
    titles = next(csv.reader(Path("out.csv").read_text().splitlines()))
    assert titles[5:7] == ["batch", "dims"]
    assert titles.index("streams") > titles.index("transfers")
    assert "2 streams" in run("bench", identity(), *QUICK, "--streams", 2).stdout


def test_results_resume_with_streams_and_without_the_field():
    command = ["bench", identity(), *QUICK, "--streams", "1,2", "--json", "r.json"]
    run(*command)
    before = json.loads(Path("r.json").read_text())
    old = before["results"][0]
    del old["streams"], old["effective"]["streams"]
    for seen in old["measurement"]["observations"]:
        del seen["calls_per_s"]
    Path("r.json").write_text(json.dumps(before))
    assert len(document("compare", "r.json", "r.json")["comparisons"]) == 2
    run(*command, "--resume")
    after = json.loads(Path("r.json").read_text())["results"]
    assert [each["streams"] for each in after] == [1, 2]
    assert [each["calls_per_s"] for each in after] == [
        each["calls_per_s"] for each in before["results"]
    ]
